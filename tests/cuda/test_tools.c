/* What scripts/check-gpu runs, as far as that goes without a GPU. */
#include "tests/cuda/support.h"

/* One of its workloads forks, and a forked child cannot be checked for leaks. */
#define CHECK_GPU "ASAN_OPTIONS=detect_leaks=0 " SOURCE_FOLDER "/scripts/check-gpu"
#define NO_DRIVER "mkdir -p none && touch none/libcuda.so.1 && LD_LIBRARY_PATH=$PWD/none "

static void the_kernels_assemble(void **)
{
    run_ok(TOOLKIT_PROGRAMS "/ptxas -arch=sm_90 -o k.cubin " SOURCE_FOLDER
                            "/tests/cuda/kernels.ptx");
}

static void the_example_says_why_it_cannot_run(void **)
{
    struct outcome outcome = run(NO_DRIVER "TANDEM_OUTPUT=t.tandem tandem-cuda-example");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "tandem: no CUDA work is recorded");
    assert_contains(outcome.err, "CUDA driver");
}

static void false_claims_are_caught(void **)
{
    static const char *const cases[][2] = {
        {"echo work 41 '" SPIN "'", "where 41 ran"},
        {"echo kernels 39", "where 39 ran"},
        {"echo ran-zone 0 900000000 timed", "shorter than it timed itself"},
        {"echo ran-zone 0 1000 timed", "longer than it timed itself"},
        {"true", "did not say"}};
    record(ZONED, "timed", "");
    run_ok("echo kernels 40 | cuda-verify t.tandem");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = run("%s | cuda-verify t.tandem", cases[i][0]);
        assert_int_equal(outcome.status, 1);
        assert_contains(outcome.out, cases[i][1]);
    }
    record(UNMODIFIED, "timed", "skew=-300000");
    assert_contains(run("cuda-verify --no-zones t.tandem <claims").out, "starts before its launch");
}

static void check_gpu_fails_with_no_driver(void **)
{
    struct outcome outcome = run(NO_DRIVER CHECK_GPU " " BUILD_FOLDER);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "FAIL  NVIDIA driver");
    assert_contains(outcome.out, "libcuda.so.1");
    assert_null(strstr(outcome.out, "pass "));
}

static void check_gpu_runs_on_the_double(void **)
{
    const char *table = run_ok(CHECK_GPU " --double " BUILD_FOLDER " >&2").err;
    assert_contains(table, "pass  Durations, event pairs");
    assert_contains(table, "says nothing about a real GPU");

    struct outcome outcome = run("CUDA_DOUBLE=subscribe=39 " CHECK_GPU " --double " BUILD_FOLDER);
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.out, "FAIL  Unmodified program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_kernels_assemble), SCRATCH_TEST(the_example_says_why_it_cannot_run),
        SCRATCH_TEST(false_claims_are_caught), SCRATCH_TEST(check_gpu_fails_with_no_driver),
        SCRATCH_TEST(check_gpu_runs_on_the_double)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
