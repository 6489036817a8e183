#include "tool/analysis/stats.h"

#include "tool/analysis/probes.h"

struct named_row {
    struct stats_row *row;
    uint32_t site;
};

/* One worker's rows. They are merged at the end. */
struct tally {
    alignas(64) stats_rows rows;
    struct dictionary keys; /* a row's number is its index plus one */
    struct buffer key, text;
    const struct grouping *grouping;
    const struct trace_visitor *also;
    struct paths *paths;               /* when grouping by parent */
    struct stats_row ***by_site;       /* [2 * process + gpu][site], filled in as they are met */
    ARRAY(struct named_row) by_string; /* for the current batch */
};

/* The place of the row with this identity, which holds NULL if it is new. */
static struct stats_row **place_of(struct tally *tally, bool gpu, const struct trace_site *site,
                                   struct bytes name, struct bytes group)
{
    tally->key.size = 0;
    buffer_append_varint(&tally->key, name.size);
    buffer_append_varint(&tally->key, (uint64_t)site->line << 1 | gpu);
    buffer_append(&tally->key, site->file, strlen(site->file) + 1);
    buffer_append(&tally->key, name.data, name.size);
    buffer_append(&tally->key, group.data, group.size);
    uint32_t number = dictionary_add(&tally->keys, buffer_bytes(&tally->key));
    if (number > tally->rows.count)
        *ARRAY_ADD(tally->rows) = NULL;
    return &tally->rows.items[number - 1];
}

static struct stats_row *row_named(struct tally *tally, bool gpu, const struct trace_site *site,
                                   struct bytes name, struct bytes group)
{
    struct stats_row **place = place_of(tally, gpu, site, name, group);
    if (!*place) {
        *place = allocate(1, sizeof **place + name.size + group.size);
        **place = (struct stats_row){.min_ns = UINT64_MAX,
                                     .site = site,
                                     .gpu = gpu,
                                     .name_size = (uint32_t)name.size,
                                     .group_size = (uint32_t)group.size};
        put_bytes(put_bytes((*place)->name, name), group);
    }
    return *place;
}

static struct stats_row *row_of(struct tally *tally, const struct trace_batch *batch,
                                const struct trace_zone *zone)
{
    const struct trace_process *process = batch->track->process;
    struct buffer *text = &tally->text;
    text->size = 0;
    grouping_append_name(tally->grouping, text, trace_zone_name(batch, zone));
    size_t size = text->size;
    grouping_append_group(tally->grouping, text, process, batch->strings[zone->attributes]);
    must(!text->failed);
    return row_named(tally, batch->track->kind == TRACK_GPU, trace_site(process, zone->site),
                     bytes_of(text->data, size), bytes_of(text->data + size, text->size - size));
}

static struct stats_row **site_rows(struct tally *tally, const struct trace_track *track)
{
    struct stats_row ***rows =
        &tally->by_site[2 * (size_t)track->process->index + (track->kind == TRACK_GPU)];
    if (!*rows)
        *rows = allocate(track->process->sites.count, sizeof(struct stats_row *));
    return *rows;
}

static struct stats_row *find_row(struct tally *tally, struct stats_row **by_site,
                                  const struct trace_batch *batch, const struct trace_zone *zone)
{
    struct named_row *named = &tally->by_string.items[zone->attributes];
    if (zone->attributes && named->row && named->site == zone->site)
        return named->row;
    struct stats_row *row;
    if (zone->attributes &&
        (tally->grouping->by == GROUP_SIZE ||
         trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_NAME).data))
        row = row_of(tally, batch, zone);
    else if (!(row = by_site[zone->site]))
        row = by_site[zone->site] = row_of(tally, batch, zone);
    *named = (struct named_row){row, zone->site};
    return row;
}

static inline void add_duration(struct stats_row *row, uint64_t ns, uint64_t self_ns)
{
    row->count++;
    row->total_ns += ns;
    row->self_ns += self_ns;
    if (__builtin_expect(ns < row->min_ns || ns > row->max_ns, 0)) {
        row->min_ns = MIN(row->min_ns, ns);
        row->max_ns = MAX(row->max_ns, ns);
    }
    histogram_add(&row->durations, ns);
}

