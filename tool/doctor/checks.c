#include "tool/doctor/checks.h"

#include "tool/analysis/symbols.h"
#include "tool/text.h"
#include "trace/format/host.h"

/* Beyond this, zones of different threads could be seen in the wrong order. */
#define CLOCK_ERROR_MAX_NS 5000

#define SAY(diagnosis, ...) (*ARRAY_ADD((diagnosis)->details) = text_format(__VA_ARGS__))

/* The least of `measure` over a track's zones of one name, or INT64_MAX. */
static int64_t least(struct trace *trace, const struct trace_track *track, const char *name,
                     int64_t (*measure)(const struct trace_batch *, const struct trace_zone *,
                                        void *),
                     void *context)
{
    int64_t best = INT64_MAX;
    struct trace_cursor *cursor = trace_cursor_create(trace);
    for (size_t piece = 0; piece < trace_piece_count(track); piece++) {
        struct trace_batch batch = trace_read_piece(cursor, track, piece);
        for (size_t i = 0; i < batch.count; i++)
            if (bytes_equal(trace_zone_name(&batch, &batch.zones[i]), bytes_of_text(name))) {
                int64_t value = measure(&batch, &batch.zones[i], context);
                best = MIN(best, value);
            }
    }
    trace_cursor_destroy(cursor);
    return best;
}

static int64_t duration(const struct trace_batch *, const struct trace_zone *zone, void *)
{
    return zone->end_ns - zone->start_ns;
}

static enum health judge_zones(struct trace *trace, struct diagnosis *out)
{
    if (!trace->tracks.count || !trace->tracks.items[0]->zones)
        return HEALTH_BROKEN;
    int64_t batch_ns = least(trace, trace->tracks.items[0], PROBE_BATCH, duration, NULL);
    SAY(out, "a zone costs %s", text_duration(batch_ns / PROBE_BATCH_ZONES).text);
    return HEALTH_OK;
}

/* The reading was taken inside the zone, so the zone's times are off by no more than this. */
static int64_t error_bound(const struct trace_batch *batch, const struct trace_zone *zone,
                           void *namespace_offset_ns)
{
    struct reader value =
        reader_of(trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_VALUE));
    int64_t ns = (int64_t)get_varint(&value) - *(int64_t *)namespace_offset_ns;
    return MAX(llabs(ns - zone->start_ns), llabs(zone->end_ns - ns));
}

static enum health judge_clock(struct trace *trace, struct diagnosis *out)
{
    if (!trace->tracks.count)
        return HEALTH_BROKEN;
    int64_t worst_ns = 0, offset_ns = host_namespace_offset_ns();
    for (size_t i = 0; i < trace->tracks.count; i++) {
        int64_t ns = least(trace, trace->tracks.items[i], PROBE_READING, error_bound, &offset_ns);
        worst_ns = MAX(worst_ns, ns);
    }
    bool cycles = trace->processes.items[0]->counts_cycles;
    SAY(out, "%s, within %s of CLOCK_MONOTONIC_RAW on %zu processor%s",
        cycles ? "the cycle counter" : "clock_gettime()", text_duration(worst_ns).text,
        trace->tracks.count, trace->tracks.count == 1 ? "" : "s");
    if (cycles && worst_ns > CLOCK_ERROR_MAX_NS) {
        out->fix = "the processors' counters disagree; set TANDEM_CLOCK=os";
        return HEALTH_BROKEN;
    }
    if (!cycles)
        out->fix = getenv("TANDEM_CLOCK")
                       ? "the cycle counter is cheaper; unset TANDEM_CLOCK"
                       : "the cycle counter is cheaper, but the kernel does not use it; if "
                         "/sys/devices/system/clocksource/clocksource0/available_clocksource "
                         "lists tsc, boot with clocksource=tsc";
    return cycles ? HEALTH_OK : HEALTH_LIMITED;
}

static int64_t stack_health(const struct trace_batch *batch, const struct trace_zone *zone,
                            void *symbols)
{
    stack_frames frames = {0};
    symbols_resolve(symbols, batch->track->process,
                    trace_attribute(batch->strings[zone->attributes], ATTRIBUTE_CALLSTACK),
                    zone->end_ns, &frames);
    bool named = frames.count && !strcmp(frames.items[0].function, "probe_stacks");
    free(frames.items);
    return named ? HEALTH_OK : frames.count ? HEALTH_BROKEN : HEALTH_ABSENT;
}

static enum health judge_stacks(struct trace *trace, struct diagnosis *out)
{
    if (!trace->tracks.count)
        return HEALTH_BROKEN;
    struct symbols *symbols = symbols_create(trace);
    int64_t health = least(trace, trace->tracks.items[0], PROBE_STACK, stack_health, symbols);
    symbols_destroy(symbols);
    if (health == HEALTH_OK)
        SAY(out, "call stacks are taken, and their functions named");
    else if (health == HEALTH_BROKEN)
        SAY(out, "call stacks are taken, but their functions are not named");
    return (enum health)MIN(health, HEALTH_BROKEN);
}

