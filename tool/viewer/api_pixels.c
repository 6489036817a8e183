/* The pixels of the bands on screen. Boxes and cells are too many for JSON, so the reply is those
 * as arrays, then JSON that says where they are, then that JSON's offset in 32 bits. */
#include "tool/viewer/request.h"

enum {
    BANDS_MAX = 128,
    ROWS_MAX = 256, /* in all bands together */
    /* In zones read. The page asks quickly while it moves, then thoroughly, a band at a time. */
    BUDGET_QUICK = 1000 * 1000,
    BUDGET_THOROUGH = 2 * 1000 * 1000,
    COVERAGE_FULL = 127,
    COVERAGE_SHIFT = 25
};

struct wire_box {
    double start_ns, end_ns;
    uint32_t row, tint, name, flags;
};
static_assert(sizeof(struct wire_box) == 32, "page/api.js reads this layout");

/* TRACK.FIRST_ROW.ROWS, separated by commas. Returns how many. */
static size_t parse_bands(struct request *request, struct pixel_query bands[BANDS_MAX],
                          size_t tracks[BANDS_MAX])
{
    const char *text = request_text(request, "bands");
    int64_t last_track = (int64_t)request_track_count(request) - 1, rows_left = ROWS_MAX;
    for (size_t count = 0; count < BANDS_MAX;) {
        int64_t track, first_row, rows;
        if (!take_integer(&text, 0, last_track, &track) || *text++ != '.' ||
            !take_integer(&text, 0, INT32_MAX, &first_row) || *text++ != '.' ||
            !take_integer(&text, 1, MIN(rows_left, PIXELS_ROWS_MAX), &rows))
            break;
        rows_left -= rows;
        tracks[count] = (size_t)track;
        bands[count++] =
            (struct pixel_query){.first_row = (uint32_t)first_row, .rows = (uint32_t)rows};
        if (!*text)
            return count;
        if (*text++ != ',')
            break;
    }
    request_refuse(request, text_format("'bands' must list up to %d of TRACK.FIRST_ROW.ROWS, with "
                                        "up to %d rows each and %d in all",
                                        BANDS_MAX, PIXELS_ROWS_MAX, ROWS_MAX));
    return 0;
}

static void append_boxes(struct request *request, const struct pixel_answer *answer)
{
    for (size_t i = 0; i < answer->boxes.count; i++) {
        const struct pixel_box *box = &answer->boxes.items[i];
        struct wire_box wire = {(double)page_ns(request, box->start_ns),
                                (double)page_ns(request, box->end_ns),
                                box->row,
                                box->tint,
                                box->name,
                                box->flags};
        buffer_append(&request->body, &wire, sizeof wire);
    }
}

/* A cell is 0 if empty, or else its tint under seven bits of how full it is, from 1. */
static void append_cells(struct request *request, const struct pixel_query *query,
                         const struct pixel_cell *cells)
{
    double coverage_per_ns = (COVERAGE_FULL - 1) / (double)query->step_ns;
    for (size_t i = 0; i < (size_t)query->rows * query->columns; i++) {
        int64_t busy_ns = MIN(cells[i].busy_ns, query->step_ns);
        uint32_t coverage = 1 + (uint32_t)((double)busy_ns * coverage_per_ns);
        uint32_t wire = cells[i].longest_ns < 0 ? 0 : coverage << COVERAGE_SHIFT | cells[i].tint;
        buffer_append(&request->body, &wire, sizeof wire);
    }
}

