/* The viewer's server, asked as the page asks it, and then the page itself, on a screen 1,920 by
 * 1,080. Usage: bench-view [dense|sparse|irregular [ZONES]]. By default it runs every shape and
 * size. */
#include <math.h>
#include <stdio.h>

#include "bench/harness.h"
#include "bench/view_session.h"

enum {
    VIEWS = 300
};

static double ask_zone(const struct session *session, unsigned track, double at_ns, double span_ns)
{
    double before_ms = now_ms();
    free(session_get(session, text_format("api/zone?track=%u&row=2&at=%.0f&step=%.0f", track, at_ns,
                                          ceil(span_ns / SCREEN_COLUMNS))));
    return now_ms() - before_ms;
}

static int compare_doubles(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void report_times(const char *what, double ms[VIEWS])
{
    qsort(ms, VIEWS, sizeof *ms, compare_doubles);
    char *name = text_format("  %s, 99th percentile (median %.1f)", what, ms[VIEWS / 2]);
    bench_at_most(name, ms[VIEWS * 99 / 100], "ms", 50);
    free(name);
}

/* A millisecond from the middle of the trace. */
static void measure_window(const struct session *session, const char *command)
{
    struct series ms = {0};
    for (int round = 0; round < bench_rounds(); round++)
        series_add(&ms, bench_run("tandem %s view.tandem --from %.0fns --to %.0fns >/dev/null",
                                  command, session->duration_ns / 2, session->duration_ns / 2 + 1e6)
                                .wall_ns /
                            1e6);
    char *name = text_format("  %s of a 1 ms window", command);
    bench_at_most(name, series_median(&ms), "ms", 100);
    free(name);
}

/* It prints nothing where there is no Chromium or Playwright. */
static void measure_page(void)
{
    struct measurement page = bench_run("'%s' view.tandem", PAGE_SCRIPT);
    for (size_t i = 0; !(page.printed[0] > 0) && i < COUNT_OF(page.printed); i++)
        page.printed[i] = NAN;
    bench_at_most("  start to the first picture in Chromium", page.printed[0], "ms", 1000);
    bench_at_least("  frames while dragging", page.printed[1], "/s", 60);
    bench_at_least("  frames while zooming", page.printed[2], "/s", 60);
    bench_report("  script time in a frame, 99th percentile", page.printed[3], "ms");
}

static const struct shape {
    const char *name, *program;
    unsigned threads, rows;
} shapes[] = {
    {"dense", "zones-tandem empty", 2, 3},
    {"sparse", "zones-in-turns", 1000, 3},
    {"irregular", "zones-tandem irregular", 2, 24},
};

static void measure(const struct shape *shape, double zones)
{
    printf("%s: %.0f million zones on %u threads\n", shape->name, zones / 1e6, shape->threads);
    fflush(stdout);
    bench_run("tandem record --force -o view.tandem -- %s %.0f %u", shape->program,
              zones / shape->threads, shape->threads);
    struct session session = {.threads = shape->threads, .rows = shape->rows};
    double before_ms = now_ms();
    session_start(&session, "view.tandem");
    session_pixels(&session, 0, 0, session.duration_ns, false);
    bench_at_most("  start to the first picture's data", now_ms() - before_ms, "ms", 1000);

    /* Every scale from the whole trace down to 10 microseconds is as likely as any other. */
    double quick_ms[VIEWS], thorough_ms[VIEWS], hover_ms[VIEWS];
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < VIEWS; i++) {
        double span_ns = session.duration_ns * pow(1e4 / session.duration_ns, erand48(seed));
        double from_ns = (session.duration_ns - span_ns) * erand48(seed);
        unsigned track = (unsigned)(erand48(seed) * MAX((int)shape->threads - SCREEN_ROWS, 0));
        quick_ms[i] = session_pixels(&session, track, from_ns, span_ns, false);
        thorough_ms[i] = session_pixels(&session, track, from_ns, span_ns, true);
        hover_ms[i] = ask_zone(&session, track, from_ns + span_ns / 2, span_ns);
    }
    report_times("pan or zoom", quick_ms);
    report_times("one track refined", thorough_ms);
    report_times("hover", hover_ms);

    bench_at_most("  server memory", session_end(&session), "MB", 256);
    measure_window(&session, "stats");
    measure_window(&session, "export --format csv");
    measure_page();
}

int main(int argc, char **argv)
{
    static const double sizes[] = {1e6, 1e8, 1e9};
    bench_begin("Viewer");
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        if (argc > 1 && strcmp(argv[1], shape->name) != 0)
            continue;
        if (argc > 2)
            measure(shape, strtod(argv[2], NULL));
        for (size_t i = 0; argc <= 2 && i < COUNT_OF(sizes); i++)
            measure(shape, sizes[i]);
    }
    return bench_status();
}
