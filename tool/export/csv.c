/* A row for each zone. Workers format stretches in parallel, and write them in turn. */
#include <errno.h>
#include <inttypes.h>

#include "tool/analysis/paths.h"
#include "tool/analysis/symbols.h"
#include "tool/export/export.h"
#include "tool/text.h"

#define HEADER                                                                           \
    "kind,pid,track,name,start_ns,end_ns,depth,submit_ns,error_ns,track_id,source,text," \
    "value,color,fields,callstack,launched_in\n"

enum {
    NUMBERS_ROOM = 7 * 22,
    LAUNCHER_NAMES_MAX = 1 << 16
};

/* A place in csv_worker.cells. Its size is 0 until the cells have been made. */
struct cells {
    uint32_t offset, size;
};

struct site_cells {
    struct cells name, source;
};

struct csv_worker {
    _Alignas(64) struct buffer out;
    struct buffer cells, scratch;
    struct paths *paths; /* made at the first GPU zone */
    ARRAY(struct cells) launchers;
    struct symbols *symbols;
    stack_frames frames;
    const struct trace_process *process; /* whose sites `sites` is for */
    ARRAY(struct site_cells) sites;
    size_t site_cells_size;           /* the cells after this are the current batch's */
    ARRAY(struct site_cells) strings; /* a run-time name, and the cells after `source` */
};

struct csv {
    struct csv_worker workers[TRACE_WORKERS_MAX];
    struct trace *trace;
    FILE *file;
    int error;
};

/* printf would take several times as long as all the rest of a row. */
static uint8_t *put_decimal(uint8_t *out, int64_t value)
{
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    uint8_t digits[48], *end = digits + 24, *at = end;
    do {
        uint32_t group = (uint32_t)(rest % 10000), high = group / 100, low = group % 100;
        at -= 4;
        at[0] = (uint8_t)('0' + high / 10);
        at[1] = (uint8_t)('0' + high % 10);
        at[2] = (uint8_t)('0' + low / 10);
        at[3] = (uint8_t)('0' + low % 10);
    } while (rest /= 10000);
    while (at < end - 1 && *at == '0')
        at++;
    if (value < 0)
        *--at = '-';
    memcpy(out, at, 21);
    return out + (end - at);
}

static uint8_t *put_number_cell(uint8_t *out, int64_t value, bool present)
{
    if (present)
        out = put_decimal(out, value);
    *out = ',';
    return out + 1;
}

static struct cells add_cell(struct csv_worker *worker, struct bytes text, char separator)
{
    size_t offset = worker->cells.size;
    text_append_csv(&worker->cells, text);
    buffer_append(&worker->cells, &separator, 1);
    return (struct cells){(uint32_t)offset, (uint32_t)(worker->cells.size - offset)};
}

static struct cells add_formatted_cell(struct csv_worker *worker, char *text)
{
    struct cells cell = add_cell(worker, bytes_of_text(text), ',');
    free(text);
    return cell;
}

static void append_number(struct buffer *out, const char *prefix, bool hex, uint64_t value)
{
    char text[32];
    int length = snprintf(text, sizeof text, hex ? "%s%06" PRIx64 : "%s%" PRIu64, prefix, value);
    buffer_append(out, text, (size_t)length);
}

/* Gathers into `scratch` the text of the column that shows attributes of `type`. */
static void describe(struct buffer *scratch, struct bytes attributes, enum attribute_type type)
{
    scratch->size = 0;
    struct reader in = reader_of(attributes);
    for (struct attribute found; attribute_next(&in, &found);) {
        if ((found.type == ATTRIBUTE_STRING ? ATTRIBUTE_NUMBER : found.type) != type)
            continue;
        if (type == ATTRIBUTE_TEXT || type == ATTRIBUTE_NUMBER)
            buffer_append(scratch, type == ATTRIBUTE_TEXT ? "\n" : " ", scratch->size > 0);
        else
            scratch->size = 0;
        if (type == ATTRIBUTE_NUMBER) {
            struct bytes key = bytes_next_text(&found.payload);
            buffer_append(scratch, key.data, key.size);
            buffer_append(scratch, "=", 1);
        }
        struct reader payload = reader_of(found.payload);
        if (found.type == ATTRIBUTE_TEXT || found.type == ATTRIBUTE_STRING)
            buffer_append(scratch, found.payload.data, found.payload.size);
        else
            append_number(scratch, type == ATTRIBUTE_COLOR ? "#" : "", type == ATTRIBUTE_COLOR,
                          get_varint(&payload));
    }
}

