/* The manual's samples compile, its tutorial works, and its links lead somewhere. The tests of the
 * exports run its SQL. */
#include <glob.h>
#include <unistd.h>

#include "tests/support/support.h"

#define PAGES "'" SOURCE_FOLDER "'/README.md '" SOURCE_FOLDER "'/docs/*.md"
#define INCLUDE " -I'" SOURCE_FOLDER "/include'"
#define COMPILE_C \
    C_COMPILER " -std=c11 -Wall -Wextra -Werror -DCL_TARGET_OPENCL_VERSION=120" INCLUDE

/* Writes each of the pages' blocks in `language` to a file, such as zones.md-6.c. */
static void extract(const char *pages, const char *language, const char *suffix)
{
    run_ok("awk '/^```/ { inside = $0 == \"```%s\"; n = split(FILENAME, parts, \"/\");"
           "              out = parts[n] \"-\" FNR \"%s\"; next }"
           "     inside { print >out }' %s",
           language, suffix, pages);
}

/* Runs `command` on each file that matches, and fails if none does. */
static void check_each(const char *pattern, const char *command)
{
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        run_ok("%s %s && rm %s", command, found.gl_pathv[i], found.gl_pathv[i]);
    globfree(&found);
}

static void c_samples_compile_enabled_and_disabled(void **)
{
    if (!HAS_GPU_HEADERS)
        skip();
    const char *commands[] = {COMPILE_C " -c", COMPILE_C " -DTANDEM_DISABLE -c"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        extract(PAGES, "c", ".c");
        run_ok("rm suitability.md-*");
        check_each("*.c", commands[i]);
    }
}

static void the_advisor_sample_compiles(void **)
{
    if (access(CONDA "/include/advisor-annotate.h", R_OK))
        skip();
    extract(PAGES, "c", ".c");
    check_each("suitability.md-*.c", C_COMPILER " -Wall -Werror -isystem '" CONDA "/include' -c");
}

static void cuda_samples_compile(void **)
{
    if (!*NVCC)
        skip();
    extract(PAGES, "cuda", ".cu");
    check_each("*.cu", NVCC INCLUDE " -c");
}

static void fortran_samples_compile(void **)
{
    if (!*FORTRAN)
        skip();
    extract(PAGES, "fortran", ".f90");
    check_each("*.f90", FORTRAN " -fimplicit-none -c");
}

static void scripts_parse(void **)
{
    extract(PAGES, "python", ".py");
    check_each("*.py", "python3 -m py_compile");
    extract(PAGES, "sh", ".sh");
    check_each("*.sh", "bash -n");
}

static void the_tutorial_finds_the_stall_and_fixes_it(void **)
{
    if (!HAS_DEMO)
        skip();
    extract("'" SOURCE_FOLDER "/docs/tutorial.md'", "sh", ".sh");
    const char *out = run_ok("ln -s '" BUILD_FOLDER "' build && cat $(ls -v *.sh) | "
                             "grep -v '^tandem view' >all && bash -e all")
                          .out;
    const char *finding = strstr(out, "  1. The GPU had nothing to do");
    assert_non_null(finding);
    assert_contains(keep(strndup(finding, strcspn(finding, "\n")), free), "\"build tone curve\"");
    assert_contains(out, "build tone curve  12 → 2");
    assert_null(strstr(run_ok("tandem report after.tandem | sed '/^$/q'").out, "tone curve"));
}

static void links_lead_somewhere(void **)
{
    assert_string_equal(run_ok("'" SOURCE_FOLDER "/tests/manual/broken-links' " PAGES).out, "");
    run_ok("printf '# A b\\n[x](#a-b) [y](#c) [z](none.md)\\n' >page.md");
    assert_string_equal(run_ok("'" SOURCE_FOLDER "/tests/manual/broken-links' page.md").out,
                        "page.md: #c\npage.md: none.md\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(c_samples_compile_enabled_and_disabled),
                                       SCRATCH_TEST(the_advisor_sample_compiles),
                                       SCRATCH_TEST(cuda_samples_compile),
                                       SCRATCH_TEST(fortran_samples_compile),
                                       SCRATCH_TEST(scripts_parse),
                                       SCRATCH_TEST(the_tutorial_finds_the_stall_and_fixes_it),
                                       SCRATCH_TEST(links_lead_somewhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
