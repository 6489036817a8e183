/* A trace of each released format reads the same for ever. Never record format-1.tandem again, and
 * change format-1.txt only for what a reader has newly learnt to see in it. */
#include <inttypes.h>

#include "tests/support/support.h"
#include "tool/analysis/symbols.h"
#include "trace/events.h"
#include "trace/format/checksum.h"

struct dump {
    FILE *out;
    struct symbols *symbols;
    const struct trace_process *process;
};

static void print_attributes(const struct dump *dump, struct bytes attributes, int64_t ns)
{
    struct reader in = reader_of(attributes);
    for (struct attribute attribute; attribute_next(&in, &attribute);) {
        fprintf(dump->out, " [%" PRIu64 ": %zu bytes %08x]", attribute.type, attribute.payload.size,
                (unsigned)checksum_of(attribute.payload));
        stack_frames frames = {0};
        if (attribute.type == ATTRIBUTE_CALLSTACK)
            symbols_resolve(dump->symbols, dump->process, attribute.payload, ns, &frames);
        if (frames.count)
            fprintf(dump->out, " in %s:%u", frames.items->function, frames.items->line);
        free(frames.items);
    }
    fputc('\n', dump->out);
}

static bool print_event(void *context, const struct timed_event *timed)
{
    const struct dump *dump = context;
    fprintf(dump->out, "event %d \"%s\" at %" PRId64, timed->event->type,
            timed->event->site ? trace_site(dump->process, timed->event->site)->name : "",
            timed->ns);
    size_t count = FORMAT_FIELDS_MAX;
    while (count && !timed->event->fields[count - 1])
        count--;
    for (size_t i = 1; i < count; i++)
        fprintf(dump->out, " %" PRIu64, timed->event->fields[i]);
    print_attributes(dump, timed->attributes, timed->ns);
    return true;
}

static void print_process(struct dump *dump, struct trace *trace)
{
    const struct trace_process *process = dump->process;
    fprintf(dump->out, "process %u \"%s\" on %s, rank %d, ending %d, %zu modules\n", process->pid,
            process->command, process->host, process->rank, process->ending,
            process->modules.count);
    for (size_t i = 0; i < process->problems.count; i++)
        fprintf(dump->out, "problem %" PRIu64 " %s\n", process->problems.items[i].count,
                process->problems.items[i].text);
    for (size_t i = 0; i < process->app_info.count; i++)
        fprintf(dump->out, "info %s\n", process->app_info.items[i]);
    for (size_t i = 0; i < process->pauses.count; i++)
        fprintf(dump->out, "pause %" PRId64 " %" PRId64 "\n", process->pauses.items[i].start_ns,
                process->pauses.items[i].end_ns);
    for (size_t i = 0; i < process->plot_styles.count; i++)
        fprintf(dump->out, "style %u %06x\n", process->plot_styles.items[i].unit,
                process->plot_styles.items[i].color);
    trace_merge_events(trace, process, UINT64_MAX, TRACE_WHOLE, print_event, dump);
}

/* A better clock fit may move GPU work, so its raw stamps are pinned, as events, and not this. */
static void print_zone(struct dump *dump, const struct zone *zone)
{
    dump->process = zone->track->process;
    fprintf(dump->out, "zone %u \"%s\" \"%s\" line %u depth %u%s", dump->process->pid,
            zone->track->name, zone->name, zone->site->line, zone->depth,
            zone->unfinished ? " unfinished" : "");
    if (zone->track->kind != TRACK_GPU && !zone->unfinished)
        fprintf(dump->out, " %" PRId64 " %" PRId64 " %" PRId64, zone->start_ns,
                zone->end_ns - zone->start_ns, zone->self_ns);
    print_attributes(dump, zone->attributes, zone->end_ns);
}

static void format_1_reads_the_same(void **)
{
    struct loaded *loaded = load(FORMAT_1_TRACE);
    struct trace *trace = loaded->trace;
    assert_int_equal(trace->notices.count + trace->damaged_chunks, 0);
    struct dump dump = {fopen("read.txt", "w"), symbols_create(trace), NULL};
    if (!dump.out)
        abort();
    for (size_t i = 0; i < trace->processes.count; i++) {
        dump.process = trace->processes.items[i];
        print_process(&dump, trace);
    }
    for (size_t i = 0; i < loaded->zones.count; i++)
        print_zone(&dump, &loaded->zones.items[i]);
    for (size_t i = 0; i < trace->usage.count; i++) {
        const struct trace_usage *usage = &trace->usage.items[i];
        fprintf(dump.out, "usage %u %s, %zu samples, ran %" PRId64 "\n", usage->tid, usage->name,
                usage->samples.count, usage->samples.items[usage->samples.count - 1].running_ns);
    }
    fclose(dump.out);
    symbols_destroy(dump.symbols);
    run_ok("diff '" FORMAT_1_TEXT "' read.txt >&2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(format_1_reads_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
