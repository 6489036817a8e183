#include "tests/wire/decoder.h"

#include <math.h>

#define CHECK(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

[[noreturn]] static void broken(const char *condition, int line)
{
    fail_msg("the stream breaks the rule at line %d: %s", line, condition);
    abort();
}

/* What is looked up by key. Up to PLACES, these are the numbers of the queries for their names. */
enum space {
    STRINGS = 1,
    THREADS = 2,
    LOCATIONS = 3,
    PLOTS = 4,
    FRAMES = 5,
    FIBERS = 7,
    PLACES = 10,
    LOCKS,
    CONTEXTS,
    GPU_ROWS,
    POOLS,
    SPACES
};

struct seen_series {
    struct name name;
    int64_t last_ns;
    bool begun;
};

struct seen_pool {
    int64_t last_ns;
    uint64_t bytes;
    struct table live; /* to sizes, as uint64_t */
};

struct seen_lock {
    struct name name;
    int64_t last_ns;
    uint64_t waiting[2], sharing; /* a bit for each of `users` */
    size_t user_count, holds;
    const struct seen_thread *users[64], *obtainer;
};

struct seen_context {
    int64_t last_ns;
    size_t awaiting; /* the zone whose time is due, plus one */
};

struct decoder {
    bool old, terminated;
    struct reader in;
    struct table spaces[SPACES];
    ARRAY(struct location *) asked_locations;
    struct buffer queries;
    size_t answered_locations, owed, owed_frames;
    uint64_t thread, pool;
    int64_t thread_ns, serial_ns, gpu_ns;
    struct name *text, *second_text, *stack, *place;
    const struct location *location;
    struct bytes image;
};

static void *make(size_t size)
{
    return keep(allocate(1, size), free);
}

static uint64_t get(struct decoder *d, size_t size)
{
    uint64_t value = 0;
    put_bytes((uint8_t *)&value, get_bytes(&d->in, size));
    return value;
}

static struct name *name_of(struct bytes text)
{
    struct name *name = make(sizeof *name);
    name->text = keep(text_copy(text), free);
    return name;
}

/* Takes what the previous item left for this one. */
static struct name *take(struct name **pending)
{
    struct name *taken = *pending;
    CHECK(taken);
    *pending = NULL;
    return taken;
}

/* Makes the thing if it is new, and asks for its name. */
static void *meet(struct decoder *d, enum space space, uint64_t key, size_t size)
{
    void *thing = table_get(&d->spaces[space], key);
    if (thing)
        return thing;
    must(table_put(&d->spaces[space], key, thing = make(size)));
    if (space > PLACES || (space == FRAMES && !key))
        return thing;
    uint8_t query[13] = {space};
    memcpy(query + 1, &key, sizeof key);
    buffer_append(&d->queries, query, sizeof query);
    ++*(space == FRAMES ? &d->owed_frames : &d->owed);
    if (space == LOCATIONS)
        *ARRAY_ADD(d->asked_locations) = thing;
    return thing;
}

static void *known(struct decoder *d, enum space space, uint64_t key)
{
    void *thing = table_get(&d->spaces[space], key);
    CHECK(thing);
    return thing;
}

static struct seen_thread *thread_of(struct decoder *d, uint64_t key)
{
    return meet(d, THREADS, key, sizeof(struct seen_thread));
}

static struct seen_thread *running(struct decoder *d)
{
    struct seen_thread *thread = thread_of(d, d->thread);
    return thread->fiber ? thread->fiber : thread;
}

static void advance(int64_t *last_ns, int64_t ns)
{
    CHECK(ns >= *last_ns);
    *last_ns = ns;
}

static void add(struct capture *capture, struct seen_event event)
{
    *ARRAY_ADD(capture->events) = event;
}

/* ---- Zones ---------------------------------------------------------------------------------- */

static const struct location *get_location(struct decoder *d, bool sent_before)
{
    const struct location *location = d->location;
    CHECK(sent_before == (location != NULL));
    d->location = NULL;
    return location ? location : meet(d, LOCATIONS, get(d, 8), sizeof *location);
}

