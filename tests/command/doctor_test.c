/* tandem doctor, on a machine that works and on ones that are made not to. */
#include "tests/support/support.h"

/* Runs doctor with `environment`, and checks its status and two parts of what it prints. */
static void expect(const char *environment, const char *subjects, int status, const char *first,
                   const char *second)
{
    struct outcome outcome =
        run("env TMPDIR=$PWD/spool %s tandem doctor %s", environment, subjects);
    assert_contains(outcome.out, first);
    assert_contains(outcome.out, second);
    assert_int_equal(outcome.status, status);
    assert_string_equal(run_ok("ls -A spool").out, "");
}

static void the_recorder_and_its_clock(void **)
{
    expect("", "zones stacks", 0, "zones    ok       a zone costs", "stacks   ok");
    expect("", "clock threads", 0, "of CLOCK_MONOTONIC_RAW on", "threads  ok");
    expect("TANDEM_CLOCK=os", "clock", 0, "limited  clock_gettime()", "unset TANDEM_CLOCK");
    expect("TMPDIR=/none", "zones", 1, "broken", "cannot write a trace in /none");
    expect("", "itt --format json", 0, "\"subject\": \"ITT\"", "\"status\": \"ok\"");
    assert_contains(run("tandem doctor metal").err, "no subject \"metal\"");
}

static void collectors(void **)
{
    expect("", "itt mpi", 0, "ITT      ok", "MPI      ok");
    expect("INTEL_LIBITTNOTIFY64=vtune.so", "itt", 1, "already names vtune.so", "Fix: unset");
}

/* The sanitizers would report what the drivers leak. */
#ifndef SANITIZED
static void opencl(void **)
{
    if (!HAS_OPENCL)
        skip();
    expect("", "opencl", 0, "OpenCL   ok", "placed within");
    expect("OCL_ICD_VENDORS=/none", "opencl", 1, "OpenCL   absent", "Fix: install");
}

static void vulkan(void **)
{
    if (!HAS_VULKAN)
        skip();
    expect("", "vulkan", 0, "Vulkan   ok", "placed within");
    expect("VK_ICD_FILENAMES=/none", "vulkan", 1, "Vulkan   absent", "Fix: install");
}
#endif

static void cuda(void **)
{
    if (!*DOUBLE_FOLDER)
        skip();
    expect("LD_LIBRARY_PATH=" DOUBLE_FOLDER, "cuda", 0, "ok       Test double 0", "Test double 1");
    expect("TANDEM_CUPTI=/none LD_LIBRARY_PATH=" DOUBLE_FOLDER, "cuda", 1, "CUDA     broken",
           "/none: cannot open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_recorder_and_its_clock),
                                       SCRATCH_TEST(collectors),
#ifndef SANITIZED
                                       SCRATCH_TEST(opencl), SCRATCH_TEST(vulkan),
#endif
                                       SCRATCH_TEST(cuda)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
