/* A row for each zone. */
#include <inttypes.h>

#include "tool/analysis/probes.h"
#include "tool/export/exporter.h"
#include "tool/text.h"

#define HEADER                                                                           \
    "kind,pid,track,name,start_ns,end_ns,depth,submit_ns,error_ns,track_id,source,text," \
    "value,color,fields,callstack,launched_in,rank,host\n"

enum {
    NUMBERS_ROOM = 7 * 22,
    LAUNCHER_NAMES_MAX = 1 << 16
};

/* A place in csv.cells. Its size is 0 until the cells have been made. */
struct cells {
    uint32_t offset, size;
};

struct site_cells {
    struct cells name, source;
};

struct csv {
    struct exporter exporter;
    struct buffer cells, scratch;
    struct paths *paths; /* made at the first GPU zone */
    ARRAY(struct cells) launchers;
    const struct trace_process *process; /* whose sites `sites` is for */
    ARRAY(struct site_cells) sites;
    size_t site_cells_size;           /* the cells after this are the current batch's */
    ARRAY(struct site_cells) strings; /* a run-time name, and the cells after `source` */
};

static uint8_t *put_number_cell(uint8_t *out, int64_t value, bool present)
{
    if (present)
        out = put_decimal(out, value);
    *out = ',';
    return out + 1;
}

static struct cells add_cell(struct csv *csv, struct bytes text, char separator)
{
    size_t offset = csv->cells.size;
    text_append_csv(&csv->cells, text);
    buffer_append(&csv->cells, &separator, 1);
    return (struct cells){(uint32_t)offset, (uint32_t)(csv->cells.size - offset)};
}

static struct cells add_formatted_cell(struct csv *csv, char *text)
{
    struct cells cell = add_cell(csv, bytes_of_text(text), ',');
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

static struct site_cells string_cells(struct csv *csv, struct bytes attributes, int64_t ns)
{
    static const enum attribute_type columns[] = {ATTRIBUTE_TEXT, ATTRIBUTE_VALUE, ATTRIBUTE_COLOR,
                                                  ATTRIBUTE_NUMBER};
    struct site_cells cells = {0};
    struct bytes name = trace_attribute(attributes, ATTRIBUTE_NAME);
    if (name.data)
        cells.name = add_cell(csv, name, ',');
    cells.source.offset = (uint32_t)csv->cells.size;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        describe(&csv->scratch, attributes, columns[i]);
        cells.source.size += add_cell(csv, buffer_bytes(&csv->scratch), ',').size;
    }
    struct bytes stack = exporter_callstack(&csv->exporter, csv->process, attributes, ns);
    cells.source.size += add_cell(csv, stack, ',').size;
    return cells;
}

/* Makes the cells of the batch's sites, which are kept, and of its strings, which are not. */
static void prepare_cells(struct csv *csv, const struct trace_batch *batch)
{
    const struct trace_process *process = batch->track->process;
    if (csv->process != process) {
        csv->process = process;
        csv->site_cells_size = 0;
        ARRAY_RESERVE(csv->sites, process->sites.count);
        memset(csv->sites.items, 0, process->sites.count * sizeof(struct site_cells));
    }
    csv->cells.size = csv->site_cells_size;
    for (size_t i = 0; i < batch->count; i++) {
        struct site_cells *cells = &csv->sites.items[batch->zones[i].site];
        if (cells->name.size)
            continue;
        const struct trace_site *site = trace_site(process, batch->zones[i].site);
        cells->name = add_cell(csv, bytes_of_text(site->name), ',');
        cells->source = add_formatted_cell(csv, source_text(site));
    }
    csv->site_cells_size = csv->cells.size;

    ARRAY_RESERVE(csv->strings, batch->string_count);
    memset(csv->strings.items, 0, batch->string_count * sizeof(struct site_cells));
    for (size_t i = 0; i < batch->count; i++) {
        uint32_t string = batch->zones[i].attributes;
        if (!csv->strings.items[string].source.size)
            csv->strings.items[string] =
                string_cells(csv, batch->strings[string], callstack_time_ns(batch, i));
    }
}

static uint8_t *put_cells(uint8_t *out, const struct csv *csv, struct cells cells)
{
    return put_bytes(out, bytes_of(csv->cells.data + cells.offset, cells.size));
}