/* The first of a fiber's runs, from `low` on, that ends at `ns` or later. */
static size_t run_reaching(const struct trace_track *fiber, size_t low, int64_t ns)
{
    for (size_t high = fiber->runs.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (fiber->runs.items[middle].end_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Runs that end within a column of each other are joined, under the first one's thread. */
static json_t *runs_json(const struct request *request, const struct pixel_query *query)
{
    const struct trace_track *fiber = query->track;
    int64_t to_ns = query->from_ns + query->step_ns * query->columns;
    json_t *list = json_array();
    for (size_t i = run_reaching(fiber, 0, query->from_ns);
         i < fiber->runs.count && fiber->runs.items[i].start_ns < to_ns;) {
        const struct trace_fiber_run *run = &fiber->runs.items[i];
        i = run_reaching(fiber, i + 1, run->end_ns + query->step_ns);
        json_array_append_new(list,
                              json_pack("{sI sI sI}", "startNs", page_ns(request, run->start_ns),
                                        "endNs", page_ns(request, fiber->runs.items[i - 1].end_ns),
                                        "thread", (json_int_t)run->thread->index));
    }
    return list;
}

static json_t *append_band(struct request *request, const struct pixel_query *query,
                           const struct pixel_answer *answer)
{
    json_t *names = json_array(), *arrows = json_array(), *stalls = json_array();
    for (uint32_t number = 1; number <= answer->names.count; number++)
        json_array_append_new(names, text_json(dictionary_get(&answer->names, number)));
    for (size_t i = 0; i < answer->arrows.count; i++) {
        const struct pixel_arrow *arrow = &answer->arrows.items[i];
        json_array_append_new(
            arrows, json_pack("{sI sI sI sI}", "origin", (json_int_t)arrow->origin->index,
                              "submitNs", page_ns(request, arrow->submit_ns), "startNs",
                              page_ns(request, arrow->start_ns), "row", (json_int_t)arrow->row));
    }
    for (size_t i = 0; i < answer->stalls.count; i++) {
        const struct trace_stall *stall = &answer->stalls.items[i];
        json_array_append_new(
            stalls, json_pack("{sI sI sb}", "startNs", page_ns(request, stall->start_ns), "endNs",
                              page_ns(request, stall->end_ns), "dropped", stall->dropped));
    }
    json_t *band =
        json_pack("{sI sI sb sb so so so}", "offset", (json_int_t)request->body.size, "boxes",
                  (json_int_t)answer->boxes.count, "cells", !!answer->cells, "coarse",
                  answer->coarse, "names", names, "arrows", arrows, "stalls", stalls);
    if (query->track && query->track->fiber)
        json_object_set_new(band, "runs", runs_json(request, query));
    append_boxes(request, answer);
    if (answer->cells)
        append_cells(request, query, answer->cells);
    return band;
}

/* A plot's columns come in place of boxes and cells. */
static json_t *append_events(struct request *request, const struct event_track *track,
                             const struct pixel_query *query)
{
    struct event_answer answer = {0};
    events_query(request->events, track, query, &answer);
    json_t *band = append_band(request, query, &answer.pixels);
    json_object_set_new(band, "points", json_integer((json_int_t)answer.plot.count));
    buffer_append(&request->body, answer.plot.items, answer.plot.count * sizeof *answer.plot.items);
    event_answer_free(&answer);
    return band;
}

void api_pixels(struct request *request)
{
    struct pixel_query bands[BANDS_MAX];
    size_t tracks[BANDS_MAX], count = parse_bands(request, bands, tracks);
    int64_t from_ns = request_time(request, "from");
    int64_t step_ns = request_integer(request, "step", 1, PAGE_STEP_NS_MAX);
    int64_t columns = request_integer(request, "columns", 1, PIXELS_COLUMNS_MAX);
    uint64_t budget = request_integer(request, "thorough", 0, 1) ? BUDGET_THOROUGH : BUDGET_QUICK;
    if (request->error)
        return;

    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        struct pixel_query *query = &bands[i];
        query->from_ns = from_ns;
        query->step_ns = step_ns;
        query->columns = (uint32_t)columns;
        query->budget = budget / (count - i);
        const struct event_track *events = request_event_track(request, tracks[i]);
        if (events) {
            json_array_append_new(list, append_events(request, events, query));
            continue;
        }
        query->track = request->trace->tracks.items[tracks[i]];
        const struct pixel_answer *answer = pixels_query(request->pixels, query);
        budget -= answer->spent;
        json_array_append_new(list, append_band(request, query, answer));
    }
    uint32_t offset = (uint32_t)request->body.size;
    request_reply(request, json_pack("{so sf}", "bands", list, "damagedZones",
                                     (double)request->trace->damaged_zones));
    buffer_append(&request->body, &offset, sizeof offset);
    request->type = "application/octet-stream";
}