static void describe_callstack(struct csv_worker *worker, struct bytes attributes, int64_t ns)
{
    struct bytes addresses = trace_attribute(attributes, ATTRIBUTE_CALLSTACK);
    worker->scratch.size = worker->frames.count = 0;
    if (addresses.size)
        symbols_resolve(worker->symbols, worker->process, addresses, ns, &worker->frames);
    for (size_t i = 0; i < worker->frames.count; i++) {
        char *text = stack_frame_text(&worker->frames.items[i]);
        buffer_append(&worker->scratch, " <- ", i ? 4 : 0);
        buffer_append(&worker->scratch, text, strlen(text));
        free(text);
    }
}

static int64_t stack_time_ns(const struct trace_batch *batch, size_t i)
{
    return batch->track->kind == TRACK_GPU ? batch->spans[i].submit_ns : batch->zones[i].end_ns;
}

static struct site_cells string_cells(struct csv_worker *worker, struct bytes attributes,
                                      int64_t ns)
{
    static const enum attribute_type columns[] = {ATTRIBUTE_TEXT, ATTRIBUTE_VALUE, ATTRIBUTE_COLOR,
                                                  ATTRIBUTE_NUMBER};
    struct site_cells cells = {0};
    struct bytes name = trace_attribute(attributes, ATTRIBUTE_NAME);
    if (name.data)
        cells.name = add_cell(worker, name, ',');
    cells.source.offset = (uint32_t)worker->cells.size;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        describe(&worker->scratch, attributes, columns[i]);
        cells.source.size += add_cell(worker, buffer_bytes(&worker->scratch), ',').size;
    }
    describe_callstack(worker, attributes, ns);
    cells.source.size += add_cell(worker, buffer_bytes(&worker->scratch), ',').size;
    return cells;
}

/* Makes the cells of the batch's sites, which are kept, and of its strings, which are not. */
static void prepare_cells(struct csv_worker *worker, const struct trace_batch *batch)
{
    const struct trace_process *process = batch->track->process;
    if (worker->process != process) {
        worker->process = process;
        worker->site_cells_size = 0;
        ARRAY_RESERVE(worker->sites, process->sites.count);
        memset(worker->sites.items, 0, process->sites.count * sizeof(struct site_cells));
    }
    worker->cells.size = worker->site_cells_size;
    for (size_t i = 0; i < batch->count; i++) {
        struct site_cells *cells = &worker->sites.items[batch->zones[i].site];
        if (cells->name.size)
            continue;
        const struct trace_site *site = trace_site(process, batch->zones[i].site);
        cells->name = add_cell(worker, bytes_of_text(site->name), ',');
        cells->source =
            site->line ? add_formatted_cell(worker, text_format("%s:%u", site->file, site->line))
                       : add_cell(worker, bytes_of_text(site->file), ',');
    }
    worker->site_cells_size = worker->cells.size;

    ARRAY_RESERVE(worker->strings, batch->string_count);
    memset(worker->strings.items, 0, batch->string_count * sizeof(struct site_cells));
    for (size_t i = 0; i < batch->count; i++) {
        uint32_t string = batch->zones[i].attributes;
        if (!worker->strings.items[string].source.size)
            worker->strings.items[string] =
                string_cells(worker, batch->strings[string], stack_time_ns(batch, i));
    }
}

static uint8_t *put_cells(uint8_t *out, const struct csv_worker *worker, struct cells cells)
{
    return put_bytes(out, bytes_of(worker->cells.data + cells.offset, cells.size));
}

static void take_launcher(void *context, const struct probe *probe, struct stretch stretch,
                          uint32_t path)
{
    (void)stretch;
    struct csv_worker *worker = context;
    uint32_t owner = worker->paths->all.items[path].owner;
    if (owner > PATH_ELIDED)
        worker->launchers.items[probe->tag] =
            add_cell(worker, paths_last(worker->paths, owner)->name, '\n');
}