static void open_zone(struct capture *capture, struct seen_thread *row, struct seen_zone zone)
{
    zone.depth = (uint32_t)row->open.count;
    zone.end_ns = -1;
    *ARRAY_ADD(row->open) = capture->zones.count;
    *ARRAY_ADD(capture->zones) = zone;
}

static size_t close_zone(struct seen_thread *row)
{
    CHECK(row->open.count);
    return row->open.items[--row->open.count];
}

/* `form` counts the halvings of the field: 8 bytes, 4 or 2. */
static int64_t zone_time(struct decoder *d, unsigned form, bool has_forms)
{
    int64_t step = (int64_t)get(d, 8 >> form);
    if (has_forms && !d->old && step >= 0 && form < 2)
        step += 65536 + (form ? 0 : INT64_C(1) << 32);
    advance(&running(d)->last_ns, d->thread_ns += step);
    return d->thread_ns;
}

static void begin_zone(struct capture *capture, unsigned form, bool here, bool stack)
{
    struct decoder *d = capture->decoder;
    struct seen_zone zone = {.thread = running(d), .start_ns = zone_time(d, form, !here)};
    zone.location = get_location(d, here);
    open_zone(capture, running(d), zone);
    if (stack)
        add(capture, (struct seen_event){.kind = "zone stack", .function = take(&d->stack)});
}

static void describe_zone(struct capture *capture, const char *kind, size_t size)
{
    struct decoder *d = capture->decoder;
    CHECK(running(d)->open.count);
    add(capture, (struct seen_event){kind, size ? NULL : take(&d->text), running(d),
                                     .numbers = {get(d, size)}});
}

static void switch_fiber(struct capture *capture, bool enters)
{
    struct decoder *d = capture->decoder;
    d->thread_ns += (int64_t)get(d, 8);
    struct seen_thread *fiber = enters ? meet(d, FIBERS, get(d, 8), sizeof *fiber) : NULL;
    struct seen_thread *host = thread_of(d, get(d, 4));
    get(d, enters ? 4 : 0);
    CHECK(!host->fiber == enters);
    advance(&(enters ? fiber : host->fiber)->last_switch_ns, d->thread_ns);
    host->fiber = fiber;
    if (enters)
        add(capture, (struct seen_event){.kind = "fiber", .name = &fiber->name, .thread = host});
}

static void gpu_edge(struct capture *capture, bool begins, bool here)
{
    struct decoder *d = capture->decoder;
    d->thread_ns += (int64_t)get(d, 8);
    uint64_t thread = get(d, 4), query = get(d, 2), number = get(d, 1);
    struct seen_context *context = known(d, CONTEXTS, number);
    struct seen_thread *row = meet(d, GPU_ROWS, thread << 8 | number, sizeof *row);
    CHECK(!query && !context->awaiting);
    context->awaiting = 1 + (begins ? capture->zones.count : close_zone(row));
    if (begins)
        open_zone(capture, row, (struct seen_zone){get_location(d, here), row, -1, .gpu = true});
}

static void gpu_time(struct capture *capture)
{
    struct decoder *d = capture->decoder;
    d->gpu_ns += (int64_t)get(d, 8);
    get(d, 2);
    struct seen_context *context = known(d, CONTEXTS, get(d, 1));
    CHECK(context->awaiting && d->gpu_ns >= context->last_ns - (INT64_C(1) << 31));
    struct seen_zone *zone = &capture->zones.items[context->awaiting - 1];
    advance(&((struct seen_thread *)zone->thread)->last_ns, d->gpu_ns);
    *(zone->start_ns < 0 ? &zone->start_ns : &zone->end_ns) = d->gpu_ns;
    *context = (struct seen_context){.last_ns = d->gpu_ns};
}

/* ---- Events --------------------------------------------------------------------------------- */

static void frame_edge(struct capture *capture, unsigned edge)
{
    static const char *const kinds[] = {"mark", "frame begin", "frame end"};
    struct decoder *d = capture->decoder;
    int64_t ns = (int64_t)get(d, 8);
    struct seen_series *series = meet(d, FRAMES, get(d, 8), sizeof *series);
    advance(&series->last_ns, ns);
    CHECK(series->begun == (edge == 2));
    series->begun = edge == 1;
    add(capture, (struct seen_event){.kind = kinds[edge], .name = &series->name});
}

