/* LLVM's OpenMP runtime, which reports through ITT by itself. */
#include "tests/annotations/describe.h"
#include "tool/analysis/replay.h"

static void regions_are_frames_and_criticals_are_locks(void **)
{
    run_ok("cp " SOURCES "/openmp_program.c . && " CLANG
           " -g -fopenmp openmp_program.c -o program");
    struct loaded *loaded = record("./program");
    const struct trace_process *process = loaded->trace->processes.items[0];
    assert_int_equal(count_problems(loaded, ""), 0);

    uint64_t regions = 0, holds = 0;
    frame_series_list series = frames_replay(loaded->trace, process, NULL, NULL);
    for (size_t i = 0; i < series.count; i++) {
        assert_int_equal(series.items[i].unmatched, 0);
        regions += strstr(series.items[i].name, "main$omp$parallel:2@") ? series.items[i].count : 0;
    }
    frames_free(&series);
    assert_int_equal(regions, 3);

    lock_list locks = locks_replay(loaded->trace, process, NULL, NULL);
    for (size_t i = 0; i < locks.count; i++)
        holds += strstr(locks.items[i].name, "OMP Critical") ? locks.items[i].acquisitions : 0;
    locks_free(&locks);
    assert_int_equal(holds, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(regions_are_frames_and_criticals_are_locks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
