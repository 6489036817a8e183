#include "tool/analysis/find.h"

#include <ctype.h>

static int compare_matches(const void *left, const void *right, void *order)
{
    const struct match *a = left, *b = right;
    int by_length = COMPARE(b->end_ns - b->start_ns, a->end_ns - a->start_ns);
    if (*(enum match_order *)order == ORDER_LONGEST && by_length)
        return by_length;
    int result = COMPARE(a->start_ns, b->start_ns);
    result = result ? result : COMPARE(a->track, b->track);
    result = result ? result : COMPARE(a->row, b->row);
    return *(enum match_order *)order == ORDER_BACKWARD ? -result : result;
}

void matches_finish(struct matches *matches)
{
    if (matches->kept.items)
        qsort_r(matches->kept.items, matches->kept.count, sizeof(struct match), compare_matches,
                &matches->order);
    matches->cut = matches->kept.count >= MATCHES_MAX;
    matches->kept.count = MIN(matches->kept.count, MATCHES_MAX);
}

struct match *matches_offer(struct matches *matches, int64_t start_ns, int64_t end_ns,
                            uint32_t track, uint32_t row)
{
    if (matches->kept.count >= 8 * (size_t)MATCHES_MAX)
        matches_finish(matches);
    struct match *match = ARRAY_ADD(matches->kept);
    match->start_ns = start_ns;
    match->end_ns = end_ns;
    match->track = track;
    match->row = row;
    matches->total++;
    bool skipped = matches->after && compare_matches(match, matches->after, &matches->order) <= 0;
    matches->skipped += skipped;
    if (!skipped && (!matches->cut || compare_matches(match, &matches->kept.items[MATCHES_MAX - 1],
                                                      &matches->order) < 0))
        return match;
    matches->kept.count--;
    return NULL;
}

void match_set_name(struct match *match, struct bytes name)
{
    match->name_size = (uint32_t)MIN(name.size, MATCH_NAME_BYTES);
    put_bytes(match->name, bytes_of(name.data, match->name_size));
}

static void offer_zone(struct matches *matches, const struct trace_batch *batch,
                       const struct trace_zone *zone)
{
    struct match *match =
        matches_offer(matches, zone->start_ns, zone->end_ns, batch->track->index, zone->row);
    if (match)
        match_set_name(match, trace_zone_name(batch, zone));
}

bool text_contains(struct bytes text, struct bytes part)
{
    for (size_t at = 0; at + part.size <= text.size; at++) {
        size_t same = 0;
        while (same < part.size && tolower(text.data[at + same]) == tolower(part.data[same]))
            same++;
        if (same == part.size)
            return true;
    }
    return false;
}

/* ---- By name and text ----------------------------------------------------------------------- */

enum verdict {
    UNKNOWN,
    MISS,
    HIT
};

struct finder {
    const struct find_query *query;
    uint8_t **verdicts[TRACE_WORKERS_MAX]; /* [process][site], for zones with no attributes */
    struct matches matches[TRACE_WORKERS_MAX];
};

static bool is_match(const struct find_query *query, const struct trace_batch *batch,
                     const struct trace_zone *zone)
{
    struct bytes name = trace_zone_name(batch, zone);
    if (query->site) {
        const struct trace_site *site = trace_site(batch->track->process, zone->site);
        return site->line == query->site->line && name.size == query->text.size &&
               (!name.size || !memcmp(name.data, query->text.data, name.size)) &&
               !strcmp(site->file, query->site->file);
    }
    struct reader in =
        reader_of(zone->attributes ? batch->strings[zone->attributes] : bytes_of("", 0));
    for (struct attribute attribute; attribute_next(&in, &attribute);)
        if ((attribute.type == ATTRIBUTE_TEXT || attribute.type == ATTRIBUTE_STRING) &&
            text_contains(attribute.payload, query->text))
            return true;
    return text_contains(name, query->text);
}

static bool search_batch(void *context, unsigned worker, const struct trace_batch *batch)
{
    struct finder *finder = context;
    const struct find_query *query = finder->query;
    if (query->site && (batch->unfinished || query->gpu != (batch->track->kind == TRACK_GPU)))
        return true;
    uint8_t **verdicts = &finder->verdicts[worker][batch->track->process->index];
    if (!*verdicts)
        *verdicts = allocate(batch->track->process->sites.count, 1);
    for (const struct trace_zone *zone = batch->zones; zone < batch->zones + batch->count; zone++) {
        int64_t length_ns = zone->end_ns - zone->start_ns;
        if (length_ns < query->least_ns || length_ns > query->most_ns)
            continue;
        uint8_t own = UNKNOWN, *verdict = zone->attributes ? &own : *verdicts + zone->site;
        if (*verdict == UNKNOWN)
            *verdict = is_match(query, batch, zone) ? HIT : MISS;
        if (*verdict == HIT)
            offer_zone(&finder->matches[worker], batch, zone);
    }
    return true;
}