static void take_launcher(void *context, const struct probe *probe, const struct probe_part *part)
{
    struct csv *csv = context;
    uint32_t owner = csv->paths->all.items[part->path].owner;
    if (owner > PATH_ELIDED)
        csv->launchers.items[probe->tag] = add_cell(csv, paths_last(csv->paths, owner)->name, ',');
}

/* Makes a cell for each of a GPU batch's rows: the zone that its submit was in. */
static void find_launchers(struct csv *csv, struct trace *trace, const struct trace_batch *batch)
{
    static const struct grouping plain;
    if (csv->paths && csv->paths->labels.count > LAUNCHER_NAMES_MAX) {
        paths_destroy(csv->paths);
        csv->paths = NULL;
    }
    if (!csv->paths)
        csv->paths = paths_create(trace, &plain);
    ARRAY_RESERVE(csv->launchers, batch->count);
    struct cells none = add_cell(csv, bytes_of("", 0), ',');
    struct probes *probes = probes_create(csv->paths, take_launcher, csv);
    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_span *span = &batch->spans[i];
        csv->launchers.items[i] = none;
        probes_add(probes, span->origin,
                   (struct probe){span->submit_ns, span->submit_ns + 1, .tag = (uint32_t)i});
    }
    probes_finish(probes);
}

static bool format_batch(void *context, unsigned, const struct trace_batch *batch)
{
    struct csv *csv = context;
    const struct trace_track *track = batch->track;
    bool gpu = track->kind == TRACK_GPU;
    prepare_cells(csv, batch);
    struct cells prefix = add_cell(csv, bytes_of_text(gpu ? "gpu" : "cpu"), ',');
    prefix.size += add_formatted_cell(csv, text_format("%u", track->process->pid)).size;
    prefix.size += add_cell(csv, bytes_of_text(track->name), ',').size;
    int32_t rank = track->process->rank;
    struct cells empty = add_cell(csv, bytes_of("", 0), ',');
    struct cells suffix =
        add_formatted_cell(csv, rank < 0 ? text_copy(bytes_of("", 0)) : text_format("%d", rank));
    suffix.size += add_cell(csv, bytes_of_text(track->process->host), '\n').size;
    if (gpu)
        find_launchers(csv, csv->exporter.job.trace, batch);

    for (size_t i = 0; i < batch->count; i++) {
        const struct trace_zone *zone = &batch->zones[i];
        struct site_cells site = csv->sites.items[zone->site];
        struct site_cells own = csv->strings.items[zone->attributes];
        struct cells launcher = gpu ? csv->launchers.items[i] : empty;
        struct cells name = own.name.size ? own.name : site.name;
        uint8_t *out = exporter_room(
            &csv->exporter, (size_t)NUMBERS_ROOM + prefix.size + name.size + site.source.size +
                                own.source.size + launcher.size + suffix.size);
        out = put_cells(put_cells(out, csv, prefix), csv, name);
        out = put_number_cell(out, zone->start_ns, true);
        out = put_number_cell(out, zone->end_ns, !batch->unfinished);
        out = put_number_cell(out, trace_zone_depth(batch, i), true);
        out = put_number_cell(out, gpu ? batch->spans[i].submit_ns : 0, gpu);
        out = put_number_cell(out, gpu ? batch->spans[i].error_ns : 0, gpu && !batch->unfinished);
        out = put_number_cell(out, track->index, true);
        out = put_cells(put_cells(out, csv, site.source), csv, own.source);
        buffer_commit(&csv->exporter.out, put_cells(put_cells(out, csv, launcher), csv, suffix));
    }
    return exporter_advance(&csv->exporter, batch->count);
}

int export_csv(const struct export_job *job)
{
    struct csv csv = {.exporter = exporter_begin(job)};
    buffer_append(&csv.exporter.out, HEADER, strlen(HEADER));
    trace_scan(job->trace, job->window, &(struct trace_visitor){format_batch, NULL, &csv, 1});
    if (csv.paths)
        paths_destroy(csv.paths);
    FREE_ALL(csv.launchers.items, csv.cells.data, csv.scratch.data, csv.sites.items,
             csv.strings.items);
    return exporter_end(&csv.exporter);
}
