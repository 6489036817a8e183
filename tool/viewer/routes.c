#include "tool/viewer/routes.h"

#include <poll.h>

/* The page names it, to ask how far it is, and cancels it by hanging up. */
struct job {
    struct job *next;
    int64_t name;
    int socket;
    struct progress progress;
};

static bool has_hung_up(void *context)
{
    const struct job *job = context;
    return poll(&(struct pollfd){.fd = job->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

static void run_job(struct request *request, void (*answer)(struct request *request))
{
    struct jobs *jobs = request->jobs;
    struct job job = {
        .name = request_has(request, "job") ? request_integer(request, "job", 0, PAGE_NS_MAX) : -1,
        .socket = request->socket,
        .progress = {.should_stop = has_hung_up, .context = &job}};
    pthread_mutex_lock(&jobs->lock);
    job.next = jobs->first;
    jobs->first = &job;
    pthread_mutex_unlock(&jobs->lock);

    progress_watch(request->progress = &job.progress);
    answer(request);
    progress_watch(request->progress = NULL);
    if (job.progress.stopped)
        request_refuse(request, text_format("the question was cancelled"));

    pthread_mutex_lock(&jobs->lock);
    struct job **link = &jobs->first;
    while (*link != &job)
        link = &(*link)->next;
    *link = job.next;
    pthread_mutex_unlock(&jobs->lock);
}

static void api_progress(struct request *request)
{
    int64_t name = request_integer(request, "job", 0, PAGE_NS_MAX);
    pthread_mutex_lock(&request->jobs->lock);
    const struct job *job = request->jobs->first;
    while (job && job->name != name)
        job = job->next;
    request_reply(request, job ? json_real(progress_fraction(&job->progress)) : json_null());
    pthread_mutex_unlock(&request->jobs->lock);
}

enum needs {
    NEEDS_NOTHING, /* not even that the trace is open */
    NEEDS_TRACE,
    NEEDS_PIXELS,
    NEEDS_TIME
};

static const struct route {
    const char *name;
    void (*answer)(struct request *request);
    enum needs needs;
} routes[] = {
    {"api/state", api_state, NEEDS_NOTHING},       {"api/progress", api_progress, NEEDS_NOTHING},
    {"api/trace", api_trace, NEEDS_TRACE},         {"api/track", api_track, NEEDS_TRACE},
    {"api/image", api_image, NEEDS_TRACE},         {"api/overview", api_overview, NEEDS_TRACE},
    {"api/launches", api_launches, NEEDS_TRACE},   {"api/pixels", api_pixels, NEEDS_PIXELS},
    {"api/zone", api_zone, NEEDS_PIXELS},          {"api/launcher", api_launcher, NEEDS_PIXELS},
    {"api/stats", api_stats, NEEDS_TIME},          {"api/flame", api_flame, NEEDS_TIME},
    {"api/report", api_report, NEEDS_TIME},        {"api/find", api_find, NEEDS_TIME},
    {"api/neighbour", api_neighbour, NEEDS_TRACE},
};

bool routes_answer(const char *name, struct request *request)
{
    const struct route *route = routes;
    while (strcmp(name, route->name) != 0)
        if (++route == routes + COUNT_OF(routes))
            return false;
    int64_t number =
        request_has(request, "edition") ? request_integer(request, "edition", 0, UINT32_MAX) : 0;
    struct edition *edition = request->edition = source_take(request->source, (uint32_t)number);
    request->trace = edition ? edition->trace : NULL;
    request->events = edition ? edition->events : NULL;
    if (!edition && route->needs != NEEDS_NOTHING) {
        request->outdated = true;
    } else if (route->needs == NEEDS_TIME) {
        run_job(request, route->answer);
    } else if (route->needs == NEEDS_PIXELS) {
        pthread_mutex_lock(&edition->pixels_lock);
        request->pixels = edition->pixels;
        route->answer(request);
        pthread_mutex_unlock(&edition->pixels_lock);
    } else {
        route->answer(request);
    }
    edition_release(edition);
    return true;
}