static enum health judge_threads(struct trace *trace, struct diagnosis *out)
{
    for (size_t i = 0; i < trace->usage.count; i++) {
        const struct trace_usage *usage = &trace->usage.items[i];
        if (usage->samples.count && usage->samples.items[usage->samples.count - 1].running_ns) {
            SAY(out, "each thread's CPU time is read from /proc");
            return HEALTH_OK;
        }
    }
    return HEALTH_ABSENT;
}

static enum health judge_gpus(struct trace *trace, struct diagnosis *out)
{
    enum health health = HEALTH_OK;
    size_t timed = 0;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        if (track->kind != TRACK_GPU)
            continue;
        timed += track->zones;
        if (track->zones)
            SAY(out, "%s: placed within %s, by %s", track->device,
                text_duration(track->error_mean_ns).text, track->method);
        if (track->zones < PROBE_COMMANDS) {
            SAY(out, "%s: only %s of %d commands were timed", track->device,
                text_count(track->zones).text, PROBE_COMMANDS);
            health = HEALTH_BROKEN;
        }
    }
    if (!timed && health == HEALTH_OK)
        SAY(out, "the driver works, but none of its work was recorded");
    return timed ? health : HEALTH_BROKEN;
}

static enum health judge_collector(struct trace *, struct diagnosis *out)
{
    SAY(out, "the collector loads");
    return HEALTH_OK;
}

static const struct check {
    const char *subject;
    enum health (*judge)(struct trace *, struct diagnosis *);
    const char *if_absent, *if_broken;
    const char *needs; /* what the build needs; NULL if it had it */
} checks[] = {
    {"zones", judge_zones, NULL,
     "see that /dev/shm, or else TANDEM_SPOOL_DIR, is a local folder with 20 MB free", NULL},
    {"clock", judge_clock, NULL, NULL, NULL},
    {"stacks", judge_stacks, "install libunwind.so.8 (Debian: libunwind8)", NULL, NULL},
    {"threads", judge_threads, "mount /proc, under a kernel built with CONFIG_SCHED_INFO", NULL,
     NULL},
    {"CUDA", judge_gpus, "install NVIDIA's driver; in a container, pass the GPU through",
     "install CUPTI 12 or 13, or name it in TANDEM_CUPTI, and run no other profiler",
     ATTACH_CUDA ? NULL : "the CUDA toolkit 12 or later"},
    {"OpenCL", judge_gpus,
     "install a loader and your GPU's driver (Debian: ocl-icd-libopencl1; pocl-opencl-icd runs "
     "on the CPU)",
     "use a loader that runs layers: ocl-icd 2.3 or later, or Khronos's",
     ATTACH_OPENCL ? NULL : "the OpenCL headers (Debian: ocl-icd-opencl-dev)"},
    {"Vulkan", judge_gpus,
     "install the loader and your GPU's driver (Debian: libvulkan1, mesa-vulkan-drivers)",
     "VK_LOADER_DEBUG=layer shows what the loader does with Tandem's layer",
     ATTACH_VULKAN ? NULL : "the Vulkan headers (Debian: libvulkan-dev)"},
    {"NVTX", judge_collector, NULL, "unset NVTX_INJECTION64_PATH, or install Tandem again",
     ATTACH_NVTX ? NULL : "NVTX's headers from the CUDA toolkit 13 or later"},
    {"ITT", judge_collector, NULL, "unset INTEL_LIBITTNOTIFY64, or install Tandem again", NULL},
    {"MPI", judge_collector, NULL, "install Tandem again", NULL},
};

size_t checks_count(void)
{
    return COUNT_OF(checks);
}

const char *checks_subject(size_t index)
{
    return checks[index].subject;
}

struct diagnosis checks_run(size_t index, const char *probe)
{
    const struct check *check = &checks[index];
    struct diagnosis out = {.subject = check->subject, .health = HEALTH_ABSENT};
    if (check->needs) {
        SAY(&out, "this build was made without %s", check->needs);
        out.fix = "install that and build Tandem again, or use its tarball";
        return out;
    }
    struct trial trial = trial_run(probe, check->subject);
    if (trial.result != PROBE_ABSENT)
        out.health = trial.result == PROBE_DONE ? check->judge(trial.trace, &out) : HEALTH_BROKEN;
    if (out.health >= HEALTH_ABSENT) {
        for (size_t i = 0; i < trial.said.count; i++)
            SAY(&out, "%s", trial.said.items[i]);
        for (size_t p = 0; trial.trace && p < trial.trace->processes.count; p++)
            for (size_t i = 0; i < trial.trace->processes.items[p]->problems.count; i++)
                SAY(&out, "%s", trial.trace->processes.items[p]->problems.items[i].text);
        if (!out.details.count)
            SAY(&out, trial.result == PROBE_ABSENT ? "there is no device" : "nothing was recorded");
        if (!out.fix && trial.trace)
            out.fix = out.health == HEALTH_ABSENT ? check->if_absent : check->if_broken;
    }
    trial_end(&trial);
    return out;
}
