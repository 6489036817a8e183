/* The questions that may read the whole trace: statistics, the flame graph, the report and
 * searches. */
#include "tool/analysis/find.h"
#include "tool/analysis/flame.h"
#include "tool/analysis/report.h"
#include "tool/analysis/stats.h"
#include "tool/viewer/request.h"

enum {
    STATS_ROWS_MAX = 2000,
    BINS_MAX = 64,
    FLAME_FINEST = 20000 /* a node under this part of its root is left out */
};

static struct trace_window window_of(struct request *request)
{
    return (struct trace_window){request_time(request, "from"), request_time(request, "to")};
}

/* ---- Statistics ----------------------------------------------------------------------------- */

/* The least duration in that bucket, found from the one definition of the buckets. */
static uint64_t bucket_start_ns(unsigned bucket)
{
    uint64_t below = 0;
    for (uint64_t bit = UINT64_C(1) << 61; bit; bit >>= 1)
        below |= histogram_bucket(below | bit) < bucket ? bit : 0;
    return below + (bucket > 0);
}

/* Each bin is a whole number of the histogram's buckets, so its count is exact. */
static json_t *bins_json(const struct stats_row *row)
{
    const struct histogram *histogram = &row->durations;
    unsigned first = histogram_bucket(row->min_ns), last = histogram_bucket(row->max_ns);
    unsigned width = (last - first) / BINS_MAX + 1;
    uint64_t counts[BINS_MAX] = {0};
    for (size_t i = 0; i < histogram->exact_count; i++)
        counts[(histogram_bucket(histogram->values[i]) - first) / width]++;
    for (unsigned i = 0; i < histogram->bucket_count; i++) {
        unsigned bucket = histogram->first_bucket + i;
        if (bucket >= first && bucket <= last)
            counts[(bucket - first) / width] += histogram->values[i] + histogram->recent[i];
    }
    json_t *bins = json_array();
    for (unsigned bin = 0; row->count && bin <= (last - first) / width; bin++)
        json_array_append_new(
            bins,
            json_pack("[II]", (json_int_t)MAX(bucket_start_ns(first + bin * width), row->min_ns),
                      (json_int_t)counts[bin]));
    return bins;
}

