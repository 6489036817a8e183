/* Many files, and hosts whose clocks are made up, so that the truth is known. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "tests/support/support.h"
#include "trace/format/writer.h"

#define SECOND 1e9
#define RUN_NS (600 * SECOND)

struct made_host {
    const char *name;
    double uptime_ns, fast_ppm, wall_ahead_ns;
    enum counter_kind counter;
    unsigned exchanges; /* with the hub, whose clock is the true one */
};

static uint64_t raw_ns(const struct made_host *host, double true_ns)
{
    return (uint64_t)llround(host->uptime_ns + true_ns * (1 + host->fast_ppm * 1e-6));
}

static uint64_t ticks(const struct made_host *host, double true_ns)
{
    return raw_ns(host, true_ns) * (host->counter == COUNTER_CYCLES ? 3 : 1);
}

static const struct made_host hub = {"hub", 50 * SECOND, 0, 0, COUNTER_CYCLES, 0};

static void write_host(const struct made_host *host)
{
    struct writer writer = {.fd = open(host->name, O_WRONLY | O_CREAT, 0600),
                            .instance = raw_ns(host, 0)};
    struct block block = {0};
    char texts[64];
    int length = snprintf(texts, sizeof texts, "%s%c%s", host->name, 0, host->name);
    uint64_t process[PROCESS_FIELDS] = {
        [PROCESS_COUNTER] = host->counter,
        [PROCESS_START_TICKS] = ticks(host, 0),
        [PROCESS_WALL_MINUS_RAW_NS] = (uint64_t)(1e15 + host->wall_ahead_ns - host->uptime_ns)};
    note_append(&block.head, NOTE_PROCESS, process, PROCESS_FIELDS,
                bytes_of(texts, (size_t)length));
    for (unsigned i = 0; i < 2; i++) {
        uint64_t reading[] = {ticks(host, i * RUN_NS), 0, raw_ns(host, i * RUN_NS)};
        note_append(&block.head, NOTE_CLOCK, reading, CLOCK_FIELDS, bytes_of(NULL, 0));
        /* A round trip of 10 us, with the way out much the shorter. */
        double at_ns = i ? RUN_NS - SECOND : SECOND;
        uint64_t exchange[] = {raw_ns(host, at_ns - 1000), 10000, raw_ns(&hub, at_ns)};
        if (i < host->exchanges)
            note_append(&block.head, NOTE_EXCHANGE, exchange, EXCHANGE_FIELDS,
                        bytes_of_text(hub.name));
    }
    note_append(&block.head, NOTE_END, (uint64_t[]){ticks(host, RUN_NS)}, 1, bytes_of(NULL, 0));
    assert_int_equal(writer_add_block(&writer, &block), 0);
    close(writer.fd);
    writer_free(&writer);
    block_free(&block);
}

static const struct made_host hosts[] = {
    {"fast", 9e5 * SECOND, 80, 2 * SECOND, COUNTER_CYCLES, 2},
    {"slow", 7 * SECOND, -45, -3 * SECOND, COUNTER_RAW_NS, 2},
    {"crashed", 400 * SECOND, 30, SECOND, COUNTER_CYCLES, 1},
    {"stranger", 800 * SECOND, 0, 0.25 * SECOND, COUNTER_CYCLES, 0}};

/* The worst error, over the run, of the trace's host at `index`. */
static double worst_error_ns(const struct trace *trace, size_t index, const struct made_host *host,
                             const struct made_host *first)
{
    double worst = 0;
    for (int i = 0; i <= 4; i++) {
        int64_t ns = trace_time_ns(trace->hosts.items[index].first, ticks(host, i * RUN_NS / 4));
        worst = fmax(worst, fabs((double)(ns - (int64_t)raw_ns(first, i * RUN_NS / 4))));
    }
    return worst;
}

static void drift_is_taken_out_within_the_bound(void **)
{
    write_host(&hub);
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        write_host(&hosts[i]);
    run_ok("cat hub fast slow crashed stranger >all; cat fast slow >spokes; cat slow hub >turned");
    const struct trace *trace = load("all")->trace;
    for (size_t i = 0; i < 3; i++) {
        const struct trace_host *host = &trace->hosts.items[i + 1];
        double worst_ns = worst_error_ns(trace, i + 1, &hosts[i], &hub);
        assert_int_equal(host->reference, 0);
        assert_true(worst_ns <= (double)host->error_ns);
        assert_true(fabs((double)host->wall_ahead_ns - hosts[i].wall_ahead_ns) < 1e5);
        if (hosts[i].exchanges == 2)
            assert_true(worst_ns < 10100 && host->error_ns < 1000000 &&
                        fabs(host->drift_ppm - hosts[i].fast_ppm) < 0.1);
    }
    assert_int_equal(trace->hosts.items[4].reference, 4);
    assert_true(fabs(worst_error_ns(trace, 4, &hosts[3], &hub) - hosts[3].wall_ahead_ns) < 10);
    assert_contains(
        run_ok("tandem info all --format json").out,
        "\"aligned_by\": \"wall clock\",\n      \"reference\": 0,\n      \"error_ns\": null");

    assert_true(worst_error_ns(load("spokes")->trace, 1, &hosts[1], &hosts[0]) < 20200);
    assert_true(worst_error_ns(load("turned")->trace, 1, &hub, &hosts[1]) < 10100);
}

static void each_launcher_gives_the_rank(void **)
{
    static const char *const settings[] = {"OMPI_COMM_WORLD_RANK=5 SLURM_PROCID=1", "PMI_RANK=5",
                                           "PMIX_RANK=5", "SLURM_PROCID=5"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        run_ok("%s tandem record --force -o run.%%r.tandem export-program launches 1", settings[i]);
        assert_contains(load("run.5.tandem")->trace->processes.items[0]->label, "rank 5 on ");
    }
}

static void more_files_than_may_be_open(void **)
{
    run_ok("for rank in $(seq 48); do RANK=$rank TANDEM_OUTPUT=$rank.tandem "
           "export-program launches 10 || exit; done");
    static const char *const commands[] = {"stats --format csv", "info", "report",
                                           "export --format chrome"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct outcome limited = run_ok("ulimit -n 32; tandem %s *.tandem", commands[i]);
        assert_string_equal(limited.out, run_ok("tandem %s *.tandem", commands[i]).out);
        assert_null(strstr(limited.err, "damaged"));
    }
    assert_contains(run_ok("ulimit -n 32; tandem stats --format csv *.tandem").out,
                    "gpu,work,480,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(drift_is_taken_out_within_the_bound),
                                       SCRATCH_TEST(each_launcher_gives_the_rank),
                                       SCRATCH_TEST(more_files_than_may_be_open)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
