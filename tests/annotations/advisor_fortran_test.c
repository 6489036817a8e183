/* The advisor_annotate module. */
#include "tests/annotations/describe.h"

static void every_annotation_is_recorded(void **)
{
    char *rest;
    unsigned long small =
        strtoul(run_ok("tandem record -o t.tandem advisor-fortran").out, &rest, 10);
    unsigned long table = strtoul(rest, NULL, 10);
    const char *text = describe(load("t.tandem"));
    assert_contains(text, keep(text_format("loop\n row\n  cell\n row\n  cell\n"
                                           "(observation disabled)\n(collection disabled)\n"
                                           "message induction uses address='0x%lx' size=1\n"
                                           "message reduction uses address='0x%lx' size=48\n"
                                           "message observe uses address=",
                                           small, table),
                               free));
    assert_contains(text, "' size=32\nmessage clear uses address=");
    assert_string_equal(strstr(text, "message aggregate"),
                        "message aggregate task count=5\n"
                        "lock name Advisor lock 0xffffffff\nlock acquired\nlock release\n");
    assert_int_equal(json_array_size(json_object_get(suitability(""), "sites")), 1);
}

static void without_a_collector_nothing_happens(void **)
{
    assert_string_equal(run_ok("env -u INTEL_LIBITTNOTIFY64 advisor-fortran").err, "");
    assert_string_equal(run_ok("INTEL_LIBITTNOTIFY64=./missing.so advisor-fortran").err, "");
    assert_string_equal(run_ok("INTEL_LIBITTNOTIFY64=libm.so.6 advisor-fortran").err, "");
    assert_string_equal(run_ok("find . -type f").out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(every_annotation_is_recorded),
                                       SCRATCH_TEST(without_a_collector_nothing_happens)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
