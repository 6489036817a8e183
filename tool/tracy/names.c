/* The tables behind the keys that Tracy is given, kept within its limits. */
#include "tool/tracy/feed.h"
#include "trace/format/checksum.h"

enum {
    /* Tracy numbers the locations that it asks for, and those that come with their zones, in 15
     * bits each, and its threads and fibers in 16. */
    LOCATIONS_MAX = 32760,
    OWN_THREADS_MAX = 60000,
    THREADS_MAX = 65000,
    /* Three of these and two numbers fit one text. */
    LOCATION_TEXT_MAX = 20000
};

/* Kept as an item's fields. */
enum {
    LOCATION_NAME,
    LOCATION_FUNCTION,
    LOCATION_FILE,
    LOCATION_LINE,
    LOCATION_COLOR,
    LOCATION_FIELDS
};

static const struct trace_site other_sites = {"(other sites)", "", "", 0, 0};

uint32_t names_string(struct feed *feed, const char *text)
{
    return dictionary_add(&feed->strings, bytes_of(text, strnlen(text, LINK_TEXT_MAX)));
}

void names_send_text(struct feed *feed, struct bytes text, uint64_t *joined)
{
    uint64_t hashes[] = {checksum_of(text), joined ? *joined : 0};
    bool admitted = texts_admit(&feed->texts, hashes[0]);
    if (joined)
        *joined = checksum_of(bytes_of(hashes, sizeof hashes));
    if (joined && hashes[1])
        texts_admit(&feed->texts, *joined);
    feed->folds[FOLD_TEXTS] += !admitted;
    link_text(feed->link, admitted ? text : bytes_of_text("(too many texts)"));
}

static bool reply(struct feed *feed, enum item item, uint64_t key, uint64_t string)
{
    if (!string || string > feed->strings.count)
        return false;
    struct bytes text = dictionary_get(&feed->strings, (uint32_t)string);
    link_send(feed->link, item, (const uint64_t[]){key, text.size}, text);
    return true;
}

bool names_answer(void *context, enum query query, uint64_t key)
{
    struct feed *feed = context;
    uint64_t fields[LOCATION_FIELDS];
    switch (query) {
    case QUERY_STRING:
        return reply(feed, ITEM_STRING, key, key);
    case QUERY_PLOT_NAME:
        return reply(feed, ITEM_PLOT_NAME, key, key);
    case QUERY_FRAME_NAME:
        feed->frame_names_owed -= feed->frame_names_owed > 0;
        return reply(feed, ITEM_FRAME_NAME, key, key);
    case QUERY_THREAD_NAME:
    case QUERY_FIBER_NAME:
        return key && key <= feed->thread_names.count &&
               reply(feed, query == QUERY_FIBER_NAME ? ITEM_FIBER_NAME : ITEM_THREAD_NAME, key,
                     feed->thread_names.items[key - 1]);
    case QUERY_LOCATION:
        if (!key || key > feed->locations.count)
            return false;
        memcpy(fields, dictionary_get(&feed->locations, (uint32_t)key).data, sizeof fields);
        link_send(feed->link, ITEM_LOCATION, fields, bytes_of(NULL, 0));
        return true;
    case QUERY_PLACE:
        return stacks_answer(feed, key);
    default: /* nothing that was sent leads to any other */
        return false;
    }
}

/* ---- Source locations ----------------------------------------------------------------------- */

/* The last location is "(other sites)". */
uint32_t names_location(struct feed *feed, const struct trace_site *site)
{
    if (feed->locations.count >= LOCATIONS_MAX - 1) {
        feed->folds[FOLD_SITES]++;
        if (feed->locations.count == LOCATIONS_MAX)
            return LOCATIONS_MAX;
        site = &other_sites;
    }
    uint64_t fields[LOCATION_FIELDS] = {[LOCATION_LINE] = site->line,
                                        [LOCATION_COLOR] = site->color};
    fields[LOCATION_NAME] = *site->name ? names_string(feed, site->name) : 0;
    fields[LOCATION_FUNCTION] = names_string(feed, site->function);
    fields[LOCATION_FILE] = names_string(feed, site->file);
    return dictionary_add(&feed->locations, bytes_of(fields, sizeof fields));
}

uint32_t names_site(struct feed *feed, uint32_t site)
{
    struct fed_process *fed = feed->fed;
    while (fed->locations.count <= site)
        *ARRAY_ADD(fed->locations) = 0;
    if (!fed->locations.items[site])
        fed->locations.items[site] = names_location(feed, trace_site(feed->process, site));
    return fed->locations.items[site];
}

uint32_t names_hash(struct bytes name)
{
    return name.data ? (uint32_t)checksum_of(name) | 2 : 0;
}

/* Sends a location that has a run-time name, unless Tracy has no room for it. */
static bool send_named(struct feed *feed, const struct trace_site *site, struct bytes name)
{
    struct buffer *out = &feed->scratch;
    out->size = 0;
    buffer_append(out, &site->color, sizeof site->color);
    buffer_append(out, &site->line, sizeof site->line);
    const char *texts[] = {site->function, site->file};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_append(out, texts[i], strnlen(texts[i], LOCATION_TEXT_MAX));
        buffer_append(out, "", 1);
    }
    buffer_append(out, name.data, MIN(name.size, LINK_TEXT_MAX - out->size));

    if (feed->named_locations.count < LOCATIONS_MAX)
        dictionary_add(&feed->named_locations, buffer_bytes(out));
    else if (!dictionary_find(&feed->named_locations, buffer_bytes(out)))
        return false;
    link_send(feed->link, ITEM_LOCATION_HERE, (const uint64_t[]){0, out->size}, buffer_bytes(out));
    return true;
}

