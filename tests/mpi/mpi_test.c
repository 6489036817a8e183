/* Real MPI jobs, confined to loopback. */
#include <jansson.h>

#include "tests/support/support.h"

#define RECORD "tandem record -o run.%%r.tandem"

static const struct loaded *load_ranks(void)
{
    run_ok("cat run.*.tandem >all");
    return load("all");
}

static void check_calls(const struct loaded *loaded, size_t ranks)
{
    static const char *const once[] = {"MPI_Init", "MPI_Send", "MPI_Finalize"};
    static const char *const each_step[] = {"MPI_Allreduce", "MPI_Sendrecv", "MPI_Wait"};
    for (size_t i = 0; i < COUNT_OF(once); i++) {
        assert_int_equal(count_zones(loaded, TRACK_THREAD, once[i]), ranks);
        assert_int_equal(count_zones(loaded, TRACK_THREAD, each_step[i]), 5 * ranks);
    }
    assert_int_equal(count_zones(loaded, TRACK_THREAD, NULL), 23 * ranks);
    assert_int_equal(count_problems(loaded, ""), 0);
}

/* No rank leaves an MPI_Allreduce before the last has entered it. Gives by how much one seems to.
 */
static int64_t breach_of_causality_ns(const struct loaded *loaded)
{
    int64_t last_start[5] = {0}, first_end[5] = {0}, breach_ns = INT64_MIN;
    size_t seen = 0;
    for (size_t i = 0; i < loaded->zones.count; i++) {
        const struct zone *zone = &loaded->zones.items[i];
        if (strcmp(zone->name, "MPI_Allreduce") != 0)
            continue;
        size_t step = seen++ % 5;
        last_start[step] = seen > 5 ? MAX(last_start[step], zone->start_ns) : zone->start_ns;
        first_end[step] = seen > 5 ? MIN(first_end[step], zone->end_ns) : zone->end_ns;
    }
    for (size_t step = 0; step < 5; step++)
        breach_ns = MAX(breach_ns, last_start[step] - first_end[step]);
    return breach_ns;
}

static void ranks_on_one_host_share_a_clock(void **)
{
    run_ok("confined mpirun -n 3 as-host 3 " RECORD " --mpi -- mpi-program");
    const struct loaded *loaded = load_ranks();
    check_calls(loaded, 3);
    assert_int_equal(loaded->trace->hosts.count, 1);
    assert_true(breach_of_causality_ns(loaded) < 200);
    assert_contains(run_ok("tandem info run.*.tandem").out, ", rank 2 on node0: mpi-program");
    json_t *report = json_loads(run_ok("tandem report run.*.tandem --format json").out, 0, NULL);
    int straggler = -1;
    json_unpack(report, "{s{si}}", "imbalance", "straggler", &straggler);
    json_decref(report);
    assert_int_equal(straggler, 1);
}

static void exchanges_mend_wrong_wall_clocks(void **)
{
    run_ok("confined mpirun -n 4 as-host 2 " RECORD " --mpi -- mpi-program");
    const struct loaded *loaded = load_ranks();
    check_calls(loaded, 4);
    assert_int_equal(loaded->trace->hosts.count, 2);
    const struct trace_host *host = &loaded->trace->hosts.items[1];
    assert_int_equal(host->reference, 0);
    assert_in_range(host->error_ns, 1, 50000000);
    assert_true(breach_of_causality_ns(loaded) <= host->error_ns);
    assert_in_range(host->wall_ahead_ns, 2900000000, 3100000000);
    /* Neither of these files is of a rank that took part in the round trips. */
    assert_contains(run_ok("tandem info run.3.tandem run.1.tandem").out,
                    "Times are on the clock of node1\n  node0: clock error at most ");
}

static void some_ranks_may_be_recorded_without_exchanges(void **)
{
    run_ok("confined mpirun -n 2 as-host 1 " RECORD " --mpi=no-sync -- mpi-program : "
           "-n 1 mpi-program");
    const struct loaded *loaded = load_ranks();
    check_calls(loaded, 2);
    assert_in_range(breach_of_causality_ns(loaded), 2500000000, 3100000000);
    assert_contains(run_ok("tandem info all").out, "node1: placed by its wall clock");
}

static void mpi_may_be_loaded_privately(void **)
{
    run_ok("confined mpirun -n 2 " RECORD " --mpi mpi-loader " TEST_PROGRAMS "/libmpi-plugin.so");
    check_calls(load_ranks(), 2);
}

static void fortran_calls_are_recorded(void **)
{
    if (run("command -v mpi-fortran").status)
        skip();
    run_ok("confined mpirun -n 2 as-host 1 " RECORD " --mpi sh -c 'ls; mpi-fortran; true'");
    const struct loaded *loaded = load_ranks();
    assert_int_equal(loaded->trace->processes.count, 2); /* and not the shell or ls */
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(zone_tree(loaded, loaded->trace->tracks.items[i]),
                            "MPI_Init MPI_Allreduce MPI_Sendrecv MPI_Barrier MPI_Finalize");
    assert_int_equal(loaded->trace->hosts.items[1].reference, 0);
}

static bool can_run(void)
{
    void *state = NULL;
    scratch_enter(&state);
    int status = run("command -v mpi-program && command -v mpirun && "
                     "confined unshare --time --mount --uts --fork true")
                     .status;
    scratch_leave(&state);
    return !status;
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(ranks_on_one_host_share_a_clock),
                                       SCRATCH_TEST(exchanges_mend_wrong_wall_clocks),
                                       SCRATCH_TEST(some_ranks_may_be_recorded_without_exchanges),
                                       SCRATCH_TEST(mpi_may_be_loaded_privately),
                                       SCRATCH_TEST(fortran_calls_are_recorded)};
    if (!can_run()) {
        puts("skipped: needs MPI, and user, network and time namespaces");
        return 77;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
