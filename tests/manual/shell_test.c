/* The man page, and completion in real shells. */
#include "tests/support/support.h"

#define MAN "MANWIDTH=200 man --warnings -l '" BUILD_FOLDER "/share/man/man1/tandem.1'"

static void help_and_the_man_page_have_every_option(void **)
{
    assert_string_equal(run_ok(MAN " >page").err, "");
    assert_contains(run_ok("cat page").out, "\\1 is a group");
    const char *missing =
        run_ok("for command in $(tandem complete ''); do"
               "  tandem help $command >help;"
               "  grep -q \"^Example: tandem $command\" help || echo $command has no example;"
               "  sed -n \"/^   $command$/,/Example/p\" page >section;"
               "  for option in $(tandem complete $command - | grep -vx -e --help) $command; do"
               "    for file in help section; do"
               "      grep -qe $option $file || echo $command $option is not in $file;"
               "    done;"
               "  done;"
               "done")
            .out;
    assert_string_equal(missing, "");
}

static void completing_runs_nothing(void **)
{
    assert_string_equal(run_ok("tandem complete record -o t --force touch made ''").out,
                        ":command 3\n");
    assert_string_equal(run_ok("tandem complete record -o t").out, "");
    assert_string_equal(run_ok("tandem complete export t --format csv -o out ''").out, "");
    assert_string_equal(run_ok("ls").out, "spool\n");
}

static void completes_in(const char *shell)
{
    const char *cases[][2] = {
        {"tandem sui", "tandem suitability"},
        {"tandem record --on-", "tandem record --on-full"},
        {"tandem record --on-full d", "tandem record --on-full drop"},
        {"tandem export x --format=pe", "tandem export x --format=perfetto"},
        {"tandem diff a b --metric st", "tandem diff a b --metric steady"},
        {"tandem stats --format csv run", "tandem stats --format csv run 1.tandem"},
        {"tandem record --output=x --force hexdum", "tandem record --output=x --force hexdump"},
        {"tandem record -- tandem sui", "tandem record -- tandem suitability"}};
    run_ok("touch 'run 1.tandem'");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(run_ok("'" SOURCE_FOLDER "/tests/manual/complete-in' %s '%s' | tr -d "
                                   "'\\n'",
                                   shell, cases[i][0])
                                .out,
                            cases[i][1]);
}

static void bash_completes(void **)
{
    completes_in("bash");
}

static void zsh_completes(void **)
{
    completes_in("zsh");
}

static void fish_completes(void **)
{
    completes_in("fish");
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRATCH_TEST(help_and_the_man_page_have_every_option),
                                       SCRATCH_TEST(completing_runs_nothing),
                                       SCRATCH_TEST(bash_completes), SCRATCH_TEST(zsh_completes),
                                       SCRATCH_TEST(fish_completes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