/* Makes the last cell of each of a GPU batch's rows: the zone that its submit was in. */
static void find_launchers(struct csv_worker *worker, struct trace *trace,
                           const struct trace_batch *batch)
{
    static const struct grouping plain;
    if (worker->paths && worker->paths->labels.count > LAUNCHER_NAMES_MAX) {
        paths_destroy(worker->paths);
        worker->paths = NULL;
    }
    if (!worker->paths)
        worker->paths = paths_create(trace, &plain);
    ARRAY_RESERVE(worker->launchers, batch->count);
    struct cells none = add_cell(worker, bytes_of("", 0), '\n');
    struct probes *probes = probes_create(worker->paths, take_launcher, worker);
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_span *span = &batch->spans[i];
        worker->launchers.items[i] = none;
        probes_add(probes, span->origin,
                   (struct probe){span->submit_ns, span->submit_ns + 1, .tag = (uint32_t)i});
    }
    probes_finish(probes);
}

static bool format_batch(void *context, unsigned number, const struct trace_batch *batch)
{
    struct csv_worker *worker = &((struct csv *)context)->workers[number];
    const struct trace_track *track = batch->track;
    bool gpu = track->kind == TRACK_GPU;
    prepare_cells(worker, batch);
    struct cells prefix = add_cell(worker, bytes_of_text(gpu ? "gpu" : "cpu"), ',');
    prefix.size += add_formatted_cell(worker, text_format("%u", track->process->pid)).size;
    prefix.size += add_cell(worker, bytes_of_text(track->name), ',').size;
    struct cells line_end = add_cell(worker, bytes_of("", 0), '\n');
    if (gpu)
        find_launchers(worker, ((struct csv *)context)->trace, batch);

    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        struct site_cells site = worker->sites.items[zone->site];
        struct site_cells own = worker->strings.items[zone->attributes];
        struct cells last = gpu ? worker->launchers.items[i] : line_end;
        struct cells name = own.name.size ? own.name : site.name;
        uint8_t *out =
            buffer_reserve(&worker->out, (size_t)NUMBERS_ROOM + prefix.size + name.size +
                                             site.source.size + own.source.size + last.size);
        out = put_cells(put_cells(out, worker, prefix), worker, name);
        out = put_number_cell(out, zone->start_ns, true);
        out = put_number_cell(out, zone->end_ns, !batch->unfinished);
        out = put_number_cell(out, trace_zone_depth(batch, i), true);
        out = put_number_cell(out, gpu ? batch->spans[i].submit_ns : 0, gpu);
        out = put_number_cell(out, gpu ? batch->spans[i].error_ns : 0, gpu && !batch->unfinished);
        out = put_number_cell(out, track->index, true);
        out = put_cells(put_cells(out, worker, site.source), worker, own.source);
        buffer_commit(&worker->out, put_cells(out, worker, last));
    }
    return true;
}

static bool write_stretch(void *context, unsigned number)
{
    struct csv *csv = context;
    struct buffer *out = &csv->workers[number].out;
    if (out->size && fwrite(out->data, out->size, 1, csv->file) != 1)
        csv->error = errno;
    out->size = 0;
    return !csv->error;
}

int export_csv(struct trace *trace, struct trace_window window, FILE *out)
{
    struct csv csv = {.trace = trace, .file = out};
    struct symbols *symbols = symbols_create(trace);
    for (size_t i = 0; i < TRACE_WORKERS_MAX; i++)
        csv.workers[i].symbols = symbols;
    fputs(HEADER, out);
    trace_scan(
        trace, window,
        &(struct trace_visitor){format_batch, write_stretch, &csv, MIN(trace_scan_workers(), 4)});
    for (size_t i = 0; i < TRACE_WORKERS_MAX; i++) {
        struct csv_worker *worker = &csv.workers[i];
        if (worker->paths)
            paths_destroy(worker->paths);
        FREE_ALL(worker->out.data, worker->cells.data, worker->scratch.data, worker->sites.items,
                 worker->strings.items, worker->frames.items, worker->launchers.items);
    }
    symbols_destroy(symbols);
    return csv.error;
}