/* Its numbers are the frame, the width and height, and the first block. */
static void image(struct capture *capture)
{
    struct decoder *d = capture->decoder;
    uint64_t frame = get(d, 4), width = get(d, 2), height = get(d, 2), block = 0;
    CHECK(!get(d, 1) && width % 4 == 0 && height % 4 == 0 && d->image.size == width * height / 2);
    put_bytes((uint8_t *)&block, bytes_of(d->image.data, sizeof block));
    add(capture, (struct seen_event){"image", .numbers = {frame, width << 16 | height, block}});
}

static void plot(struct capture *capture, bool integer)
{
    struct decoder *d = capture->decoder;
    const struct name *name = meet(d, PLOTS, get(d, 8), sizeof *name);
    d->thread_ns += (int64_t)get(d, 8);
    uint64_t bits = get(d, 8);
    double value;
    memcpy(&value, &bits, sizeof value);
    CHECK(integer || isfinite(value));
    add(capture, (struct seen_event){"plot", name, .numbers = {bits}});
}

static void message(struct capture *capture, bool colored, bool stack)
{
    struct decoder *d = capture->decoder;
    get(d, 8);
    uint64_t color = get(d, colored ? 3 : 0), severity = get(d, !d->old) >> 4;
    add(capture, (struct seen_event){"message",
                                     take(&d->text),
                                     running(d),
                                     {color, severity},
                                     stack ? take(&d->stack) : NULL});
}

/* Each change is kept as the pool's new total. `form` has bits for pool, free and call stack. */
static void memory(struct capture *capture, unsigned form, bool discards)
{
    struct decoder *d = capture->decoder;
    d->serial_ns += (int64_t)get(d, 8);
    const struct seen_thread *thread = thread_of(d, get(d, 4));
    uint64_t address = get(d, 8), key = discards ? address : d->pool;
    CHECK(!d->pool == !(form & 1));
    d->pool = 0;
    struct seen_pool *pool = discards ? known(d, POOLS, key) : meet(d, POOLS, key, sizeof *pool);
    const struct name *stack = form & 4 ? take(&d->stack) : NULL;
    advance(&pool->last_ns, d->serial_ns);
    uint64_t *size = table_remove(&pool->live, address);
    if (discards) {
        table_free(&pool->live);
        *pool = (struct seen_pool){.last_ns = pool->last_ns};
    } else if (!(form & 2)) {
        CHECK(!size);
        must(table_put(&pool->live, address, size = make(sizeof *size)));
        pool->bytes += *size = get(d, 6);
    } else if (size) {
        pool->bytes -= *size;
    } else {
        return;
    }
    add(capture, (struct seen_event){"memory",
                                     key ? meet(d, STRINGS, key, sizeof(struct name)) : NULL,
                                     thread,
                                     {pool->bytes},
                                     stack});
}

/* `step` is wait, obtain or release, plus 3 if shared. */
static void lock_step(struct capture *capture, unsigned step)
{
    struct decoder *d = capture->decoder;
    bool shared = step >= 3, releases = step % 3 == 2;
    const struct seen_thread *thread = releases ? NULL : thread_of(d, get(d, 4));
    struct seen_lock *lock = known(d, LOCKS, get(d, 4));
    advance(&lock->last_ns, d->serial_ns += (int64_t)get(d, 8));
    if (releases)
        thread = shared ? thread_of(d, get(d, 4)) : lock->obtainer;
    size_t user = 0;
    while (user < lock->user_count && lock->users[user] != thread)
        user++;
    CHECK(user < 64);
    lock->users[user] = thread;
    lock->user_count = MAX(lock->user_count, user + 1);
    uint64_t bit = UINT64_C(1) << user;
    if (!releases) {
        CHECK(!(lock->waiting[shared] & bit) == (step % 3 == 0));
        lock->waiting[shared] ^= bit;
    }
    if (step % 3 == 0)
        return;
    if (shared) {
        CHECK(!(lock->sharing & bit) != releases);
        lock->sharing ^= bit;
    } else {
        lock->holds += releases ? SIZE_MAX : 1;
        CHECK(lock->holds < 255);
        lock->obtainer = thread;
    }
    add(capture, (struct seen_event){releases ? "release" : "obtain", &lock->name, thread,
                                     .numbers = {shared, lock->holds}});
}

