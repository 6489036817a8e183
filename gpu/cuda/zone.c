#include "gpu/cuda/zone.h"

#include <stdlib.h>

/* Bounds the memory of a program whose GPU has stopped, or that never ends its zones. */
enum {
    ZONES_MAX = 1 << 18
};

static size_t zone_count;

cuda_zone *zone_of_thread(cuda_zone *open, uint32_t thread)
{
    while (open && open->launch.span.stream != thread)
        open = open->older;
    return open;
}

cuda_zone *zone_open(cuda_zone **open, tandem_site *site, uint32_t track)
{
    cuda_zone *zone = zone_count < ZONES_MAX ? malloc(sizeof *zone) : NULL;
    if (!zone) {
        tandem_recorder_problem(tandem_recorder_site(site),
                                "a GPU zone was dropped: too many are waiting for their times", 1);
        return NULL;
    }
    cuda_zone *outer = zone_of_thread(*open, tandem_recorder_stream());
    *zone = (cuda_zone){.outer = outer, .open = open, .older = *open, .holds = 1};
    if (!tandem_gpu_submit(&zone->launch, site, track, outer ? outer->launch.depth + 1 : 0)) {
        free(zone);
        return NULL;
    }
    if (outer)
        outer->holds++;
    zone_count++;
    return *open = zone;
}

void zone_close(cuda_zone *zone)
{
    cuda_zone **link = zone->open;
    while (*link != zone)
        link = &(*link)->older;
    *link = zone->older;
    zone->launch.submit_end_ticks = tandem_recorder_ticks();
}

void zone_include(cuda_zone *zone, const struct gpu_result *work)
{
    gpu_cover_add(&zone->inside, work->start, work->end, 64);
    zone->result.seen_ticks = MAX(zone->result.seen_ticks, work->seen_ticks);
}

void zone_release(cuda_zone *zone)
{
    while (zone && !--zone->holds) {
        struct gpu_result *result = &zone->result;
        if (!result->start && !result->failure) {
            result->start = zone->inside.start;
            result->end = zone->inside.end;
        }
        if (!result->start && !result->failure)
            result->failure = "a CUDA zone was not timed: no timed work ran on its stream in it";
        if (result->failure) {
            result->start = result->end = 0;
            result->seen_ticks = tandem_gpu_host_ticks();
        }
        result->child = zone->inside.covered;
        tandem_gpu_complete(&zone->launch, result);

        cuda_zone *outer = zone->outer;
        if (outer)
            zone_include(outer, result);
        free(zone);
        zone_count--;
        zone = outer;
    }
}
