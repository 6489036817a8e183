/* Tandem as another project gets it: installed and then moved, or built from source. */
#include "tests/support/support.h"

#define CONSUMER "'" SOURCE_DIR "/tests/package/consumer'"

static void assert_records(const char *command, const char *program)
{
    run_ok("%s record --force -o t.tandem %s", command, program);
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, "consumer"), 1);
}

static void the_installed_tree_can_be_moved(void **state)
{
    (void)state;
    run_ok("cmake --install '" BINARY_DIR "' --prefix first && mv first moved");
    run_ok("cmake -S " CONSUMER " -B b -DCMAKE_PREFIX_PATH=\"$PWD/moved\" && cmake --build b");
    assert_records("moved/bin/tandem", "b/consumer");
    run_ok("cc " CONSUMER "/main.c -o plain $(PKG_CONFIG_PATH=\"$PWD/moved/" LIBRARY_DIR
           "/pkgconfig\" pkg-config --cflags --libs tandem)");
    assert_records("moved/bin/tandem", "./plain");
    assert_contains(run_ok("ldd plain").out, "/moved/");

    const char *library = "moved/" LIBRARY_DIR "/libtandem.so";
    assert_string_equal(
        run_ok("nm -D --defined-only %s | grep -v ' tandem_' | cut -d' ' -f3", library).out,
        "TANDEM_1\n");
    assert_string_equal(run_ok("readelf -d %s | sed -n 's/.*NEEDED.*\\[\\([a-z0-9]*\\).*/\\1/p' | "
                               "grep -vx ld | sort",
                               library)
                            .out,
                        "libc\nliblz4\n");
}

static void the_recording_side_builds_inside_another_project(void **state)
{
    (void)state;
    run_ok("cmake -S " CONSUMER " -B b -DTANDEM_SOURCE='" SOURCE_DIR "' -DTANDEM_TOOL=OFF "
           "-DCMAKE_BUILD_TYPE=Debug && cmake --build b");
    assert_records("tandem", "b/consumer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_installed_tree_can_be_moved),
        SCRATCH_TEST(the_recording_side_builds_inside_another_project)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
