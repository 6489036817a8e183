/* Records what exports find hard. */
#include <math.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "tests/support/scenario.h"

enum {
    QUEUE = 1,
    OVERLAPPING = 300 /* more than the reader has rows for */
};

static uint32_t next_query;

static int64_t now_ns(void)
{
    return (int64_t)clock_read_ns(CLOCK_MONOTONIC_RAW);
}

static void create_queue(const char *name)
{
    tandem_gpu_new_context_data queue = {.period = 1, .context = QUEUE, .type = TANDEM_GPU_CUSTOM};
    queue.bracket.before = tandem_gpu_host_ticks();
    queue.gpuTime = now_ns();
    queue.bracket.after = tandem_gpu_host_ticks();
    tandem_gpu_new_context(&queue);
    tandem_gpu_context_name(&(tandem_gpu_context_name_data){QUEUE, name, (uint16_t)strlen(name)});
}

/* Gives the query of its start. The next one is its end's. */
static uint32_t launch(void)
{
    TANDEM_SITE(site, "work");
    TANDEM_ZONE("submit");
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&site, next_query, QUEUE});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){next_query + 1, QUEUE});
    return (next_query += 2) - 2;
}

static void stamp(uint32_t query)
{
    tandem_gpu_time(&(tandem_gpu_time_data){now_ns(), query, QUEUE});
}

static void overlapping_work(void)
{
    uint32_t first = next_query;
    for (int i = 0; i < OVERLAPPING; i++)
        stamp(launch());
    sleep_ms(1);
    for (uint32_t i = 0; i < OVERLAPPING; i++)
        stamp(first + 2 * i + 1);
}

static void everything(void)
{
    TANDEM_ZONE_BEGIN(left_open, "never ends");
    (void)left_open;
    create_queue("queue one");
    overlapping_work();
    overlapping_work();
    launch(); /* and never completed */

    tandem_async first, second;
    TANDEM_ASYNC_BEGIN(first, "work ahead");
    TANDEM_ASYNC_BEGIN(second, "work behind");
    TANDEM_ASYNC_END(first);
    TANDEM_ASYNC_END(second);
    {
        TANDEM_ZONE_AS(zone, "with arguments");
        tandem_zone_set_text(zone, "one", TANDEM_STRLEN);
        tandem_zone_set_text(zone, "two", TANDEM_STRLEN);
        tandem_zone_set_value(zone, UINT64_MAX);
        tandem_zone_set_color(zone, 0xff8000);
        tandem_zone_set_callstack(zone, 8);
    }
    tandem_plot("speed", 2.5);
    tandem_plot("speed", NAN);
    tandem_memory_alloc("scratch", &first, 4096, 0);
    tandem_frame_mark(NULL);
    sleep_ms(150);
    tandem_frame_mark(NULL);
    tandem_memory_free("scratch", &first, 0);
    tandem_plot_int("speed", -7);
    tandem_message("warm now", TANDEM_STRLEN, TANDEM_SEVERITY_WARNING, 0, 0);
}

static void names(void)
{
    static const char name[] = "=\"a\\\",\n\x01\xff\xed\xa0\x80'; --\xc3\xa9\0z";
    tandem_thread_set_name(name);
    create_queue(name);
    uint32_t query = launch();
    stamp(query);
    stamp(query + 1);
    TANDEM_ZONE_AS(zone, "unnamed");
    tandem_zone_set_name(zone, name, sizeof name - 1);
    tandem_zone_set_text(zone, name, sizeof name - 1);
    tandem_plot(name, 1);
    tandem_frame_begin(name);
    tandem_frame_end(name);
    tandem_message(name, sizeof name - 1, TANDEM_SEVERITY_INFO, 0, 0);
    TANDEM_ZONE_DYNAMIC("");
}

/* The file holds the text once for thousands of zones, and an export repeats it. */
static void long_texts(void)
{
    static char text[4000];
    memset(text, 'x', sizeof text);
    for (long i = strtol(scenario_argument, NULL, 10); i > 0; i--) {
        TANDEM_ZONE_AS(zone, "wordy");
        tandem_zone_set_text(zone, text, sizeof text);
    }
}

static void long_plot_name(void)
{
    static char name[4000];
    memset(name, 'x', sizeof name - 1);
    for (int i = 0; i < 50000; i++)
        tandem_plot_int(name, i);
}

static void launches(void)
{
    create_queue("queue one");
    for (long i = strtol(scenario_argument, NULL, 10); i > 0; i--) {
        uint32_t query = launch();
        stamp(query);
        stamp(query + 1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(everything), SCENARIO(names),
                                                SCENARIO(long_texts), SCENARIO(long_plot_name),
                                                SCENARIO(launches)};
    return scenario_main(argc, argv, scenarios, sizeof scenarios / sizeof *scenarios);
}
