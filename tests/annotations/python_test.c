/* NVIDIA's nvtx module for Python, unmodified. */
#include "tests/annotations/describe.h"

static void write_script(const char *text)
{
    FILE *file = fopen("script.py", "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void every_function_is_a_range(void **)
{
    write_script("def leaf(): pass\n"
                 "def branch():\n"
                 "    for i in range(3): leaf()\n"
                 "branch()\n");
    const struct loaded *loaded = record(PYTHON " -m nvtx script.py");
    assert_int_equal(count_zones(loaded, TRACK_THREAD, "script.py:1(leaf)"), 3);
    const struct zone *branch = find_zone(loaded, "script.py:2(branch)");
    assert_int_equal(find_zone(loaded, "script.py:1(leaf)")->depth, branch->depth + 1);
    assert_string_equal(branch->site->file, "nvtx.py");
}

static void annotations_and_numpy_payloads(void **)
{
    write_script(
        "import nvtx, numpy\n"
        "with nvtx.annotate('load', color='red', domain='io', category='disk', payload=-2):\n"
        "    nvtx.mark('list', color='green', payload=[1.5, 2])\n"
        "point = numpy.array((3, 'ab'), dtype=[('x', 'i2'), ('label', 'U3')])\n"
        "nvtx.end_range(nvtx.start_range('point', color='blue', payload=point))\n");
    assert_described(PYTHON " script.py", "io:load #ff0000 category='disk' payload='-2'\n"
                                          "~point #0000ff x=3 label='ab'\n"
                                          "message list #008000 size=2 data='[1.5,2]'\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(every_function_is_a_range),
                                       SCRATCH_TEST(annotations_and_numpy_payloads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
