#include "cpu/background.h"

#include <errno.h>

#include "cpu/os.h"
#include "cpu/recorder.h"

#define START_WAIT_NS (200 * NS_PER_MS)

struct start {
    char name[16];
    void (*prepare)(void *);
    void *(*run)(void *);
    void *argument;
};

static _Atomic unsigned running;
static _Atomic uint32_t starts;

static void *run_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    heap_resize(argument, sizeof start, 0);
    os_thread_set_name(start.name);
    if (start.prepare)
        start.prepare(start.argument);
    running++;
    os_signal(&starts);
    void *result = start.run(start.argument);
    running--;
    return result;
}

int background_start(pthread_t *thread, const char *name, void (*prepare)(void *),
                     void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int saved_errno = errno, error = ENOMEM;
    struct start *start = heap_resize(NULL, 0, sizeof *start);
    if (start) {
        *start = (struct start){.prepare = prepare, .run = run, .argument = argument};
        memcpy(start->name, name, strnlen(name, sizeof start->name - 1));
        uint32_t before_start = starts;
        error = pthread_create(thread, NULL, run_thread, start);
        /* Under AddressSanitizer a thread allocates as it starts, and a program that forked just
         * then would leave its child a locked allocator. */
        if (error)
            heap_resize(start, sizeof *start, 0);
        else
            os_wait(&starts, before_start, START_WAIT_NS);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
    return error;
}

int tandem_recorder_start_thread(pthread_t *thread, const char *name, void *(*run)(void *),
                                 void *argument)
{
    return background_start(thread, name, NULL, run, argument);
}

bool background_is_all_that_runs(void)
{
    return os_only_threads_left(running);
}

void background_after_fork(void)
{
    running = 0;
}
