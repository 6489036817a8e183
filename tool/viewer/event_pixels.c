/* What is in these pixels, for the tracks of events. */
#include <inttypes.h>

#include "tool/viewer/events.h"

enum {
    GRAIN_COLUMNS = 2,
    MARK_COLUMNS = 4, /* a message hides less grave ones this near */
    LABEL_BYTES_MAX = 240,
    LABEL_COLUMNS = 20, /* a message with less room than this gets no label */
    HOLD_COLOR = 0x53a48e,
    SHARED_COLOR = 0x86a9e2,
    WAIT_COLOR = 0xfba187
};

uint32_t events_tint(const struct events *events, const struct event_track *track,
                     const struct series_item *item)
{
    static const uint32_t severities[] = {0x9aa4b2, 0x9aa4b2, 0x4d8fdb,
                                          0xe0a030, 0xe5484d, 0xe5484d};
    static const uint32_t frames[] = {0xb4c4de, 0x9db1d3};
    union lock_detail detail = {item->detail};
    uint32_t color = 0;
    if (track->kind == EVENTS_FRAMES) {
        color = frames[item->detail % 2];
    } else if (track->kind == EVENTS_LOCK) {
        color = detail.waiting ? WAIT_COLOR : detail.shared ? SHARED_COLOR : HOLD_COLOR;
    } else if (track->kind == EVENTS_MESSAGES) {
        struct buffer buffer = {0};
        color = events_message(events, item, &buffer).head.color;
        color = color ? color : severities[(size_t)item->value];
        buffer_free(&buffer);
    }
    return PIXELS_OWN_COLOR | color;
}

char *events_name(const struct events *events, const struct event_track *track,
                  const struct series_item *item)
{
    if (track->kind == EVENTS_FRAMES)
        return text_format("%s %" PRIu64, track->frames->main ? "Frame" : track->name,
                           item->detail);
    if (track->kind == EVENTS_MESSAGES) {
        struct buffer buffer = {0};
        struct bytes text = events_message(events, item, &buffer).text;
        char *name = text_copy(bytes_of(text.data, MIN(text.size, LABEL_BYTES_MAX)));
        buffer_free(&buffer);
        return name;
    }
    if (track->kind != EVENTS_LOCK)
        return text_format("%s", track->name);
    union lock_detail detail = {item->detail};
    const char *lock = events->processes[track->process->index].locks.items[detail.lock].name;
    if (!detail.waiting)
        return text_format("%s %s", detail.shared ? "shares" : "holds", lock);
    if (detail.other == NO_THREAD)
        return text_format("waits for %s", lock);
    return text_format("blocked by %s", events->trace->tracks.items[detail.other]->name);
}

/* One row of a query. */
struct painter {
    const struct events *events;
    const struct event_track *track;
    const struct pixel_query *query;
    struct event_answer *answer;
    struct trace_window window;
    uint32_t row;
    int64_t column_end_ns;           /* of the plot's last column */
    ARRAY(struct series_item) marks; /* the gravest message in each column that has one */
};

static int64_t column_of(const struct painter *painter, int64_t ns)
{
    return (ns - painter->window.from_ns) / painter->query->step_ns;
}

static void add_box(struct painter *painter, const struct series_item *item, uint32_t flags,
                    bool named)
{
    struct pixel_answer *answer = &painter->answer->pixels;
    char *name = named ? events_name(painter->events, painter->track, item) : NULL;
    *ARRAY_ADD(answer->boxes) =
        (struct pixel_box){item->start_ns,
                           item->end_ns,
                           painter->row,
                           events_tint(painter->events, painter->track, item),
                           name ? dictionary_add(&answer->names, bytes_of_text(name)) : 0,
                           flags};
    free(name);
}

static void add_interval(void *context, const struct series_digest *digest)
{
    struct painter *painter = context;
    const struct pixel_query *query = painter->query;
    int64_t longest_ns = digest->peak.end_ns - digest->peak.start_ns;
    if (longest_ns >= pixels_box_ns(query->step_ns)) {
        union lock_detail detail = {painter->track->kind == EVENTS_LOCK ? digest->peak.detail : 0};
        add_box(painter, &digest->peak,
                (detail.unfinished ? BOX_UNFINISHED : 0) | (detail.waiting ? BOX_WAIT : 0), true);
        return;
    }
    int64_t first = column_of(painter, MAX(digest->first_ns, painter->window.from_ns));
    int64_t last = column_of(painter, MIN(digest->last_ns, painter->window.to_ns));
    struct pixel_cell *cells =
        painter->answer->cells.items + (size_t)(painter->row - query->first_row) * query->columns;
    painter->answer->pixels.cells = painter->answer->cells.items;
    for (struct pixel_cell *cell = cells + first; cell <= cells + last; cell++) {
        add_ns(&cell->busy_ns, digest->busy_ns / (last - first + 1));
        if (longest_ns > cell->longest_ns) {
            cell->longest_ns = longest_ns;
            cell->tint = events_tint(painter->events, painter->track, &digest->peak);
        }
    }
}