/* A name need not be UTF-8, so the page gets it in hex too, to ask about the row with. */
static json_t *hex_json(struct bytes bytes)
{
    static const char digits[] = "0123456789abcdef";
    char *text = allocate(bytes.size + 1, 2);
    for (size_t i = 0; i < bytes.size; i++) {
        text[2 * i] = digits[bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    json_t *json = json_string(text);
    free(text);
    return json;
}

static json_t *row_json(struct stats_row *row)
{
    const struct {
        const char *key;
        uint64_t value;
    } numbers[] = {{"count", row->count},
                   {"unfinished", row->unfinished},
                   {"totalNs", row->total_ns},
                   {"selfNs", row->self_ns},
                   {"suspendedNs", row->suspended_ns},
                   {"minNs", row->min_ns},
                   {"meanNs", stats_mean_ns(row)},
                   {"p50Ns", stats_percentile_ns(row, 50)},
                   {"p90Ns", stats_percentile_ns(row, 90)},
                   {"p99Ns", stats_percentile_ns(row, 99)},
                   {"maxNs", row->max_ns},
                   {"line", row->site->line}};
    struct bytes name = bytes_of(row->name, row->name_size);
    json_t *json = json_pack(
        "{so so so so sb sI so}", "name", text_json(name), "nameHex", hex_json(name), "file",
        page_text(row->site->file), "fileHex", hex_json(bytes_of_text(row->site->file)), "gpu",
        row->gpu, "tint", (json_int_t)pixels_tint(row->site->color, name), "bins", bins_json(row));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(json, numbers[i].key, json_integer((json_int_t)numbers[i].value));
    return json;
}

void api_stats(struct request *request)
{
    struct trace_window window = window_of(request);
    if (request->error)
        return;
    stats_rows rows = stats_compute(request->trace, window);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(rows.count, STATS_ROWS_MAX); i++)
        json_array_append_new(list, row_json(rows.items[i]));
    request_reply(request, json_pack("{so sI}", "rows", list, "total", (json_int_t)rows.count));
    stats_free(&rows);
}

/* ---- The flame graph ------------------------------------------------------------------------ */

void api_flame(struct request *request)
{
    static const char *const roots[] = {
        [TRACK_THREAD] = "CPU", [TRACK_ASYNC] = "Asynchronous", [TRACK_GPU] = "GPU"};
    struct trace_window window = window_of(request);
    if (request->error)
        return;
    struct flame flame = flame_compute(request->trace, window);
    struct placed {
        json_int_t index; /* in the reply; -1 if it is left out */
        uint64_t root_ns, child_ns;
    } *placed = allocate(flame.nodes.count, sizeof *placed);
    for (size_t i = FLAME_ROOTS; i < flame.nodes.count; i++)
        placed[flame.nodes.items[i].parent].child_ns += flame.nodes.items[i].total_ns;
    json_t *list = json_array();
    for (size_t i = 0; i < flame.nodes.count; i++) {
        const struct flame_node *node = &flame.nodes.items[i];
        bool root = i < FLAME_ROOTS;
        json_int_t parent = root ? -1 : placed[node->parent].index;
        placed[i].root_ns = root ? node->total_ns : placed[node->parent].root_ns;
        placed[i].index = -1;
        if ((!root && parent < 0) || node->total_ns <= placed[i].root_ns / FLAME_FINEST)
            continue;
        placed[i].index = (json_int_t)json_array_size(list);
        struct bytes name =
            root ? bytes_of_text(roots[i]) : dictionary_get(&flame.names, node->name);
        json_array_append_new(
            list,
            json_pack("{sI so sI sI sI sI}", "parent", parent, "name", text_json(name), "tint",
                      (json_int_t)pixels_tint(node->color, name), "count", (json_int_t)node->count,
                      "totalNs", (json_int_t)node->total_ns, "selfNs",
                      (json_int_t)(node->total_ns - MIN(placed[i].child_ns, node->total_ns))));
    }
    request_reply(request, list);
    free(placed);
    flame_free(&flame);
}

/* ---- The report ----------------------------------------------------------------------------- */

/* Moves every moment onto the page's clock. */
static void move_moments(const struct request *request, json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++)
        move_moments(request, json_array_get(json, i));
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *key = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        if (!strcmp(key, "start_ns") || !strcmp(key, "end_ns"))
            json_integer_set(value, page_ns(request, json_integer_value(value)));
        move_moments(request, value);
    }
}

void api_report(struct request *request)
{
    struct trace_window window = window_of(request);
    if (!request->error && window.from_ns > window.to_ns)
        request_refuse(request, text_format("from is later than to"));
    if (request->error)
        return;
    json_t *report = report_compute(request->trace, window, &(struct grouping){0});
    move_moments(request, report);
    request_reply(request, report);
}

/* ---- Searches ------------------------------------------------------------------------------- */

static void reply_with_matches(struct request *request, struct matches *matches)
{
    json_t *list = json_array();
    for (size_t i = 0; i < matches->kept.count; i++) {
        const struct match *match = &matches->kept.items[i];
        json_array_append_new(list, json_pack("{sI sI sI sI so}", "track", (json_int_t)match->track,
                                              "row", (json_int_t)match->row, "startNs",
                                              page_ns(request, match->start_ns), "endNs",
                                              page_ns(request, match->end_ns), "name",
                                              text_json(bytes_of(match->name, match->name_size))));
    }
    request_reply(request,
                  json_pack("{so sI sI}", "matches", list, "total", (json_int_t)matches->total,
                            "skipped", (json_int_t)matches->skipped));
    free(matches->kept.items);
}

struct message_search {
    const struct request *request;
    struct bytes text;
    uint32_t track;
    struct matches *matches;
    struct buffer buffer;
};

static void offer_message(void *context, const struct series_digest *digest)
{
    struct message_search *search = context;
    if (search->request->progress->stopped)
        return;
    struct bytes text =
        events_message(search->request->events, &digest->peak, &search->buffer).text;
    struct match *match =
        text_contains(text, search->text)
            ? matches_offer(search->matches, digest->first_ns, digest->first_ns, search->track, 0)
            : NULL;
    if (match)
        match_set_name(match, text);
}

