/* Predictions against closed forms, on runs whose times are exact. See model_program.c. */
#include "tests/annotations/describe.h"

static json_t *predict(const char *script, const char *options)
{
    run_ok("tandem record --force -o t.tandem model-program '%s'", script);
    return suitability(options);
}

static const json_t *site(const json_t *result, size_t index, const char *name)
{
    const json_t *found = json_array_get(json_object_get(result, "sites"), index);
    assert_non_null(found);
    assert_string_equal(json_string_value(json_object_get(found, "name")), name);
    return found;
}

static void amdahls_law(void **)
{
    json_t *result = predict("100[a768{(1)}]156", "--cores 12");
    assert_speedup(result, 1 / (0.25 + 0.75 / 12), "serial part");
    assert_speedup(site(result, 0, "a"), 12, "none");
    const json_t *scaling = json_object_get(result, "scaling");
    assert_int_equal(json_array_size(scaling), 7);
    for (size_t i = 0; i < json_array_size(scaling); i++) {
        double cores = json_number_value(json_object_get(json_array_get(scaling, i), "cores"));
        double speedup = json_number_value(json_object_get(json_array_get(scaling, i), "speedup"));
        assert_float_equal(speedup * (0.25 + 0.75 / cores), 1, 0.02);
    }
    assert_speedup(suitability("--cores 1"), 1, "none");
}

static void one_long_task(void **)
{
    assert_speedup(predict("[a(100)200{(1)}]", "--cores 8"), 3, "imbalance");
    assert_speedup(predict("[a200{(1)}(100)]", "--cores 8"), 300.0 / (25 + 100), "imbalance");
}

static void locks(void **)
{
    assert_speedup(predict("[a100{(+x5-x)}]", "--cores 8"), 1, "lock contention");
    assert_speedup(predict("[a1000{(3+x+x1-x-x)}]", "--cores 16"), 4, "lock contention");
    assert_speedup(predict("[a100{(+x5-x)(+y5-y)}]", "--cores 8"), 2, "lock contention");
    /* Short holds at both ends of a task leave the middles free to overlap. */
    assert_speedup(predict("[a400{(+x1-x98+x1-x)}]", "--cores 4"), 4, "none");
}

static void small_tasks(void **)
{
    json_t *result = predict("u[a20000{(1)}]", "--cores 4 --task-overhead 1us --site-overhead 0");
    double task_ns = json_number_value(json_object_get(result, "serial_ns")) / 20000;
    assert_speedup(result, 4 * task_ns / (task_ns + 1000), "tasks too small");
}

static void code_between_tasks_is_serial(void **)
{
    assert_speedup(site(predict("[a500{1(3)}]", "--cores 16"), 0, "a"), 4, "serial part");
}

static void nested_sites_share_the_cores(void **)
{
    json_t *result = predict("[a2{([b64{(1)}])}]", "--cores 8");
    assert_speedup(site(result, 0, "a"), 8, "none");
    assert_speedup(site(result, 1, "b"), 8, "none");
    result = predict("[a2{([a2{([a2{(10)}])}])}]", "--cores 16");
    assert_speedup(site(result, 0, "a"), 8, "imbalance");
    assert_int_equal(json_integer_value(json_object_get(site(result, 0, "a"), "instances")), 7);
}

static void long_steps_and_deadlocks(void **)
{
    assert_speedup(predict("[a4{(50000)}]", "--cores 4"), 4, "none");
    json_t *result = predict("[a(+x1+y-y-x)(+y1+z-z-y)(+z1+x-x-z)]", "--cores 4");
    assert_speedup(result, 3, "imbalance");
    assert_contains(run_ok("tandem suitability t.tandem").out,
                    "0x78, then 0x79, then 0x7a, then 0x78");
}

static void formats_and_errors(void **)
{
    predict("[a8{(9)}]", "");
    assert_contains(run_ok("tandem suitability t.tandem --cores 4").out,
                    "would run 4.00 times as fast");
    assert_contains(run_ok("tandem suitability t.tandem --cores 4 --format csv").out,
                    "\nsite,a,4,3.99");
    assert_int_equal(run("tandem suitability t.tandem --cores 0").status, 2);
    assert_int_equal(run("tandem suitability t.tandem --task-overhead soon").status, 2);
    run_ok("tandem record --force -o t.tandem model-program 1");
    struct outcome outcome = run("tandem suitability t.tandem");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "no Advisor sites");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(amdahls_law),
                                       SCRATCH_TEST(one_long_task),
                                       SCRATCH_TEST(locks),
                                       SCRATCH_TEST(small_tasks),
                                       SCRATCH_TEST(code_between_tasks_is_serial),
                                       SCRATCH_TEST(nested_sites_share_the_cores),
                                       SCRATCH_TEST(long_steps_and_deadlocks),
                                       SCRATCH_TEST(formats_and_errors)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
