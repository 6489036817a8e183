/* Tandem as another project gets it: installed and then moved, as a .deb, or built from source. */
#include "tests/support/support.h"

#define CONSUMER "'" SOURCE_DIR "/tests/package/consumer'"
#define RECORD_AND_VIEW "'" SOURCE_DIR "/tests/package/record-and-view'"
#define INSTALL "cmake --install '" BINARY_DIR "' --prefix first && mv first moved"
#define PKG_CONFIG "PKG_CONFIG_PATH=\"$PWD/moved/" LIBRARY_DIR "/pkgconfig\" pkg-config"
#define BUILD "cmake --build b --parallel 2"

/* Builds the consumer in ./b, and uses it with the command that its CMake target names. */
static void assert_consumer_works(const char *options)
{
    run_ok("cmake -S " CONSUMER " -B b %s && " BUILD, options);
    run_ok(RECORD_AND_VIEW " cpu b/consumer \"$(cat b/command)\"");
    if (WITH_OPENCL)
        run_ok(BUILD " -t consumer-opencl && " RECORD_AND_VIEW
                     " opencl b/consumer-opencl \"$(cat b/command)\"");
}

static void assert_records(const char *program)
{
    run_ok("tandem record --force -o t.tandem %s", program);
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, "consumer"), 1);
}

static void the_installed_tree_can_be_moved(void **)
{
    run_ok(INSTALL);
    assert_consumer_works("-DCMAKE_PREFIX_PATH=\"$PWD/moved\"");
    assert_contains(run_ok("cat b/command").out, "/moved/");
    run_ok("cc " CONSUMER "/main.c -o plain $(" PKG_CONFIG " --cflags --libs tandem)");
    assert_records("./plain");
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

static void the_recording_side_builds_inside_another_project(void **)
{
    run_ok("cmake -S " CONSUMER " -B b -DTANDEM_SOURCE='" SOURCE_DIR "' -DTANDEM_TOOL=OFF "
           "-DCMAKE_BUILD_TYPE=Debug && " BUILD);
    assert_records("b/consumer");
}

static void fetch_content_takes_it_from_a_git_url(void **)
{
    /* Of the files as they are now, committed or not. */
    run_ok("export GIT_DIR=$PWD/tandem.git GIT_CONFIG_GLOBAL=/dev/null; git init -q -b main --bare;"
           "export GIT_WORK_TREE='" SOURCE_DIR "'; git add -A && "
           "git -c user.name=test -c user.email=test@example.org commit -q -m test");
    assert_consumer_works("-DTANDEM_URL=\"file://$PWD/tandem.git\" -DCMAKE_BUILD_TYPE=Debug");
    assert_contains(run_ok("cat b/command").out, "/_deps/");
}

static void assert_fortran_records(const char *program)
{
    assert_records(program);
    assert_int_equal(count_zones(load("t.tandem"), TRACK_THREAD, "site"), 1);
    run_ok("! ldd %s | grep libtandem-fortran", program);
}

static void another_fortran_compiler_builds_the_modules_source(void **)
{
    if (!*FORTRAN)
        skip();
    /* The installed tree is made to name some other compiler as its own. */
    run_ok(INSTALL " && rm moved/include/tandem/fortran/* && sed -i 's/STREQUAL \"/&other /' "
                   "moved/" LIBRARY_DIR "/cmake/Tandem/TandemFortran.cmake");
    run_ok("cmake -S " CONSUMER " -B b "
           "-DCMAKE_PREFIX_PATH=\"$PWD/moved\" -DCMAKE_Fortran_COMPILER=" FORTRAN " && " BUILD
           " -t consumer-fortran");
    assert_fortran_records("b/consumer-fortran");

    run_ok("s=moved/share/tandem/fortran; " FORTRAN " $s/tracy_bindings.f90 $s/tracy.f90 "
           "$s/advisor_annotate.f90 " CONSUMER "/main.f90 -o plain $(" PKG_CONFIG
           " --libs tandem-tracy) -ldl -lpthread");
    assert_fortran_records("./plain");
}

static void the_same_fortran_compiler_takes_the_prebuilt_modules(void **)
{
    if (!*FORTRAN)
        skip();
    run_ok(INSTALL " && cmake -S " CONSUMER " -B b -DCMAKE_PREFIX_PATH=\"$PWD/moved\" "
                   "-DCMAKE_Fortran_COMPILER=" FORTRAN " && " BUILD " -t consumer-fortran");
    assert_records("b/consumer-fortran");
    assert_contains(run_ok("ldd b/consumer-fortran | grep libtandem-fortran").out, "/moved/");
}

/* scripts/check-packages also installs it into a clean system. */
static void the_deb_works_and_brings_no_gpu_or_fortran_runtime(void **)
{
    if (run("command -v dpkg-shlibdeps && command -v file").status)
        skip();
    run_ok("cpack --config '" BINARY_DIR "/CPackConfig.cmake' -B . && dpkg-deb -R *.deb root");
    const char *needs = run_ok("dpkg-deb -f *.deb Depends").out;
    assert_contains(needs, "liblz4-1 (>= ");
    assert_contains(needs, "libunwind8");
    run_ok("! dpkg-deb -f *.deb Depends | grep -iE 'opencl|vulkan|cuda|fortran|tandem' >&2");
    assert_contains(run_ok("cat root/DEBIAN/shlibs").out, "libtandem 1 tandem (>= ");
    assert_contains(run_ok("cat root/DEBIAN/triggers").out, "ldconfig");
    assert_contains(run_ok("cat root/usr/share/doc/tandem/copyright").out, "MIT License");
    run_ok("! grep rpath root/usr/" LIBRARY_DIR "/pkgconfig/*.pc");
    assert_consumer_works("-DCMAKE_PREFIX_PATH=\"$PWD/root/usr\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_installed_tree_can_be_moved),
        SCRATCH_TEST(the_recording_side_builds_inside_another_project),
        SCRATCH_TEST(fetch_content_takes_it_from_a_git_url),
        SCRATCH_TEST(another_fortran_compiler_builds_the_modules_source),
        SCRATCH_TEST(the_same_fortran_compiler_takes_the_prebuilt_modules),
        SCRATCH_TEST(the_deb_works_and_brings_no_gpu_or_fortran_runtime)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