/* ---- Items ---------------------------------------------------------------------------------- */

static void answer(struct decoder *d, enum space space)
{
    struct name *name = known(d, space, get(d, 8));
    CHECK(!name->text);
    *name = *name_of(get_bytes(&d->in, get(d, 2)));
    --*(space == FRAMES ? &d->owed_frames : &d->owed);
}

static void answer_location(struct decoder *d)
{
    CHECK(d->answered_locations < d->asked_locations.count);
    struct location *location = d->asked_locations.items[d->answered_locations++];
    location->name = meet(d, STRINGS, get(d, 8), sizeof(struct name));
    meet(d, STRINGS, get(d, 8), sizeof(struct name));
    meet(d, STRINGS, get(d, 8), sizeof(struct name));
    location->line = (uint32_t)get(d, 4);
    get(d, 3);
    d->owed--;
}

static void location_here(struct decoder *d)
{
    get(d, 8);
    struct bytes texts = get_bytes(&d->in, get(d, 2));
    struct location *location = make(sizeof *location);
    CHECK(texts.size >= 10);
    memcpy(&location->line, texts.data + 4, 4);
    texts = bytes_of(texts.data + 8, texts.size - 8);
    bytes_next_text(&texts);
    bytes_next_text(&texts);
    location->name = name_of(texts);
    d->location = location;
}

static void stack_data(struct decoder *d)
{
    CHECK(!get(d, 8) && !d->stack);
    for (size_t left = get(d, 2) / 8; left; left--) {
        struct name *place = meet(d, PLACES, get(d, 8), sizeof *place);
        d->stack = d->stack ? d->stack : place;
    }
}

static void put_text(struct decoder *d, struct name **into, bool short_form)
{
    CHECK(!*into);
    *into = name_of(get_bytes(&d->in, short_form ? get(d, 1) : get(d, 2) + (d->old ? 0 : 256)));
}

/* Protocol 82 put new items in among the old. */
static unsigned as_in_82(unsigned code)
{
    static const uint8_t moves[][2] = {{101, 15}, {60, 13}, {18, 10}, {17, 8}, {16, 6}, {14, 4}};
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (code >= moves[i][0])
            return code + moves[i][1];
    return code;
}

