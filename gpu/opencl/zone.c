/* The launching thread's side: its open zones, and the commands that it puts in them. */
#include <errno.h>
#include <stdlib.h>

#include "gpu/opencl/queue.h"

enum {
    SLOTS = 64,
    FIRST_ZONES = 4,
    /* A zone's record and the size of its attributes come before them. */
    ATTRIBUTES_OFFSET = sizeof(struct record) + sizeof(uint64_t)
};

struct open_zone {
    struct record record;
    tandem_cl_context *queue;
    uint64_t slots;  /* a bit for each slot that was lent in it */
    uint8_t *packed; /* room for the record, then its attributes; NULL if it has none */
    size_t attributes_size;
    bool dropped; /* it only keeps its commands out of the zone around it */
};

struct thread {
    struct open_zone *zones; /* of all queues, oldest first */
    size_t count, capacity;
    uint64_t lent;
    cl_event slots[SLOTS]; /* what tandem_cl_event() points to; NULL until the driver fills one */
};

static thread_local struct thread *self __attribute__((tls_model("initial-exec")));
static pthread_key_t thread_key;

static const char too_much[] = "OpenCL work was dropped: too much on its queue is unfinished";

static inline struct open_zone *innermost(const tandem_cl_context *queue)
{
    struct thread *thread = self;
    for (size_t i = thread ? thread->count : 0; i--;)
        if (thread->zones[i].queue == queue)
            return &thread->zones[i];
    return NULL;
}

enum submission {
    SUBMITTED,
    LEFT_OUT, /* by a pause */
    DROPPED
};

/* Admits a record inside `outer`, which may be NULL, and writes its submit. */
static inline enum submission submit(tandem_cl_context *queue, tandem_site *site,
                                     struct open_zone *outer, struct record *record)
{
    bool admitted = !(outer && outer->dropped) && queue_admit(queue);
    uint32_t depth = outer ? outer->record.launch.depth + 1 : 0;
    if (TANDEM_LIKELY(admitted && tandem_gpu_submit(&record->launch, site, queue->number, depth))) {
        if (outer) {
            record->parent = outer->record.launch.span.id;
            outer->record.children++;
        }
        return SUBMITTED;
    }
    if (admitted)
        queue_cancel(queue);
    if (tandem_is_paused())
        return LEFT_OUT;
    if (!admitted)
        tandem_recorder_problem(tandem_recorder_site(site), too_much, 1);
    if (outer)
        outer->record.flags |= RECORD_INCOMPLETE;
    return DROPPED;
}

/* ---- Events --------------------------------------------------------------------------------- */

/* Takes over a reference to `event`. The first travels in the zone's own record. */
static inline void add_event(struct open_zone *zone, cl_event event)
{
    if (TANDEM_LIKELY(!zone->record.event)) {
        zone->record.event = event;
    } else if (queue_admit(zone->queue)) {
        zone->record.children++;
        queue_push(zone->queue, &(struct record){.event = event,
                                                 .parent = zone->record.launch.span.id,
                                                 .words = RECORD_WORDS(sizeof(struct record)),
                                                 .kind = RECORD_MEMBER});
    } else {
        zone->record.flags |= RECORD_INCOMPLETE;
        tandem_recorder_problem(zone->record.launch.span.site, too_much, 1);
        DRIVER->clReleaseEvent(event);
    }
}

/* Takes back the zone's filled slots. With `all`, an empty one counts as a failed enqueue. */
static inline void take_slots(struct thread *thread, struct open_zone *zone, bool all)
{
    for (uint64_t left = zone->slots; left; left &= left - 1) {
        int slot = __builtin_ctzll(left);
        if (TANDEM_LIKELY(thread->slots[slot]))
            add_event(zone, thread->slots[slot]);
        else if (all)
            zone->record.flags |= RECORD_ENQUEUE_FAILED;
        else
            continue;
        zone->slots &= ~(UINT64_C(1) << slot);
        thread->lent &= ~(UINT64_C(1) << slot);
    }
}

/* An empty slot may be waiting for an enqueue further out, so those go last. */
static __attribute__((noinline)) void free_slots(struct thread *thread)
{
    for (int all = 0; all < 2 && thread->lent == UINT64_MAX; all++)
        for (size_t i = 0; i < thread->count; i++)
            if (queue_is_live(thread->zones[i].queue))
                take_slots(thread, &thread->zones[i], all);
}

