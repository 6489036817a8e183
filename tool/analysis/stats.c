#include "tool/analysis/stats.h"

#include "trace/format/dictionary.h"

struct named_row {
    struct stats_row *row;
    uint32_t site;
};

/* One worker's rows. They are merged at the end. */
struct tally {
    _Alignas(64) stats_rows rows;
    struct dictionary keys; /* a row's number is its index plus one */
    struct buffer key;
    struct stats_row ***by_site;       /* [2 * process + gpu][site], filled in as they are met */
    ARRAY(struct named_row) by_string; /* for the current batch */
};

/* The place of the row with this identity, which holds NULL if it is new. */
static struct stats_row **place_of(struct tally *tally, bool gpu, const struct trace_site *site,
                                   struct bytes name)
{
    tally->key.size = 0;
    buffer_append_varint(&tally->key, (uint64_t)site->line << 1 | gpu);
    buffer_append(&tally->key, site->file, strlen(site->file) + 1);
    buffer_append(&tally->key, name.data, name.size);
    uint32_t number = dictionary_add(&tally->keys, buffer_bytes(&tally->key));
    if (number > tally->rows.count)
        *ARRAY_ADD(tally->rows) = NULL;
    return &tally->rows.items[number - 1];
}

static struct stats_row *row_of(struct tally *tally, const struct trace_batch *batch,
                                const struct trace_zone *zone)
{
    const struct trace_site *site = trace_site(batch->track->process, zone->site);
    struct bytes name = trace_zone_name(batch, zone);
    bool gpu = batch->track->kind == TRACK_GPU;
    struct stats_row **place = place_of(tally, gpu, site, name);
    if (!*place) {
        *place = allocate(1, sizeof **place + name.size);
        **place = (struct stats_row){
            .min_ns = UINT64_MAX, .site = site, .gpu = gpu, .name_size = (uint32_t)name.size};
        put_bytes((*place)->name, name);
    }
    return *place;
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
    if (trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_NAME).data)
        row = row_of(tally, batch, zone);
    else if (!(row = by_site[zone->site]))
        row = by_site[zone->site] = row_of(tally, batch, zone);
    *named = (struct named_row){row, zone->site};
    return row;
}

static bool add_batch(void *context, unsigned worker, const struct trace_batch *batch)
{
    struct tally *tally = (struct tally *)context + worker;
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
        uint64_t ns = (uint64_t)(zone->end_ns - zone->start_ns);
        row->count++;
        row->total_ns += ns;
        row->self_ns += (uint64_t)zone->self_ns;
        if (__builtin_expect(ns < row->min_ns || ns > row->max_ns, 0)) {
            row->min_ns = MIN(row->min_ns, ns);
            row->max_ns = MAX(row->max_ns, ns);
        }
        histogram_add(&row->durations, ns);
    }
    return true;
}

static void free_row(struct stats_row *row)
{
    histogram_free(&row->durations);
    free(row);
}

static void merge_row(struct tally *into, struct stats_row *from)
{
    struct stats_row **place =
        place_of(into, from->gpu, from->site, bytes_of(from->name, from->name_size));
    struct stats_row *row = *place;
    if (!row) {
        *place = from;
        return;
    }
    row->count += from->count;
    row->total_ns += from->total_ns;
    row->self_ns += from->self_ns;
    row->unfinished += from->unfinished;
    row->suspended_ns += from->suspended_ns;
    row->min_ns = MIN(row->min_ns, from->min_ns);
    row->max_ns = MAX(row->max_ns, from->max_ns);
    histogram_merge(&row->durations, &from->durations);
    free_row(from);
}

static int compare_rows(const void *left, const void *right)
{
    const struct stats_row *a = *(struct stats_row *const *)left;
    const struct stats_row *b = *(struct stats_row *const *)right;
    int order = COMPARE(b->total_ns, a->total_ns);
    order = order ? order : memcmp(a->name, b->name, MIN(a->name_size, b->name_size));
    order = order ? order : COMPARE(a->name_size, b->name_size);
    order = order ? order : strcmp(a->site->file, b->site->file);
    order = order ? order : COMPARE(a->site->line, b->site->line);
    return order ? order : COMPARE(a->gpu, b->gpu);
}

stats_rows stats_compute(struct trace *trace, struct trace_window window)
{
    struct tally tallies[TRACE_WORKERS_MAX] = {0};
    unsigned workers = trace_scan_workers();
    size_t site_tables = 2 * trace->processes.count;
    for (unsigned i = 0; i < workers; i++)
        tallies[i].by_site = allocate(site_tables, sizeof(struct stats_row **));
    trace_scan(trace, window, &(struct trace_visitor){add_batch, NULL, tallies, workers});

    for (unsigned i = workers; i--;) {
        struct tally *tally = &tallies[i];
        for (size_t row = 0; i && row < tally->rows.count; row++)
            merge_row(&tallies[0], tally->rows.items[row]);
        free_each((void *const *)tally->by_site, site_tables);
        FREE_ALL(tally->by_site, tally->by_string.items, i ? tally->rows.items : NULL);
        dictionary_free(&tally->keys);
        buffer_free(&tally->key);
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