static bool add_batch(void *context, unsigned worker, const struct trace_batch *batch)
{
    struct tally *tally = (struct tally *)context + worker;
    if (tally->also)
        tally->also->visit(tally->also->context, worker, batch);
    if (tally->grouping->by == GROUP_PARENT)
        return true;
    struct stats_row **by_site = site_rows(tally, batch->track);
    ARRAY_RESERVE(tally->by_string, batch->string_count);
    memset(tally->by_string.items, 0, batch->string_count * sizeof(struct named_row));

    const struct trace_zone *zone = batch->zones, *end = zone + batch->count;
    for (size_t i = 0; batch->track->fiber && !batch->unfinished && i < batch->count; i++)
        find_row(tally, by_site, batch, &zone[i])->suspended_ns +=
            (uint64_t)trace_suspended_ns(batch->track, zone[i].start_ns, zone[i].end_ns);
    for (; batch->unfinished && zone != end; zone++)
        find_row(tally, by_site, batch, zone)->unfinished++;
    for (; zone != end; zone++) {
        struct stats_row *row = by_site[zone->site];
        if (__builtin_expect(!row || zone->attributes, 0))
            row = find_row(tally, by_site, batch, zone);
        add_duration(row, (uint64_t)(zone->end_ns - zone->start_ns), (uint64_t)zone->self_ns);
    }
    return true;
}

/* ---- By parent: one worker, since a zone's parent may be in any later piece ------------------ */

static struct stats_row *row_under(struct tally *tally, uint32_t label, uint32_t parent)
{
    const struct label *own = &tally->paths->labels.items[label];
    return row_named(tally, own->gpu, own->site, own->name, paths_last(tally->paths, parent)->name);
}

static void add_child(void *context, const struct trace_batch *batch, const struct trace_zone *zone,
                      uint32_t parent)
{
    struct tally *tally = context;
    struct stats_row *row = row_under(tally, paths_label(tally->paths, batch, zone), parent);
    row->unfinished += batch->unfinished;
    if (batch->unfinished)
        return;
    add_duration(row, (uint64_t)(zone->end_ns - zone->start_ns), (uint64_t)zone->self_ns);
    row->suspended_ns += (uint64_t)trace_suspended_ns(batch->track, zone->start_ns, zone->end_ns);
}

/* The probe's kind says whether the zone is unfinished, and its tag is the zone's label. */
static void add_launched(void *context, const struct probe *probe, const struct probe_part *part)
{
    struct tally *tally = context;
    struct stats_row *row = row_under(tally, probe->tag, tally->paths->all.items[part->path].owner);
    if (probe->kind)
        row->unfinished++;
    else
        add_duration(row, (uint64_t)probe->ns, (uint64_t)probe->other_ns);
}

static void ask_for_launchers(struct tally *tally, struct probes *probes, struct trace_batch batch,
                              struct trace_window window)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct trace_zone *zone = &batch.zones[i];
        const struct trace_span *span = &batch.spans[i];
        if (zone->start_ns <= window.to_ns && zone->end_ns >= window.from_ns)
            probes_add(probes, span->origin,
                       (struct probe){span->submit_ns, span->submit_ns + 1,
                                      zone->end_ns - zone->start_ns, zone->self_ns,
                                      .kind = batch.unfinished,
                                      .tag = paths_label(tally->paths, &batch, zone)});
    }
}

static void add_by_parent(struct tally *tally, struct trace *trace, struct trace_window window)
{
    tally->paths = paths_create(trace, tally->grouping);
    struct probes *probes = probes_create(tally->paths, add_launched, tally);
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t t = 0; t < trace->tracks.count; t++) {
        const struct trace_track *track = trace->tracks.items[t];
        if (track->kind == TRACK_THREAD)
            paths_each_zone(tally->paths, track, window, add_child, tally);
        else
            ask_for_launchers(tally, probes, trace_unfinished(track), window);
    }
    struct trace_batch batch;
    for (size_t p = 0; p < trace->processes.count; p++)
        for (size_t at = 0;
             trace_next_spans(cursor, trace->processes.items[p], window, &at, &batch);)
            ask_for_launchers(tally, probes, batch, window);
    trace_cursor_destroy(cursor);
    probes_finish(probes);
    paths_destroy(tally->paths);
}