/* The zone that a call naming `queue` acts on, or NULL. */
static inline struct open_zone *current(const tandem_cl_context *queue)
{
    if (!queue_is_live(queue))
        return NULL;
    struct open_zone *zone = innermost(queue);
    if (TANDEM_UNLIKELY(!zone) && !tandem_is_paused())
        tandem_recorder_problem(
            0, "a call for an OpenCL zone was made outside any that is being recorded", 1);
    return zone && !zone->dropped ? zone : NULL;
}

cl_event *tandem_cl_v1_event(tandem_cl_context *context)
{
    struct open_zone *zone = current(context);
    if (!zone)
        return NULL;
    struct thread *thread = self;
    if (TANDEM_UNLIKELY(thread->lent == UINT64_MAX)) {
        free_slots(thread);
        if (thread->lent == UINT64_MAX) /* to zones from before a fork */
            return NULL;
    }
    int slot = __builtin_ctzll(~thread->lent);
    thread->lent |= UINT64_C(1) << slot;
    zone->slots |= UINT64_C(1) << slot;
    thread->slots[slot] = NULL;
    return &thread->slots[slot];
}

void tandem_cl_zone_add_event(tandem_cl_context *context, cl_event event)
{
    struct open_zone *zone = current(context);
    if (zone && event && !DRIVER->clRetainEvent(event))
        add_event(zone, event);
    else if (zone)
        zone->record.flags |= RECORD_ENQUEUE_FAILED;
}

void tandem_cl_zone_set_begin(tandem_cl_context *context, uint64_t host_ticks)
{
    struct open_zone *zone = current(context);
    if (zone && host_ticks < zone->record.launch.span.begin_ticks)
        zone->record.launch.span.begin_ticks = host_ticks;
}

/* ---- Attributes ----------------------------------------------------------------------------- */

static void add_attribute(struct open_zone *zone, enum attribute_type type, struct bytes payload)
{
    int saved_errno = errno;
    size_t most = zone->attributes_size + ATTRIBUTE_OVERHEAD + payload.size;
    uint8_t *packed = most <= RECORDER_BLOB_MAX
                          ? realloc(zone->packed, ATTRIBUTES_OFFSET + most + sizeof(uint64_t))
                          : NULL;
    errno = saved_errno;
    if (!packed) {
        tandem_recorder_problem(zone->record.launch.span.site,
                                "text was left out of an OpenCL zone: it has too much", 1);
        return;
    }
    uint8_t *start = packed + ATTRIBUTES_OFFSET;
    zone->packed = packed;
    zone->attributes_size =
        (size_t)(put_attribute(start + zone->attributes_size, type, payload) - start);
}

static void set_text(const tandem_cl_context *context, enum attribute_type type, const char *text,
                     size_t length)
{
    struct open_zone *zone = text ? current(context) : NULL;
    if (zone)
        add_attribute(zone, type, recorder_text(text, length));
}

void tandem_cl_zone_set_name(tandem_cl_context *context, const char *name, size_t length)
{
    set_text(context, ATTRIBUTE_NAME, name, length);
}

void tandem_cl_zone_set_text(tandem_cl_context *context, const char *text, size_t length)
{
    set_text(context, ATTRIBUTE_TEXT, text, length);
}

void tandem_cl_zone_set_callstack(tandem_cl_context *context, int depth)
{
    struct open_zone *zone = current(context);
    uint64_t frames[TANDEM_CALLSTACK_MAX];
    size_t count = zone ? tandem_recorder_callstack(frames, depth, __builtin_return_address(0)) : 0;
    if (count)
        add_attribute(zone, ATTRIBUTE_CALLSTACK, bytes_of(frames, count * sizeof *frames));
}

static __attribute__((noinline)) void push_with_attributes(struct open_zone *zone)
{
    uint64_t size = zone->attributes_size;
    zone->record.words = RECORD_WORDS(ATTRIBUTES_OFFSET + size);
    memcpy(zone->packed, &zone->record, sizeof zone->record);
    memcpy(zone->packed + sizeof zone->record, &size, sizeof size);
    queue_push(zone->queue, (const struct record *)zone->packed);
}