/* clang-format off */
static void decode_item(struct capture *capture, unsigned code)
{
    struct decoder *d = capture->decoder;
    struct seen_lock *lock;
    switch (code) {
    case 0: describe_zone(capture, "text", 0); break;
    case 1: describe_zone(capture, "name", 0); break;
    case 2: case 3: case 4: case 5: message(capture, code & 1, code >= 4); break;
    case 6: add(capture, (struct seen_event){"info", take(&d->text), .numbers = {get(d, 8)}}); break;
    case 7: case 8: begin_zone(capture, 0, true, code == 8); break;
    case 9: case 10: CHECK(d->stack); break;
    case 18: image(capture); break;
    case 19: case 20: case 21: case 22: case 23: case 24:
        begin_zone(capture, (code - 19) % 3, false, code >= 22); break;
    case 25: case 26: case 27:
        capture->zones.items[close_zone(running(d))].end_ns = zone_time(d, code - 25, true); break;
    case 28: case 29: case 30: case 31: case 32: case 33: lock_step(capture, code - 28); break;
    case 34: lock = known(d, LOCKS, get(d, 4)); lock->name = *take(&d->text); break;
    case 35: case 36: case 37: case 38: case 39: case 40: case 41: case 42: case 43:
        memory(capture, (code - 35) % 8, code == 43); break;
    case 45: case 47: case 49: gpu_edge(capture, code != 49, code == 47); break;
    case 55: case 57: plot(capture, code == 55); break;
    case 60: gpu_time(capture); break;
    case 61: add(capture, (struct seen_event){"queue", take(&d->text), .numbers = {get(d, 1)}}); break;
    case 63: take(&d->text); d->place = known(d, PLACES, get(d, 8)); CHECK(get(d, 1)); d->owed--; break;
    case 68: case 69: switch_fiber(capture, code == 68); break;
    case 73: d->terminated = true; break;
    case 74: case 78: break;
    case 75: d->thread = get(d, 4); d->thread_ns = 0; break;
    case 77: get_bytes(&d->in, 16); ((struct seen_context *)known(d, CONTEXTS, get(d, 1)))->last_ns = 0; break;
    case 80: CHECK(running(d) && !get(d, 4)); break;
    case 81: describe_zone(capture, "color", 3); break;
    case 82: describe_zone(capture, "value", 8); break;
    case 83: case 84: case 85: frame_edge(capture, code - 83); break;
    case 87: answer_location(d); break;
    case 88: meet(d, LOCKS, get(d, 4), sizeof *lock); get(d, 8); get_location(d, false); CHECK(get(d, 1) == 1); break;
    case 89: known(d, LOCKS, get(d, 4)); get(d, 8); break;
    case 90: get(d, 4); lock = known(d, LOCKS, get(d, 4)); get_location(d, false);
        add(capture, (struct seen_event){.kind = "lock mark", .name = &lock->name}); break;
    case 95: get_bytes(&d->in, 24); CHECK(get(d, 1) == capture->contexts);
        meet(d, CONTEXTS, capture->contexts++, sizeof(struct seen_context)); get(d, 2); break;
    case 96: CHECK(d->place && d->text); d->place->text = d->place->text ? d->place->text : d->text->text;
        take(&d->text); take(&d->second_text); get_bytes(&d->in, 16); break;
    case 106: { const struct name *name = meet(d, PLOTS, get(d, 8), sizeof *name);
        add(capture, (struct seen_event){"style", name, .numbers = {get(d, 7)}}); break; }
    case 112: case 114: put_text(d, &d->text, code == 114); break;
    case 113: case 115: put_text(d, &d->second_text, code == 115); break;
    case 116: d->pool = get(d, 8); break;
    case 119: answer(d, STRINGS); break;
    case 120: answer(d, THREADS); break;
    case 121: answer(d, PLOTS); break;
    case 122: location_here(d); break;
    case 123: stack_data(d); break;
    case 125: answer(d, FRAMES); break;
    case 126: get(d, 8); d->image = get_bytes(&d->in, get(d, 4));
        d->image.data = (const uint8_t *)name_of(d->image)->text; break;
    case 131: answer(d, FIBERS); break;
    default: fail_msg("item %u is unknown", code);
    }
}
/* clang-format on */

/* ---- Frames --------------------------------------------------------------------------------- */

struct decoder *decoder_create(uint32_t protocol)
{
    struct decoder *d = allocate(1, sizeof *d);
    d->old = protocol == 76;
    return d;
}

void decoder_destroy(struct decoder *d)
{
    for (enum space space = STRINGS; space < SPACES; space++) {
        for (size_t i = 0; i < d->spaces[space].capacity; i++) {
            void *thing = d->spaces[space].slots[i].value;
            if (thing && space == POOLS)
                table_free(&((struct seen_pool *)thing)->live);
            if (thing && (space == THREADS || space == FIBERS || space == GPU_ROWS))
                free(((struct seen_thread *)thing)->open.items);
        }
        table_free(&d->spaces[space]);
    }
    FREE_ALL(d->asked_locations.items, d->queries.data, d);
}

bool decoder_take_frame(struct capture *capture, struct bytes frame)
{
    struct decoder *d = capture->decoder;
    for (d->in = reader_of(frame); reader_left(&d->in);) {
        unsigned code = (unsigned)get(d, 1);
        decode_item(capture, d->old ? as_in_82(code) : code);
    }
    CHECK(!d->in.failed);
    return !d->terminated || d->owed;
}

struct buffer *decoder_queries(struct decoder *d)
{
    return &d->queries;
}

void decoder_finish(struct capture *capture)
{
    const struct decoder *d = capture->decoder;
    capture->locations = d->spaces[LOCATIONS].count;
    capture->threads = d->spaces[THREADS].count + d->spaces[FIBERS].count;
    CHECK(!d->owed_frames && capture->locations < INT16_MAX - 1 && capture->threads < UINT16_MAX);
}