/* ---- Results -------------------------------------------------------------------------------- */

static void free_row(struct stats_row *row)
{
    histogram_free(&row->durations);
    free(row);
}

void stats_add_row(struct stats_row *into, const struct stats_row *from)
{
    if (from->count)
        into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
    into->max_ns = MAX(into->max_ns, from->max_ns);
    into->count += from->count;
    into->total_ns += from->total_ns;
    into->self_ns += from->self_ns;
    into->unfinished += from->unfinished;
    into->suspended_ns += from->suspended_ns;
    histogram_merge(&into->durations, &from->durations);
}

static void merge_row(struct tally *into, struct stats_row *from)
{
    struct stats_row **place =
        place_of(into, from->gpu, from->site, stats_name(from), stats_group(from));
    if (!*place) {
        *place = from;
        return;
    }
    stats_add_row(*place, from);
    free_row(from);
}

static int compare_texts(struct bytes a, struct bytes b)
{
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : COMPARE(a.size, b.size);
}

static int compare_rows(const void *left, const void *right)
{
    const struct stats_row *a = *(struct stats_row *const *)left;
    const struct stats_row *b = *(struct stats_row *const *)right;
    int order = COMPARE(b->total_ns, a->total_ns);
    order = order ? order : compare_texts(stats_name(a), stats_name(b));
    order = order ? order : compare_texts(stats_group(a), stats_group(b));
    order = order ? order : strcmp(a->site->file, b->site->file);
    order = order ? order : COMPARE(a->site->line, b->site->line);
    return order ? order : COMPARE(a->gpu, b->gpu);
}

stats_rows stats_compute(struct trace *trace, struct trace_window window)
{
    return stats_compute_grouped(trace, window, &(struct grouping){0}, NULL);
}

stats_rows stats_compute_grouped(struct trace *trace, struct trace_window window,
                                 const struct grouping *grouping, const struct trace_visitor *also)
{
    struct tally tallies[TRACE_WORKERS_MAX] = {0};
    unsigned workers = trace_scan_workers();
    size_t site_tables = 2 * trace->processes.count;
    for (unsigned i = 0; i < workers; i++)
        tallies[i] = (struct tally){.grouping = grouping,
                                    .also = also,
                                    .by_site = allocate(site_tables, sizeof(struct stats_row **))};
    if (grouping->by == GROUP_PARENT)
        add_by_parent(&tallies[0], trace, window);
    if (grouping->by != GROUP_PARENT || also)
        trace_scan(trace, window, &(struct trace_visitor){add_batch, NULL, tallies, workers});

    for (unsigned i = workers; i--;) {
        struct tally *tally = &tallies[i];
        for (size_t row = 0; i && row < tally->rows.count; row++)
            merge_row(&tallies[0], tally->rows.items[row]);
        free_each((void *const *)tally->by_site, site_tables);
        FREE_ALL(tally->by_site, tally->by_string.items, i ? tally->rows.items : NULL);
        dictionary_free(&tally->keys);
        buffer_free(&tally->key);
        buffer_free(&tally->text);
    }
    stats_rows rows = tallies[0].rows;
    for (size_t i = 0; i < rows.count; i++)
        rows.items[i]->min_ns = MIN(rows.items[i]->min_ns, rows.items[i]->max_ns);
    ARRAY_SORT(rows, compare_rows);
    return rows;
}

void stats_free(stats_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free_row(rows->items[i]);
    free(rows->items);
}

uint64_t stats_mean_ns(const struct stats_row *row)
{
    return row->count ? (row->total_ns + row->count / 2) / row->count : 0;
}

uint64_t stats_percentile_ns(struct stats_row *row, unsigned percent)
{
    uint64_t ns = histogram_at_rank(&row->durations, (row->count * percent + 99) / 100);
    return MIN(MAX(ns, row->min_ns), row->max_ns);
}