/* ---- Zones ---------------------------------------------------------------------------------- */

static inline void end_zone(struct thread *thread, struct open_zone *zone)
{
    if (TANDEM_LIKELY(!zone->dropped && queue_is_live(zone->queue))) {
        zone->record.launch.submit_end_ticks = tandem_recorder_ticks();
        take_slots(thread, zone, true);
        if (TANDEM_UNLIKELY(zone->packed))
            push_with_attributes(zone);
        else
            queue_push(zone->queue, &zone->record);
    }
    thread->lent &= ~zone->slots;
    if (TANDEM_UNLIKELY(zone->packed))
        free(zone->packed);
    const struct open_zone *top = &thread->zones[--thread->count];
    if (TANDEM_UNLIKELY(zone != top))
        memmove(zone, zone + 1, (size_t)(top - zone) * sizeof *zone);
}

static void end_thread(void *memory)
{
    struct thread *thread = memory;
    while (thread->count) {
        struct open_zone *zone = &thread->zones[thread->count - 1];
        tandem_recorder_problem(zone->record.launch.span.site,
                                "an OpenCL zone was still open when its thread ended", 1);
        end_zone(thread, zone);
    }
    free(thread->zones);
    free(thread);
    self = NULL;
}

static void create_key(void)
{
    pthread_key_create(&thread_key, end_thread);
}

/* Returns the calling thread's state with room for one more zone, or NULL. */
static __attribute__((noinline)) struct thread *make_room(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_key);
    if (!self && (self = calloc(1, sizeof *self)))
        pthread_setspecific(thread_key, self);
    size_t capacity = self ? MAX(2 * self->capacity, FIRST_ZONES) : 0;
    struct open_zone *zones = self ? realloc(self->zones, capacity * sizeof *zones) : NULL;
    errno = saved_errno;
    if (!zones) {
        tandem_recorder_problem(0, "OpenCL work was dropped: out of memory", 1);
        return NULL;
    }
    self->zones = zones;
    self->capacity = capacity;
    return self;
}

void tandem_cl_v1_begin(tandem_cl_zone *zone, tandem_cl_context *context, tandem_site *site)
{
    struct thread *thread = self;
    if (!queue_is_live(context) ||
        (TANDEM_UNLIKELY(!thread || thread->count == thread->capacity) && !(thread = make_room())))
        return;
    struct open_zone *opened = &thread->zones[thread->count];
    struct recorder_span *span = &opened->record.launch.span;
    *opened = (struct open_zone){
        .record = {.words = RECORD_WORDS(sizeof(struct record)), .kind = RECORD_ZONE},
        .queue = context};
    enum submission outcome = submit(context, site, innermost(context), &opened->record);
    if (TANDEM_UNLIKELY(outcome == DROPPED)) {
        opened->dropped = true;
        span->id = tandem_recorder_span_id();
    }
    thread->count += span->id != 0;
    *zone = (tandem_cl_zone){span->id, span->site};
}

void tandem_cl_v1_end(tandem_cl_zone zone)
{
    struct thread *thread = self;
    for (size_t i = thread ? thread->count : 0; i--;)
        if (TANDEM_LIKELY(thread->zones[i].record.launch.span.id == zone.id)) {
            end_zone(thread, &thread->zones[i]);
            return;
        }
    tandem_recorder_problem(zone.site, "an OpenCL zone was ended twice, or on another thread", 1);
}

/* ---- The layer's commands ------------------------------------------------------------------- */

bool tandem_cl_engine_begin(tandem_cl_context *queue, tandem_site *site, struct command *command)
{
    command->record =
        (struct record){.words = RECORD_WORDS(sizeof *command), .kind = RECORD_COMMAND};
    return queue_is_live(queue) &&
           submit(queue, site, innermost(queue), &command->record) == SUBMITTED;
}

void tandem_cl_engine_end(tandem_cl_context *queue, struct command *command, cl_event event,
                          bool shared)
{
    struct record *record = &command->record;
    record->launch.submit_end_ticks = tandem_recorder_ticks();
    record->event = event;
    if (!event)
        record->flags |= RECORD_ENQUEUE_FAILED;
    else if (shared && spans_add(event, record->launch.span.id))
        record->flags |= RECORD_PUBLISHED;
    queue_push(queue, record);
}