static void find_messages(const struct request *request, const struct find_query *query,
                          struct matches *matches)
{
    struct message_search search = {.request = request, .text = query->text, .matches = matches};
    for (size_t i = request->trace->tracks.count; i < request_track_count(request); i++) {
        const struct event_track *track = request_event_track(request, i);
        search.track = (uint32_t)i;
        if (track->kind == EVENTS_MESSAGES)
            series_walk(&request->events->store, &track->rows.items->series, query->window, -1,
                        offer_message, &search);
    }
    buffer_free(&search.buffer);
    matches_finish(matches);
}

/* Ends in a NUL, which is not counted. The caller frees the data. */
static struct bytes request_hex(struct request *request, const char *name)
{
    const char *text = request_text(request, name);
    size_t length = strlen(text);
    if (length % 2 || text[strspn(text, "0123456789abcdef")])
        request_refuse(request, text_format("'%s' must be bytes in hex", name));
    uint8_t *data = allocate(length / 2 + 1, 1);
    for (size_t i = 0; i < length / 2; i++)
        data[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return bytes_of(data, length / 2);
}

void api_find(struct request *request)
{
    struct find_query query = {.window = window_of(request), .most_ns = INT64_MAX};
    struct matches matches = {
        .order = (enum match_order)request_integer(request, "order", 0, ORDER_LONGEST)};
    struct match after;
    if (request_has(request, "start")) {
        after = (struct match){.start_ns = request_time(request, "start"),
                               .end_ns = request_time(request, "end"),
                               .track = (uint32_t)request_integer(request, "track", 0, UINT32_MAX),
                               .row = (uint32_t)request_integer(request, "row", 0, UINT32_MAX)};
        matches.after = &after;
    }
    struct trace_site site = {0};
    if (request_has(request, "name")) {
        query.text = request_hex(request, "name");
        query.site = &site;
        site.file = (char *)request_hex(request, "file").data;
        site.line = (uint32_t)request_integer(request, "line", 0, UINT32_MAX);
        query.gpu = request_integer(request, "gpu", 0, 1);
        query.least_ns = request_integer(request, "least", 0, PAGE_NS_MAX);
        query.most_ns = request_integer(request, "most", 0, PAGE_NS_MAX);
    } else {
        query.text = bytes_of_text(request_text(request, "text"));
    }
    if (!request->error) {
        /* With no text, every zone would match: that lists the messages. */
        if (query.site || query.text.size)
            find_zones(request->trace, &query, &matches);
        if (!query.site)
            find_messages(request, &query, &matches);
        reply_with_matches(request, &matches);
    }
    FREE_ALL(site.file, query.site ? (void *)query.text.data : NULL);
}

void api_launches(struct request *request)
{
    struct trace *trace = request->trace;
    int64_t track = request_integer(request, "track", 0, (int64_t)trace->tracks.count - 1);
    struct trace_window window = window_of(request);
    if (request->error)
        return;
    struct matches matches = {.order = ORDER_FORWARD};
    find_launches(trace, trace->tracks.items[track], window, &matches);
    reply_with_matches(request, &matches);
}

void api_neighbour(struct request *request)
{
    struct match from = {.start_ns = request_time(request, "start"),
                         .track = (uint32_t)request_track(request),
                         .row = (uint32_t)request_integer(request, "row", 0, INT32_MAX)};
    struct matches matches = {
        .order = (enum match_order)request_integer(request, "order", 0, ORDER_BACKWARD),
        .after = &from};
    if (request->error)
        return;
    const struct event_track *track = request_event_track(request, from.track);
    bool forward = matches.order == ORDER_FORWARD;
    struct series_item item;
    if (!track)
        find_neighbour(request->trace, &matches);
    else if (from.row < track->rows.count &&
             (forward ? series_after : series_before)(&request->events->store,
                                                      &track->rows.items[from.row].series,
                                                      from.start_ns - !forward, &item))
        *ARRAY_ADD(matches.kept) =
            (struct match){item.start_ns, item.end_ns, from.track, from.row, 0, {0}};
    matches.kept.count = MIN(matches.kept.count, 1);
    reply_with_matches(request, &matches);
}
