/* A project gets all that it needs from the link target of an installed tree that was moved. */
#include "tests/support/support.h"

#define FLAGS(package)                             \
    " $(PKG_CONFIG_PATH=\"$PWD/moved/" LIBRARY_DIR \
    "/pkgconfig\" pkg-config --cflags --libs " package ")"

static void assert_records(const char *program)
{
    run_ok("rm -f t.tandem; TANDEM_OUTPUT=t.tandem %s", program);
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, "painted"), 1);
    assert_contains(run_ok("ldd %s | grep libtandem-tracy", program).out, "/moved/");
    run_ok("! ldd %s | grep -E 'libtandem-(cuda|opencl)'", program);
}

static void the_link_target_is_enough(void **)
{
    run_ok("cmake --install '" BINARY_DIR "' --prefix first && mv first moved");
    run_ok("cmake -S '" SOURCE_DIR
           "/consumer' -B b -DCMAKE_PREFIX_PATH=\"$PWD/moved\" && cmake --build b");
    assert_records("b/consumer");
    run_ok("c++ -Wall -Wextra -Werror '" SOURCE_DIR
           "/cxx_program.cpp' -o cxx" FLAGS("tandem-tracy"));
    assert_records("./cxx");
    if (*FORTRAN) {
        run_ok(FORTRAN " '" SOURCE_DIR "/program.f90' -o fortran" FLAGS("tandem-fortran"));
        assert_records("./fortran");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(the_link_target_is_enough)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
