/* Uses each call of <tandem/tandem.h>. It is also built with TANDEM_DISABLE. */
#include <assert.h> /* this file is C11, where static_assert is a macro */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

#include <tandem/gpu.h>

#include "tests/support/scenario.h"

static int leaf(int early)
{
    TANDEM_ZONE("leaf");
    if (early)
        return 1;
    TANDEM_ZONE("late");
    return 0;
}

static void recurse(int depth)
{
    TANDEM_ZONE(__func__);
    if (depth > 1)
        recurse(depth - 1);
}

static void tree(void)
{
    tandem_thread_set_name("first name");
    tandem_thread_set_name("the main thread, with a long name");
    TANDEM_ZONE("root");
    leaf(0);
    TANDEM_ZONE_BEGIN(pair, "pair");
    leaf(1);
    recurse(3);
    TANDEM_ZONE_END(pair);
    for (int i = 0; i < 2; i++) {
        char name[32];
        snprintf(name, sizeof name, "item %d", i);
        TANDEM_ZONE_DYNAMIC(name);
    }
}

/* Prints the OS clock just outside and just inside a zone that outlasts the inline path's span. */
static void timed(void)
{
    uint64_t ns[4] = {clock_read_ns(CLOCK_MONOTONIC_RAW)};
    {
        TANDEM_ZONE("timed");
        ns[1] = clock_read_ns(CLOCK_MONOTONIC_RAW);
        for (int i = 0; i < 4; i++) {
            TANDEM_ZONE("nap");
            sleep_ms(i == 2 ? 450 : 20);
        }
        ns[2] = clock_read_ns(CLOCK_MONOTONIC_RAW);
    }
    ns[3] = clock_read_ns(CLOCK_MONOTONIC_RAW);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ns[0], ns[1], ns[2], ns[3]);
}

__attribute__((noinline)) static void with_stack(void)
{
    TANDEM_ZONE_AS(zone, "stack");
    tandem_zone_set_callstack(zone, 2);
    printf("%" PRIuPTR "\n", (uintptr_t)__builtin_return_address(0));
}

static void described(void)
{
    static char huge[TANDEM_TEXT_MAX + 100];
    memset(huge, 'x', sizeof huge - 1);
    TANDEM_ZONE_AS(outer, "static name");
    tandem_zone_set_text(outer, "one", TANDEM_STRLEN);
    {
        TANDEM_ZONE_AS(inner, "inner");
        tandem_zone_set_value(inner, 1);
        tandem_zone_set_value(inner, UINT64_MAX);
        tandem_zone_set_text(outer, "two and more", 3);
        tandem_zone_set_color(inner, 0x12ab34);
        sleep_ms(250); /* so that both are written out while open */
    }
    tandem_zone_set_name(outer, "renamed", TANDEM_STRLEN);
    tandem_zone_set_text(outer, NULL, 5);
    with_stack();
    TANDEM_ZONE_AS(last, "huge");
    tandem_zone_set_text(last, huge, TANDEM_STRLEN);
}

static void awkward_names(void)
{
    const char *names[] = {"a,b",         "say \"hi\"",  "=1+1",  "two\nlines",
                           "bad\xff\xfe", "\x1b[31mred", "日本語"};
    tandem_thread_set_name("@thread");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        TANDEM_ZONE_DYNAMIC(names[i]);
    }
}

static void *end_requests(void *requests)
{
    TANDEM_ASYNC_END(((tandem_async *)requests)[0]);
    TANDEM_ASYNC_END(((tandem_async *)requests)[1]);
    return NULL;
}

static void asynchronous(void)
{
    tandem_async requests[2], forgotten;
    tandem_thread_set_name("origin");
    for (int i = 0; i < 2; i++)
        TANDEM_ASYNC_BEGIN(requests[i], "request");
    TANDEM_ASYNC_BEGIN(forgotten, "forgotten");
    sleep_ms(10);
    pthread_join(start_thread(end_requests, requests), NULL);
}

static void *end_zone(void *zone)
{
    tandem_zone_end(zone);
    return NULL;
}

static void misuse(void)
{
    TANDEM_ZONE("root");
    TANDEM_ZONE_BEGIN(twice, "twice");
    TANDEM_ZONE_END(twice);
    TANDEM_ZONE_END(twice);
    tandem_zone_set_value(twice, 1);

    TANDEM_ZONE_BEGIN(outer, "outer");
    TANDEM_ZONE_BEGIN(inner, "inner");
    TANDEM_ZONE_END(outer);
    TANDEM_ZONE_END(inner);
    {
        TANDEM_ZONE_AS(here, "here");
        tandem_zone copy = here;
        pthread_join(start_thread(end_zone, &copy), NULL);
    }
    leaf(1);
}

static void deep(void)
{
    long depth = strtol(scenario_argument, NULL, 10);
    tandem_zone *zones = calloc((size_t)depth, sizeof *zones);
    TANDEM_SITE(site, "level");
    for (long i = 0; i < depth; i++)
        zones[i] = tandem_zone_begin(&site);
    while (depth--)
        tandem_zone_end(&zones[depth]);
    free(zones);
}

static void keeps_errno(void)
{
    errno = EDOM;
    for (int i = 0; i < 300000; i++) {
        TANDEM_ZONE_AS(zone, "zone");
        if (i % 1000 == 0) {
            tandem_zone_set_text(zone, "text", TANDEM_STRLEN);
            tandem_zone_set_callstack(zone, 4);
            tandem_thread_set_name("name");
        }
        REQUIRE(errno == EDOM);
    }
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static const char *count_evaluation(int *evaluations)
{
    ++*evaluations;
    return "name";
}

static void footprint(void)
{
    int evaluations = 0;
    TANDEM_ZONE_DYNAMIC(count_evaluation(&evaluations));
    tandem_gpu_new_context(&(tandem_gpu_new_context_data){.period = 1});
    printf("recording=%d evaluations=%d threads=%d\n", tandem_is_recording(), evaluations,
           count_entries("/proc/self/task"));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(tree),          SCENARIO(timed),        SCENARIO(described),
        SCENARIO(awkward_names), SCENARIO(asynchronous), SCENARIO(misuse),
        SCENARIO(deep),          SCENARIO(keeps_errno),  SCENARIO(footprint)};
    return scenario_main(argc, argv, scenarios, COUNT_OF(scenarios));
}
