#include "trace/progress.h"

static thread_local struct progress *watcher;

void progress_watch(struct progress *progress)
{
    watcher = progress;
}

struct progress *progress_begin(uint64_t total)
{
    if (watcher) {
        watcher->done = 0;
        watcher->total = total;
    }
    return watcher;
}

bool progress_advance(struct progress *progress, uint64_t amount)
{
    if (!progress)
        return true;
    progress->done += amount;
    if (progress->should_stop && progress->should_stop(progress->context))
        progress->stopped = true;
    return !progress->stopped;
}

double progress_fraction(const struct progress *progress)
{
    uint64_t done = progress->done, total = progress->total;
    return done < total ? (double)done / (double)total : total != 0;
}
