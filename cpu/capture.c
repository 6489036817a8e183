#include "cpu/capture.h"

#include <stdlib.h>

#include "cpu/drain.h"
#include "cpu/recorder.h"
#include "cpu/session.h"

#define ZONE_PREFIX "zone:"

bool capture_by_zone;

static struct capture {
    struct os_lock lock; /* taken before the session's */
    uint64_t from_ns, to_ns;
    char range[1024]; /* "" if there is none */
    uint64_t skip, count;

    bool paused_by_call, noted_paused, in_named_range, captures_named_range;
    uint64_t ranges_seen, ranges_open;
    _Atomic uint64_t next_change_ns;
} capture = {.lock = OS_LOCK_INIT};

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = secure_getenv(name);
    return text && *text ? strtoull(text, NULL, 10) : otherwise;
}

static bool ranges_left(void)
{
    return capture.ranges_seen < capture.skip || capture.ranges_seen - capture.skip < capture.count;
}

/* Returns whether it is paused. */
static bool set_flag(void)
{
    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    bool early = now_ns < capture.from_ns, late = now_ns >= capture.to_ns;
    capture.next_change_ns = early ? capture.from_ns : late ? UINT64_MAX : capture.to_ns;
    uint32_t flag = RECORDING_ALL;
    if (capture.paused_by_call || late)
        flag = 0;
    else if (early) /* with no thread to watch the time, each begin has to */
        flag = drain_has_threads() ? 0 : RECORDING_ARMED;
    else if (*capture.range && !capture.ranges_open)
        flag = capture_by_zone && ranges_left() ? RECORDING_ARMED : 0;
    __atomic_store_n(&tandem_v1_recording, flag, __ATOMIC_SEQ_CST);
    if (session.state == SESSION_OVER) /* which may have cleared the flag just before that */
        __atomic_store_n(&tandem_v1_recording, 0, __ATOMIC_RELAXED);
    return flag != RECORDING_ALL;
}

void capture_configure(void)
{
    capture.from_ns = setting("TANDEM_CAPTURE_FROM_NS", 0);
    capture.to_ns = setting("TANDEM_CAPTURE_TO_NS", UINT64_MAX);
    capture.skip = setting("TANDEM_CAPTURE_SKIP", 0);
    capture.count = setting("TANDEM_CAPTURE_COUNT", UINT64_MAX);
    const char *range = secure_getenv("TANDEM_CAPTURE_RANGE");
    if (range)
        memcpy(capture.range, range, strnlen(range, sizeof capture.range - 1));
    capture_by_zone = !strncmp(capture.range, ZONE_PREFIX, strlen(ZONE_PREFIX));
    set_flag();
}

static void refresh_and_unlock(void)
{
    uint64_t before_ticks = tandem_recorder_ticks();
    bool paused = set_flag();
    if (paused != capture.noted_paused) {
        uint64_t fields[] = {[PAUSE_TICKS] = paused ? tandem_recorder_ticks() : before_ticks,
                             [PAUSE_PAUSED] = paused};
        tandem_recorder_note(NOTE_PAUSE, fields, PAUSE_FIELDS, NO_BYTES);
    }
    capture.noted_paused = paused;
    os_unlock(&capture.lock);
}

void capture_refresh(void)
{
    os_lock(&capture.lock);
    refresh_and_unlock();
}

uint64_t capture_poll(uint64_t now_ns)
{
    if (now_ns >= capture.next_change_ns)
        capture_refresh();
    return capture.next_change_ns;
}

bool capture_catch_up(void)
{
    if (drain_has_threads() || capture.next_change_ns == UINT64_MAX)
        return false;
    capture_poll(clock_read_ns(CLOCK_MONOTONIC));
    return __atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED) == RECORDING_ALL;
}

bool capture_is_trigger(struct bytes name)
{
    return capture_by_zone && bytes_equal(name, bytes_of_text(capture.range + strlen(ZONE_PREFIX)));
}

static bool count_range(void)
{
    bool captured = capture.ranges_seen >= capture.skip && ranges_left();
    capture.ranges_seen++;
    capture.ranges_open += captured;
    return captured;
}

bool capture_range_begin(void)
{
    os_lock(&capture.lock);
    bool captured = count_range();
    refresh_and_unlock();
    return captured;
}

void capture_range_end(void)
{
    /* In a forked child that has recorded nothing, there is no trace to note it in yet. */
    if (!session_start())
        return;
    os_lock(&capture.lock);
    capture.ranges_open -= capture.ranges_open > 0;
    refresh_and_unlock();
}

/* Such ranges do not nest: a second begin, like a second end, changes nothing. */
void tandem_recorder_range(const char *kind, bool begins)
{
    if (!session_start() || strcmp(kind, capture.range) != 0)
        return;
    os_lock(&capture.lock);
    if (begins && !capture.in_named_range)
        capture.captures_named_range = count_range();
    else if (!begins && capture.in_named_range)
        capture.ranges_open -= capture.captures_named_range;
    capture.in_named_range = begins;
    refresh_and_unlock();
}

static void set_paused(bool paused)
{
    if (!session_start())
        return;
    os_lock(&capture.lock);
    capture.paused_by_call = paused;
    refresh_and_unlock();
}

void tandem_pause(void)
{
    set_paused(true);
}

void tandem_resume(void)
{
    set_paused(false);
}

bool tandem_is_paused(void)
{
    return !session_start() || !session_wanted();
}

void capture_after_fork(void)
{
    capture.lock = (struct os_lock)OS_LOCK_INIT;
    capture.noted_paused = false;
    /* The child has no drain yet to watch the time. */
    if (capture.next_change_ns != UINT64_MAX && session.state == SESSION_UNSTARTED)
        __atomic_store_n(&tandem_v1_recording, RECORDING_ARMED, __ATOMIC_RELAXED);
}
