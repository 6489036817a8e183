/* Fibers. Each has a stream of its own, and entering one points the thread's cursor at that. So a
 * zone on a fiber costs what any zone does, and nests rightly wherever the fiber runs. */
#include <errno.h>
#include <stdlib.h>

#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/thread.h"
#include "cpu/zone.h"

struct tandem_fiber {
    struct stream stream; /* first, so that a running fiber can be found from its stream */
    uint32_t epoch;       /* of the stream, which is opened at the first entry */
    uint32_t suspension;  /* the tag of the zone that is open while it is suspended, or 0 */
    bool owes_event;      /* its last switch was recorded, so a pause does not hide the next */
    char name[];
};

tandem_fiber *tandem_fiber_create(const char *name)
{
    if (!session_start())
        return NULL;
    struct bytes text = recorder_text(name, TANDEM_STRLEN);
    int saved_errno = errno;
    tandem_fiber *fiber = calloc(1, sizeof *fiber + text.size + 1);
    errno = saved_errno;
    if (fiber)
        put_bytes((uint8_t *)fiber->name, text);
    else
        session_count_lost();
    return fiber;
}

static bool is_open(const tandem_fiber *fiber)
{
    return fiber->stream.slot && fiber->epoch == session.epoch;
}

static void note_switch(tandem_fiber *fiber, uint32_t host)
{
    bool wanted = session_wanted();
    uint64_t fields[] = {[FIBER_TICKS] = tandem_recorder_ticks(), [FIBER_HOST] = host};
    struct record record = {RECORD_EVENT, EVENT_FIBER, 0, FIBER_FIELDS, fields, NO_BYTES};
    if ((wanted || fiber->owes_event) &&
        !stream_add(&fiber->stream, &record, thread_need(&fiber->stream, ROLE_DETAIL)))
        stream_count_drop(&fiber->stream, false);
    fiber->owes_event = wanted;
}

static void suspend(tandem_fiber *fiber)
{
    static tandem_site site = {.name = SUSPENDED_ZONE_NAME, .color = 0x9aa0a6};
    if (session_wanted())
        fiber->suspension = zone_begin_in(&fiber->stream, &site, NO_BYTES);
    note_switch(fiber, 0);
}

static void end_suspension(tandem_fiber *fiber)
{
    if (fiber->suspension)
        zone_end_in(&fiber->stream, fiber->suspension + 1);
    fiber->suspension = 0;
}

/* Makes `next`, or with NULL the thread itself, the owner of the thread's records. */
static void switch_to(tandem_fiber *next)
{
    struct stream *running = session_start() ? thread_acquire(ROLE_DETAIL) : NULL;
    if (!running)
        return;
    struct stream *own = thread_own_stream(running);
    if (!own || running == (next ? &next->stream : own)) {
        thread_release(running);
        return;
    }
    if (running != own)
        suspend((tandem_fiber *)running);
    if (next && !is_open(next)) {
        next->stream.slot = NULL;
        next->suspension = 0;
        next->epoch = session.epoch;
        thread_open_fiber(&next->stream, bytes_of_text(next->name));
    }
    if (next && is_open(next)) {
        counter_barrier(); /* another thread may have just left it */
        note_switch(next, own->id);
        end_suspension(next);
        own = &next->stream;
    }
    thread_switch(own);
}

void tandem_fiber_enter(tandem_fiber *fiber)
{
    switch_to(fiber);
}

void tandem_fiber_leave(void)
{
    switch_to(NULL);
}

void tandem_fiber_destroy(tandem_fiber *fiber)
{
    session_check_stray();
    if (fiber && is_open(fiber)) {
        if (thread_leave_fiber(&fiber->stream))
            note_switch(fiber, 0);
        end_suspension(fiber);
        /* Release: the drain then takes the stream to be complete. */
        atomic_store_explicit(&fiber->stream.slot->closed, true, memory_order_release);
    }
    free(fiber);
}
