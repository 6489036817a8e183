/* Tracy's calls on threads, fibers and the profiler itself. */
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "annotations/tracy/location.h"
#include "trace/format/checksum.h"

/* Tracy gives the name to the system as well, where debuggers and `top` show it. */
void ___tracy_set_thread_name(const char *name)
{
    if (!name)
        return;
    int saved_errno = errno;
    prctl(PR_SET_NAME, name);
    errno = saved_errno;
    tandem_thread_set_name(name);
}

/* ---- Fibers --------------------------------------------------------------------------------- */

enum {
    BUCKET_BITS = 14
};

/* Tracy has no call that ends a fiber, so these are only ever added. */
static struct named_fiber {
    struct named_fiber *next;
    const char *address;
    tandem_fiber *fiber;
    char name[];
} *_Atomic buckets[1 << BUCKET_BITS];

/* A fiber is on one thread at a time, so no two threads add the same one. */
static tandem_fiber *fiber_named(const char *name)
{
    /* Many names may take turns at one address, and many addresses may hold one name. */
    uint64_t key = (uintptr_t)name + checksum_of(recorder_text(name, TANDEM_STRLEN));
    struct named_fiber *_Atomic *bucket =
        &buckets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    for (const struct named_fiber *known = *bucket; known; known = known->next)
        if (known->address == name && !strcmp(known->name, name))
            return known->fiber;

    int saved_errno = errno;
    size_t size = strlen(name) + 1;
    struct named_fiber *added = malloc(sizeof *added + size);
    errno = saved_errno;
    if (!added) {
        tandem_recorder_problem(0, "a fiber was left out: out of memory", 1);
        return NULL;
    }
    *added = (struct named_fiber){*bucket, name, tandem_fiber_create(name)};
    memcpy(added->name, name, size);
    while (!atomic_compare_exchange_weak(bucket, &added->next, added))
        ;
    return added->fiber;
}

void ___tracy_fiber_enter(const char *name)
{
    if (tandem_is_recording())
        tandem_fiber_enter(name ? fiber_named(name) : NULL);
}

void ___tracy_fiber_leave(void)
{
    tandem_fiber_leave();
}

/* ---- The profiler --------------------------------------------------------------------------- */

static _Atomic enum {
    NOT_STARTED,
    STARTED,
    SHUT_DOWN
} lifetime;

void ___tracy_startup_profiler(void)
{
    lifetime = STARTED;
    tandem_resume();
}

void ___tracy_shutdown_profiler(void)
{
    lifetime = SHUT_DOWN;
    tandem_pause();
}

int32_t ___tracy_profiler_started(void)
{
    return lifetime == STARTED;
}

int32_t ___tracy_connected(void)
{
    return lifetime != SHUT_DOWN && tandem_is_recording();
}

int64_t ___tracy_get_time(void)
{
    return (int64_t)tandem_recorder_ticks();
}

int ___tracy_begin_sampling_profiling(void)
{
    return 0;
}

void ___tracy_end_sampling_profiling(void)
{
}

int ___tracy_begin_sampling_profiler(void) SAME_AS(___tracy_begin_sampling_profiling);
void ___tracy_end_sampling_profiler(void) SAME_AS(___tracy_end_sampling_profiling);