uint32_t names_zone(struct feed *feed, uint32_t site, struct bytes attributes, uint32_t *shown)
{
    struct bytes name =
        attributes.size ? trace_attribute(attributes, ATTRIBUTE_NAME) : bytes_of(NULL, 0);
    if (name.data && send_named(feed, trace_site(feed->process, site), name)) {
        *shown = names_hash(name);
        return 0;
    }
    feed->folds[FOLD_NAMES] += name.data != NULL;
    uint32_t location = names_site(feed, site);
    *shown = location == LOCATIONS_MAX ? SHOWN_FOLDED : 0;
    return location;
}

/* ---- Threads -------------------------------------------------------------------------------- */

/* Tracy shows one process, so names from the others say whose they are. */
static char *name_in_process(const struct feed *feed, const char *name, const char *suffix)
{
    return text_format("%s%s [%s %u]", name, suffix, feed->process->name, feed->process->pid);
}

static uint32_t add_thread_name(struct feed *feed, const char *track, const char *suffix)
{
    char *name = feed->fed == feed->first_process ? text_format("%s%s", track, suffix)
                                                  : name_in_process(feed, track, suffix);
    uint32_t string = names_string(feed, name);
    free(name);
    *ARRAY_ADD(feed->thread_names) = string;
    return (uint32_t)feed->thread_names.count;
}

static uint32_t introduce(struct feed *feed, uint32_t thread)
{
    link_thread(feed->link, thread);
    LINK_SEND(feed->link, ITEM_ZONE_CHECK, 0);
    return thread;
}

uint32_t names_add_thread(struct feed *feed, const char *track, const char *suffix)
{
    if (feed->thread_names.count >= THREADS_MAX)
        return 0;
    return introduce(feed, add_thread_name(feed, track, suffix));
}

uint32_t names_add_fiber(struct feed *feed, const struct trace_track *track)
{
    bool fits = track->runs.count && feed->thread_names.count < OWN_THREADS_MAX &&
                names_thread(feed, track->runs.items->thread);
    return fits ? add_thread_name(feed, track->name, "") : 0;
}

/* A row on which nothing else happens while the track has zones. */
static uint32_t share_thread(struct feed *feed, const struct trace_track *track)
{
    size_t at = 0;
    while (at < feed->shared_threads.count &&
           feed->shared_threads.items[at].free_ns > track->first_ns)
        at++;
    if (at == feed->shared_threads.count) {
        uint32_t thread = names_add_thread(feed, "(other threads)", "");
        feed->folds[FOLD_THREADS_LOST] += !thread;
        if (!thread)
            return 0;
        ARRAY_ADD(feed->shared_threads)->thread = thread;
    }
    feed->folds[FOLD_THREADS]++;
    struct shared_thread *shared = &feed->shared_threads.items[at];
    shared->free_ns = feed->last && !track->unfinished ? track->last_ns : INT64_MAX;
    return shared->thread;
}

uint32_t names_thread(struct feed *feed, const struct trace_track *track)
{
    struct fed_track *fed = feed->tracks[track->index];
    if (!fed->placed)
        fed->thread = feed->thread_names.count < OWN_THREADS_MAX
                          ? names_add_thread(feed, track->name, fed->fiber ? " (events)" : "")
                          : share_thread(feed, track);
    fed->placed = true;
    return fed->thread;
}

uint32_t names_event_thread(struct feed *feed, const struct trace_track *track)
{
    uint32_t thread = track ? names_thread(feed, track) : 0;
    if (!thread && !feed->other_thread)
        feed->other_thread = introduce(feed, add_thread_name(feed, "(no thread)", ""));
    return thread ? thread : feed->other_thread;
}

/* ---- Series --------------------------------------------------------------------------------- */

/* The series of that name, unless another process has it. */
static struct series *claim(struct feed *feed, enum series_kind kind, const char *name)
{
    uint32_t key[] = {kind, name ? names_string(feed, name) : 0};
    uint32_t number = dictionary_add(&feed->series_keys, bytes_of(key, sizeof key));
    if (number > feed->series.count) {
        struct series *added = allocate(1, sizeof *added);
        *added = (struct series){.owner = feed->fed, .name = key[1]};
        *ARRAY_ADD(feed->series) = added;
    }
    struct series *series = feed->series.items[number - 1];
    return series->owner == feed->fed ? series : NULL;
}

static struct series *find_series(struct feed *feed, enum series_kind kind, uint32_t site)
{
    static const char *const defaults[] = {"Plot", "Memory", "Frames"};
    bool unnamed = !site || site == SITE_MAIN_WITH_GAPS;
    const char *name = unnamed ? defaults[kind] : trace_site(feed->process, site)->name;
    /* Tracy would merge a series of this name into the main one. */
    bool reserved = kind == SERIES_FRAMES && !strcmp(name, "Frame");
    struct series *series =
        reserved ? NULL : claim(feed, kind, site || kind == SERIES_PLOT ? name : NULL);
    /* A pid may have come round again, or have called exec. */
    for (unsigned turn = 1; !series; turn++) {
        char *suffix = turn > 1 ? text_format(" %u", turn) : text_format("%s", "");
        char *stem = text_copy(bytes_of(name, strnlen(name, LOCATION_TEXT_MAX)));
        char *longer = name_in_process(feed, stem, suffix);
        series = claim(feed, kind, longer);
        FREE_ALL(suffix, stem, longer);
    }
    return series;
}

struct series *names_series(struct feed *feed, enum series_kind kind, uint32_t site)
{
    uint64_t key = (uint64_t)site * SERIES_KINDS + kind;
    struct series *series = table_get(&feed->fed->series, key);
    if (!series)
        must(table_put(&feed->fed->series, key, series = find_series(feed, kind, site)));
    return series;
}
