/* Which command an event stands for. An entry lives only while its record holds the event, so a
 * handle that the driver reuses is never taken for an earlier command. */
#include <errno.h>

#include "gpu/opencl/queue.h"

static struct spans {
    pthread_mutex_t mutex;
    struct table by_event;
} spans = {.mutex = PTHREAD_MUTEX_INITIALIZER};

bool spans_add(cl_event event, uint64_t id)
{
    int saved_errno = errno;
    pthread_mutex_lock(&spans.mutex);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table's values are pointers */
    bool added = table_put(&spans.by_event, (uintptr_t)event, (void *)(uintptr_t)id);
    pthread_mutex_unlock(&spans.mutex);
    errno = saved_errno;
    return added;
}

void spans_remove(cl_event event)
{
    pthread_mutex_lock(&spans.mutex);
    table_remove(&spans.by_event, (uintptr_t)event);
    pthread_mutex_unlock(&spans.mutex);
}

uint64_t tandem_cl_engine_span(cl_event event)
{
    pthread_mutex_lock(&spans.mutex);
    uint64_t id = (uintptr_t)table_get(&spans.by_event, (uintptr_t)event);
    pthread_mutex_unlock(&spans.mutex);
    return id;
}

void spans_after_fork(void)
{
    spans = (struct spans){.mutex = PTHREAD_MUTEX_INITIALIZER};
}
