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
_Static_assert(sizeof(struct wire_box) == 32, "page/api.js reads this layout");

/* TRACK.FIRST_ROW.ROWS, separated by commas. Returns how many. */
static size_t parse_bands(struct request *request, struct pixel_query bands[BANDS_MAX])
{
    const char *text = request_text(request, "bands");
    int64_t last_track = (int64_t)request->trace->tracks.count - 1, rows_left = ROWS_MAX;
    for (size_t count = 0; count < BANDS_MAX;) {
        int64_t track, first_row, rows;
        if (!take_integer(&text, 0, last_track, &track) || *text++ != '.' ||
            !take_integer(&text, 0, INT32_MAX, &first_row) || *text++ != '.' ||
            !take_integer(&text, 1, MIN(rows_left, PIXELS_ROWS_MAX), &rows))
            break;
        rows_left -= rows;
        bands[count++] = (struct pixel_query){.track = request->trace->tracks.items[track],
                                              .first_row = (uint32_t)first_row,
                                              .rows = (uint32_t)rows};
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
    append_boxes(request, answer);
    if (answer->cells)
        append_cells(request, query, answer->cells);
    return band;
}

void api_pixels(struct request *request)
{
    struct pixel_query bands[BANDS_MAX];
    size_t count = parse_bands(request, bands);
    int64_t from_ns = request_integer(request, "from", -PAGE_NS_MAX, PAGE_NS_MAX);
    int64_t step_ns = request_integer(request, "step", 1, PAGE_STEP_NS_MAX);
    int64_t columns = request_integer(request, "columns", 1, PIXELS_COLUMNS_MAX);
    uint64_t budget = request_integer(request, "thorough", 0, 1) ? BUDGET_THOROUGH : BUDGET_QUICK;
    if (request->error)
        return;

    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        struct pixel_query *query = &bands[i];
        query->from_ns = request->trace->start_ns + from_ns;
        query->step_ns = step_ns;
        query->columns = (uint32_t)columns;
        query->budget = budget / (count - i);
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
