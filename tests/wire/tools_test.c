/* Tracy's own tracy-capture and tracy-csvexport, where they are on PATH. */
#include <signal.h>

#include "tests/wire/served.h"

#define CAPTURE "timeout 120 tracy-capture -a 127.0.0.1 -p %d -f -o run.tracy"

/* Adds up rows of name, count and total, by name. */
#define SUM                                        \
    " | awk -F, '$2 { n[$1] += $2; t[$1] += $3 } " \
    "END { for (name in n) printf \"%%s,%%d,%%.0f\\n\", name, n[name], t[name] }' | sort"

static void assert_captured(struct outcome outcome)
{
    assert_contains(outcome.out, "Saving trace");
    assert_null(strstr(outcome.out, "failure"));
}

static void sum_up(void)
{
    run_ok("tandem stats run.tandem --format csv | sed 1d | cut -d, -f2-4" SUM " >ours");
    run_ok("{ tracy-csvexport run.tracy | awk -F, 'NR > 1 { print $1 \",\" $6 \",\" $4 }'; "
           "tracy-csvexport -g run.tracy | awk -F, 'NR > 1 { print $1 \",1,\" $4 }'; }" SUM
           " >theirs");
    run_ok("grep -q '^job 0,6668,' theirs && grep -q '^kernel,200,' theirs");
    assert_contains(run_ok("tracy-csvexport -m run.tracy").out, "careful");
    assert_string_equal(run_ok("tracy-csvexport -u -p run.tracy | grep -c ^step,").out, "10\n");
}

static void counts_and_durations_equal_stats(void **)
{
    run_ok("tandem record -o run.tandem wire-program everything");
    struct served *served = serve("tandem tracy run.tandem --port 0");
    assert_captured(run_ok(CAPTURE, served->port));
    assert_null(strstr(served_end(served, SIGTERM).out, "ended a connection"));
    sum_up();
    assert_string_equal(run_ok("cat theirs").out, run_ok("cat ours").out);
}

/* The clocks are refitted as the run goes on, so only the counts are equal. */
static void a_live_run_has_the_same_counts(void **)
{
    struct served *served =
        serve("tandem record -o run.tandem --tracy=0 wire-program everything go");
    assert_captured(run_ok("(sleep 1.5; touch go) & " CAPTURE, served->port));
    served_end(served, 0);
    sum_up();
    assert_string_equal(run_ok("cut -d, -f1,2 theirs").out, run_ok("cut -d, -f1,2 ours").out);
}

static void a_folded_trace_is_accepted(void **)
{
    run_ok("tandem record -o run.tandem wire-program too_much");
    assert_captured(run_ok(CAPTURE, serve("tandem tracy run.tandem --port 0")->port));
    assert_string_equal(
        run_ok("tracy-csvexport run.tracy | awk -F, 'NR > 1 { n += $6 } END { print n }'").out,
        "66000\n");
}

int main(void)
{
    if (run("command -v tracy-capture && command -v tracy-csvexport").status) {
        puts("skipped: tracy-capture and tracy-csvexport are not on PATH");
        return 77;
    }
    const struct CMUnitTest tests[] = {SCRATCH_TEST(counts_and_durations_equal_stats),
                                       SCRATCH_TEST(a_live_run_has_the_same_counts),
                                       SCRATCH_TEST(a_folded_trace_is_accepted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