void find_zones(struct trace *trace, const struct find_query *query, struct matches *matches)
{
    struct finder finder = {.query = query};
    unsigned workers = trace_scan_workers();
    for (unsigned i = 0; i < workers; i++) {
        finder.verdicts[i] = allocate(trace->processes.count, sizeof(uint8_t *));
        finder.matches[i] = (struct matches){.order = matches->order, .after = matches->after};
    }
    trace_scan(trace, query->window, &(struct trace_visitor){search_batch, NULL, &finder, workers});
    for (unsigned i = 0; i < workers; i++) {
        const struct matches *part = &finder.matches[i];
        matches->total += part->total;
        matches->skipped += part->skipped;
        for (size_t m = 0; m < part->kept.count; m++)
            *ARRAY_ADD(matches->kept) = part->kept.items[m];
        free_each((void *const *)finder.verdicts[i], trace->processes.count);
        FREE_ALL(finder.verdicts[i], part->kept.items);
    }
    matches_finish(matches);
}

/* ---- By launch ------------------------------------------------------------------------------ */

static void offer_launches(struct matches *matches, struct trace_batch batch,
                           const struct trace_track *thread, struct trace_window window)
{
    for (size_t i = 0; i < batch.count; i++)
        if (batch.spans[i].origin == thread && batch.spans[i].submit_ns >= window.from_ns &&
            batch.spans[i].submit_ns <= window.to_ns)
            offer_zone(matches, &batch, &batch.zones[i]);
}

void find_launches(struct trace *trace, const struct trace_track *thread,
                   struct trace_window window, struct matches *matches)
{
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t t = 0; t < trace->tracks.count; t++) {
        const struct trace_track *queue = trace->tracks.items[t];
        if (queue->kind != TRACK_GPU || queue->process != thread->process)
            continue;
        uint64_t enough = matches->total + MATCHES_MAX;
        for (size_t i = 0; i < trace_piece_count(queue) && matches->total <= enough; i++) {
            struct trace_piece piece = trace_piece(queue, i);
            if (piece.first_submit_ns <= window.to_ns && piece.last_ns >= window.from_ns)
                offer_launches(matches, trace_read_piece(cursor, queue, i), thread, window);
        }
        offer_launches(matches, trace_unfinished(queue), thread, window);
    }
    trace_cursor_destroy(cursor);
    matches_finish(matches);
}

/* ---- By neighbour --------------------------------------------------------------------------- */

static bool may_have_row(const struct trace_track *track, size_t piece, uint32_t row)
{
    struct trace_summary rows[SUMMARY_DEPTHS];
    for (size_t i = trace_piece_summary(track, piece, rows); i--;)
        if (rows[i].row == row)
            return true;
    return row >= SUMMARY_DEPTHS;
}

static void offer_row(struct matches *matches, struct trace_batch batch)
{
    for (size_t i = 0; i < batch.count; i++)
        if (batch.zones[i].row == matches->after->row)
            offer_zone(matches, &batch, &batch.zones[i]);
    matches_finish(matches);
}

/* A row's zones do not overlap, so the nearest so far rules out the pieces beyond it. */
void find_neighbour(struct trace *trace, struct matches *matches)
{
    const struct match *from = matches->after;
    const struct trace_track *track = trace->tracks.items[from->track];
    bool forward = matches->order == ORDER_FORWARD;
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t count = trace_piece_count(track), step = 0; step < count; step++) {
        size_t i = forward ? step : count - 1 - step;
        struct trace_piece piece = trace_piece(track, i);
        const struct match *best = matches->kept.count ? matches->kept.items : NULL;
        bool useless =
            forward ? piece.last_ns < from->start_ns || (best && piece.first_ns > best->end_ns)
                    : piece.first_ns > from->start_ns || (best && piece.last_ns < best->start_ns);
        if (!useless && may_have_row(track, i, from->row))
            offer_row(matches, trace_read_piece(cursor, track, i));
    }
    offer_row(matches, trace_unfinished(track));
    trace_cursor_destroy(cursor);
}
