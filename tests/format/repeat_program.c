/* Repeats calls that cost a file almost nothing. The argument says how often. */
#include <tandem/events.h>
#include <tandem/gpu.h>

#include "tests/support/scenario.h"

#define REPEAT for (long i = 0, count = strtol(scenario_argument, NULL, 10); i < count; i++)

static char long_text[60000];

static void unended(void)
{
    REPEAT
    {
        tandem_async zone;
        TANDEM_ASYNC_BEGIN(zone, "never ends");
    }
}

static void settings(void)
{
    REPEAT
    {
        tandem_plot_configure("plot", TANDEM_PLOT_NUMBER, false, false, i + 1 == count);
        tandem_thread_set_name("thread");
        tandem_lock_set_name(long_text, "lock", TANDEM_STRLEN);
    }
    tandem_plot("plot", 1);
}

static void info(void)
{
    REPEAT
    {
        tandem_app_info("x", TANDEM_STRLEN);
    }
}

static void switches(void)
{
    tandem_fiber *fiber = tandem_fiber_create("fiber");
    REPEAT
    {
        tandem_fiber_enter(fiber);
        tandem_fiber_leave();
        tandem_pause();
        tandem_resume();
    }
}

static void contexts(void)
{
    TANDEM_SITE(site, "never timed");
    REPEAT
    {
        if (i % 8 == 0)
            tandem_gpu_new_context(
                &(tandem_gpu_new_context_data){.period = 1, .type = TANDEM_GPU_CUSTOM});
        tandem_gpu_calibration(&(tandem_gpu_calibration_data){0});
        tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&site, (uint32_t)i % 8, 0});
    }
}

/* Each fiber is left with 1 MB of text in its open zones. */
static void open_texts(void)
{
    memset(long_text, 'x', sizeof long_text);
    REPEAT
    {
        tandem_fiber_enter(tandem_fiber_create("fiber"));
        for (int depth = 0; depth < 16; depth++) {
            TANDEM_ZONE_BEGIN(zone, "open");
            tandem_zone_set_text(zone, long_text, sizeof long_text);
        }
        tandem_fiber_leave();
    }
}

static void fibers(void)
{
    REPEAT
    {
        tandem_fiber *fiber = tandem_fiber_create("fiber");
        tandem_fiber_enter(fiber);
        tandem_fiber_leave();
        tandem_fiber_destroy(fiber);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario list[] = {
        SCENARIO(unended),  SCENARIO(settings),   SCENARIO(info),  SCENARIO(switches),
        SCENARIO(contexts), SCENARIO(open_texts), SCENARIO(fibers)};
    return scenario_main(argc, argv, list, COUNT_OF(list));
}
