/* `tandem record` and `tandem report` together, on a program with planted stalls. */
#include "tests/report/script.h"

static void planted_stalls_come_first(void **)
{
    struct outcome recorded = run_ok("tandem record -o t " PROGRAM);
    assert_contains(recorded.err, "was busy for");
    assert_contains(recorded.err, "while the CPU was in \"load batch\"");
    assert_contains(recorded.err, "tandem report t");

    json_t *report = tandem_json("report t");
    assert_text(report, "gpu_idle.0.zone", "load batch");
    assert_text(report, "gpu_idle.0.path.0", "step");
    assert_text(report, "findings.0.zone", "load batch");
    assert_contains(get_text(json_at(report, "findings.0"), "file"), "program.c");
    char *rest = (char *)recorded.out;
    const char *zones[] = {"load batch", "write log"};
    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        int64_t planted_ns = strtoll(rest, &rest, 10);
        const json_t *row = json_row(json_at(report, "gpu_idle"), "zone", zones[i]);
        assert_in_range(get_number(row, "idle_ns"), planted_ns * 95 / 100, planted_ns * 105 / 100);
    }
    assert_true(get_number(json_row(json_at(report, "gpu_time"), "zone", "compute"), "gpu_ns") > 0);
}

static void a_healthy_program_gets_no_finding(void **)
{
    run_ok("tandem record -o t " PROGRAM " healthy");
    json_t *report = tandem_json("report t");
    assert_number(report, "devices.0.commands", 40);
    assert_null(json_at(report, "findings.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(planted_stalls_come_first),
                                       SCRATCH_TEST(a_healthy_program_gets_no_finding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
