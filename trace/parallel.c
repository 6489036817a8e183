#include "trace/parallel.h"

#include <pthread.h>

struct run {
    const struct parallel *parallel;
    _Atomic size_t next_job;
    _Atomic bool stopped;
    pthread_mutex_t mutex;
    pthread_cond_t finished;
    size_t next_to_finish;
};

struct worker {
    struct run *run;
    unsigned number;
    pthread_t thread;
};

static void finish_in_turn(const struct worker *worker, size_t job)
{
    struct run *run = worker->run;
    pthread_mutex_lock(&run->mutex);
    while (run->next_to_finish != job)
        pthread_cond_wait(&run->finished, &run->mutex);
    if (!run->stopped && !run->parallel->finish(run->parallel->context, worker->number, job))
        run->stopped = true;
    run->next_to_finish++;
    pthread_cond_broadcast(&run->finished);
    pthread_mutex_unlock(&run->mutex);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct run *run = worker->run;
    const struct parallel *parallel = run->parallel;
    for (size_t job; !run->stopped && (job = run->next_job++) < parallel->jobs;) {
        if (!parallel->work(parallel->context, worker->number, job))
            run->stopped = true;
        if (parallel->finish)
            finish_in_turn(worker, job);
    }
    return NULL;
}

bool parallel_run(const struct parallel *parallel)
{
    struct run run = {.parallel = parallel,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .finished = PTHREAD_COND_INITIALIZER};
    size_t wanted = MAX(MIN(parallel->workers, parallel->jobs), 1);
    struct worker *workers = allocate(wanted, sizeof *workers);
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.run = &run, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
            break;
    }
    workers[0].run = &run;
    work(&workers[0]);
    while (--started)
        pthread_join(workers[started].thread, NULL);
    free(workers);
    return !run.stopped;
}