static void add_mark(void *context, const struct series_digest *digest)
{
    struct painter *painter = context;
    for (; painter->marks.count; painter->marks.count--) {
        const struct series_item *last = &painter->marks.items[painter->marks.count - 1];
        int64_t apart =
            column_of(painter, digest->peak.start_ns) - column_of(painter, last->start_ns);
        if (apart >= MARK_COLUMNS || (apart && digest->peak.value == last->value))
            break;
        if (digest->peak.value <= last->value)
            return;
    }
    *ARRAY_ADD(painter->marks) = digest->peak;
}

static void add_messages(struct painter *painter, const struct series *series)
{
    int64_t step_ns = painter->query->step_ns;
    series_walk(&painter->events->store, series, painter->window, step_ns, add_mark, painter);
    for (size_t i = 0; i < painter->marks.count; i++) {
        const struct series_item *mark = &painter->marks.items[i];
        add_box(painter, mark, BOX_MESSAGE,
                i + 1 == painter->marks.count ||
                    mark[1].start_ns - mark->start_ns >= LABEL_COLUMNS * step_ns);
    }
}

static void add_column(struct painter *painter, int64_t ns, double least, double most,
                       double latest)
{
    *ARRAY_ADD(painter->answer->plot) = (struct plot_column){
        (double)(ns - painter->events->trace->start_ns), painter->row, least, most, latest};
}

static void add_points(void *context, const struct series_digest *digest)
{
    struct painter *painter = context;
    if (digest->first_ns >= painter->column_end_ns) {
        painter->column_end_ns =
            painter->window.from_ns +
            (column_of(painter, digest->first_ns) + 1) * painter->query->step_ns;
        add_column(painter, digest->first_ns, digest->least, digest->peak.value, digest->latest);
        return;
    }
    struct plot_column *column = &painter->answer->plot.items[painter->answer->plot.count - 1];
    column->least = MIN(column->least, digest->least);
    column->most = MAX(column->most, digest->peak.value);
    column->latest = digest->latest;
}

static void add_plot(struct painter *painter, const struct series *series)
{
    const struct series_store *store = &painter->events->store;
    struct series_item edge;
    painter->column_end_ns = INT64_MIN;
    if (series_before(store, series, painter->window.from_ns - 1, &edge))
        add_column(painter, edge.start_ns, edge.value, edge.value, edge.value);
    series_walk(store, series, painter->window, GRAIN_COLUMNS * painter->query->step_ns, add_points,
                painter);
    if (series_after(store, series, painter->window.to_ns, &edge))
        add_column(painter, edge.start_ns, edge.value, edge.value, edge.value);
}

void events_query(const struct events *events, const struct event_track *track,
                  const struct pixel_query *query, struct event_answer *answer)
{
    bool intervals = track->kind == EVENTS_FRAMES || track->kind == EVENTS_LOCK;
    size_t cells = intervals ? (size_t)query->rows * query->columns : 0;
    ARRAY_RESERVE(answer->cells, cells);
    for (size_t i = 0; i < cells; i++)
        answer->cells.items[i] = (struct pixel_cell){.longest_ns = -1};
    struct painter painter = {
        .events = events,
        .track = track,
        .query = query,
        .answer = answer,
        .window = {query->from_ns, query->from_ns + query->step_ns * query->columns - 1}};
    size_t end = MIN((size_t)query->first_row + query->rows, track->rows.count);
    for (painter.row = query->first_row; painter.row < end; painter.row++) {
        const struct series *series = &track->rows.items[painter.row].series;
        if (intervals)
            series_walk(&events->store, series, painter.window, pixels_box_ns(query->step_ns) - 1,
                        add_interval, &painter);
        else if (track->kind == EVENTS_MESSAGES)
            add_messages(&painter, series);
        else
            add_plot(&painter, series);
    }
    free(painter.marks.items);
}

void event_answer_free(struct event_answer *answer)
{
    dictionary_free(&answer->pixels.names);
    FREE_ALL(answer->pixels.boxes.items, answer->cells.items, answer->plot.items);
}

struct choice {
    int64_t at_ns, box_ns;
    bool found;
    struct series_item item;
};

static void consider(void *context, const struct series_digest *digest)
{
    struct choice *choice = context;
    const struct series_item *item = &digest->peak;
    if (item->end_ns - item->start_ns >= choice->box_ns &&
        (choice->at_ns < item->start_ns || choice->at_ns >= item->end_ns))
        return;
    if (!choice->found || item->value > choice->item.value ||
        (item->value == choice->item.value && item->start_ns == choice->at_ns))
        choice->item = *item;
    choice->found = true;
}

bool events_pick(const struct events *events, const struct event_track *track, uint32_t row,
                 int64_t at_ns, int64_t step_ns, struct series_item *item)
{
    if (row >= track->rows.count)
        return false;
    const struct series *series = &track->rows.items[row].series;
    struct choice choice = {.at_ns = at_ns, .box_ns = pixels_box_ns(step_ns)};
    int64_t near_ns = (track->kind == EVENTS_MESSAGES ? 5 : 2) * step_ns;
    if (track->kind != EVENTS_USAGE)
        series_walk(&events->store, series, (struct trace_window){at_ns - near_ns, at_ns + near_ns},
                    choice.box_ns - 1, consider, &choice);
    *item = choice.item;
    return choice.found ||
           (events_are_plotted(track) && series_before(&events->store, series, at_ns, item));
}
