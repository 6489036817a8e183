/* Programs for the viewer's tests to look at: viewer-scenes SCENE [SEED]. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "cpu/recorder.h"
#include "tests/support/support.h"

static uint64_t state;

static uint64_t random_below(uint64_t bound)
{
    return random_next(&state) % bound;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void spin(int64_t ns)
{
    for (int64_t end = now_ns() + ns; now_ns() < end;)
        ;
}

/* ---- A device whose clock is the host's ----------------------------------------------------- */

static void device_open(void)
{
    tandem_gpu_new_context_data data = {.period = 1, .type = TANDEM_GPU_CUSTOM, .context = 1};
    data.bracket.before = tandem_gpu_host_ticks();
    data.gpuTime = now_ns();
    data.bracket.after = tandem_gpu_host_ticks();
    tandem_gpu_new_context(&data);
    tandem_gpu_context_name(&(tandem_gpu_context_name_data){1, "queue", 5});
}

/* Uses that query id and the next. */
static void device_submit(uint32_t id)
{
    TANDEM_SITE(site, "kernel");
    TANDEM_ZONE("launch");
    tandem_gpu_zone_begin(&(tandem_gpu_zone_begin_data){(uintptr_t)&site, id, 1});
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){id + 1, 1});
}

/* Submits the work, waits for it, and then reports it. */
static void device_run(size_t count, uint64_t delay_ns, uint64_t length_ns)
{
    int64_t *times = calloc(2 * count, sizeof *times);
    int64_t last_ns = 0;
    for (uint32_t id = 0; id < 2 * count; id += 2) {
        device_submit(id);
        int64_t start_ns = now_ns() + (int64_t)delay_ns;
        int64_t end_ns = start_ns + (int64_t)(length_ns / 2 + random_below(length_ns));
        times[id] = start_ns;
        times[id + 1] = end_ns;
        last_ns = MAX(last_ns, end_ns);
    }
    spin(last_ns - now_ns());
    for (uint32_t id = 0; id < 2 * count; id++)
        tandem_gpu_time(&(tandem_gpu_time_data){times[id], id, 1});
    free(times);
}

/* ---- Scenes --------------------------------------------------------------------------------- */

/* Makes about `zones` zones, of lengths that span many orders of magnitude. */
static void random_tree(uint64_t zones)
{
    static tandem_site sites[] = {{.name = "a"}, {.name = "b"}, {.name = "c", .color = 0x123456}};
    tandem_zone zone = tandem_zone_begin(&sites[random_below(COUNT_OF(sites))]);
    if (!random_below(50))
        tandem_zone_set_name(zone, "renamed", TANDEM_STRLEN);
    if (!random_below(50))
        tandem_zone_set_color(zone, 0xabcdef);
    if (!random_below(5000))
        spin((int64_t)random_below(300000));
    for (uint64_t left = zones - 1, part; left; left -= part) {
        part = 1 + random_below(random_below(4) ? MIN(left, 8) : (left + 1) / 2);
        random_tree(part);
    }
    tandem_zone_end(&zone);
}

static void nest(int depth)
{
    TANDEM_ZONE("nested");
    if (depth > 1)
        nest(depth - 1);
    else
        spin(500000);
}

static void scene_random(void)
{
    tandem_async jobs[8] = {{0}};
    device_open();
    for (int round = 0; round < 12; round++) {
        random_tree(1 + random_below(60000));
        for (int i = 0; i < 1000; i++) {
            tandem_async *job = &jobs[random_below(COUNT_OF(jobs))];
            if (job->id)
                TANDEM_ASYNC_END(*job);
            TANDEM_ASYNC_BEGIN(*job, "job");
        }
        device_run(1 + random_below(1500), random_below(100000), 1 + random_below(3000));
    }
    nest(SUMMARY_DEPTHS + 6);
    TANDEM_ZONE_BEGIN(left_open, "left open");
    (void)left_open;
    random_tree(1000);
}

static void scene_rare(void)
{
    TANDEM_ZONE("whole");
    for (int i = 0; i < 2000000; i++) {
        TANDEM_ZONE("short");
        if (i == 1234567)
            spin(2000000);
    }
}

/* Work of 100 ns every microsecond, but for one of 20 us. The device's times hold no noise. */
static void scene_outlier(void)
{
    const uint32_t count = 20000, outlier = 12345;
    device_open();
    for (uint32_t i = 0; i < count; i++)
        device_submit(2 * i);
    int64_t at_ns = now_ns();
    spin(25000000);
    for (uint32_t i = 0; i < count; i++, at_ns += 900) {
        tandem_gpu_time(&(tandem_gpu_time_data){at_ns, 2 * i, 1});
        at_ns += i == outlier ? 20000 : 100;
        tandem_gpu_time(&(tandem_gpu_time_data){at_ns, 2 * i + 1, 1});
    }
}

static void *run_worker(void *argument)
{
    char name[32];
    snprintf(name, sizeof name, "worker %d", *(int *)argument);
    tandem_thread_set_name(name);
    TANDEM_ZONE("work");
    return NULL;
}

static void scene_tracks(void)
{
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_worker, &i) || pthread_join(thread, NULL))
            exit(1);
    }
}

/* Everything that can be said about a zone, and everything that can go wrong. */
static void scene_odd(void)
{
    static const char markup[] = "<img src=x onerror=alert(1)>\xff&amp;";
    tandem_thread_set_name(markup);
    device_open();
    TANDEM_ZONE_BEGIN(left_open, "left open");
    (void)left_open;
    TANDEM_ZONE_BEGIN(zone, "described");
    tandem_zone_set_name(zone, markup, TANDEM_STRLEN);
    tandem_zone_set_text(zone, "<b>first</b>", TANDEM_STRLEN);
    tandem_zone_set_text(zone, "second", TANDEM_STRLEN);
    tandem_zone_set_value(zone, UINT64_MAX);
    tandem_zone_set_color(zone, 0x203080);
    tandem_zone_set_callstack(zone, 4);
    tandem_recorder_attribute(zone, ATTRIBUTE_NUMBER, bytes_of("bytes\0\x2a", 7));
    tandem_recorder_attribute(zone, ATTRIBUTE_STRING, bytes_of("grid\0<8,8>", 10));
    spin(20000000);
    TANDEM_ZONE_END(zone);

    device_run(3, 3000000, 4000000);
    nest(20);
    uint64_t stall[STALL_FIELDS] = {[STALL_STREAM] = tandem_recorder_stream(),
                                    [STALL_BEGIN_TICKS] = tandem_recorder_ticks()};
    spin(5000000);
    stall[STALL_SPAN_TICKS] = tandem_recorder_ticks() - stall[STALL_BEGIN_TICKS];
    tandem_recorder_note(NOTE_STALL, stall, STALL_FIELDS, NO_BYTES);
    uint64_t dropped[DROPPED_FIELDS] = {[DROPPED_STREAM] = stall[STALL_STREAM],
                                        [DROPPED_ZONES] = 7};
    tandem_recorder_note(NOTE_DROPPED, dropped, DROPPED_FIELDS, NO_BYTES);
    tandem_gpu_zone_end(&(tandem_gpu_zone_end_data){99, 1});
    spin(2000000);
}

/* A zone of 137 ns, three days in. Ticks must be nanoseconds: TANDEM_CLOCK=os. */
static void scene_days(void)
{
    TANDEM_SITE(site, "late");
    TANDEM_ZONE("early");
    uint64_t start = tandem_recorder_ticks() + UINT64_C(3) * 86400 * 1000000000;
    uint64_t fields[SPAN_ASYNC_END_FIELDS] = {[SPAN_TICKS] = start + 137,
                                              [SPAN_ID] = tandem_recorder_span_id(),
                                              [SPAN_STREAM] = tandem_recorder_stream(),
                                              [SPAN_BEGIN_TICKS] = start};
    tandem_recorder_event(EVENT_SPAN_END, tandem_recorder_site(&site), fields, COUNT_OF(fields),
                          NO_BYTES);
}

/* ---- A game, with every kind of event ------------------------------------------------------- */

enum {
    GAME_FRAMES = 24,
    SLOW_FRAME = 15
};

static pthread_mutex_t world = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;
static tandem_fiber *script;

static void lock_world(void)
{
    tandem_lock_wait(&world, TANDEM_EXCLUSIVE);
    pthread_mutex_lock(&world);
    tandem_lock_acquired(&world, TANDEM_EXCLUSIVE);
}

static void unlock_world(void)
{
    tandem_lock_release(&world, TANDEM_EXCLUSIVE);
    pthread_mutex_unlock(&world);
}

static void run_script(void)
{
    static tandem_zone quest;
    static int steps;
    TANDEM_SITE(site, "quest");
    tandem_fiber_enter(script);
    if (steps % 4 == 0)
        quest = tandem_zone_begin(&site);
    spin(1000000);
    if (steps++ % 4 == 3)
        tandem_zone_end(&quest);
    tandem_fiber_leave();
}

static void *run_audio(void *unused)
{
    tandem_thread_set_name("audio");
    for (int frame = 0; frame < GAME_FRAMES; frame++) {
        pthread_barrier_wait(&turn);
        {
            TANDEM_ZONE("mix");
            lock_world();
            spin(700000);
            unlock_world();
        }
        if (frame % 2)
            run_script();
        pthread_barrier_wait(&turn);
    }
    return unused;
}

__attribute__((noinline)) static void load_texture(int frame)
{
    static char textures[GAME_FRAMES];
    tandem_memory_alloc("textures", &textures[frame], 1000000, 2);
    if (frame == SLOW_FRAME)
        tandem_message("<b>cache</b> miss", TANDEM_STRLEN, TANDEM_SEVERITY_WARNING, 0, 2);
    if (frame % 3 == 2)
        tandem_memory_free("textures", &textures[frame - 1], 0);
    spin(1000); /* or the last call would be a jump, and leave this out of its stack */
}

static void play_frame(int frame)
{
    static uint8_t pixels[90][160][4];
    TANDEM_ZONE("tick");
    {
        TANDEM_ZONE_AS(zone, "physics");
        if (frame == SLOW_FRAME)
            tandem_zone_set_text(zone, "a Pile-Up of crates", TANDEM_STRLEN);
        lock_world();
        pthread_barrier_wait(&turn);
        usleep(frame == SLOW_FRAME ? 150000 : 3000);
        unlock_world();
    }
    if (frame % 2 == 0)
        run_script();
    {
        TANDEM_ZONE("render");
        load_texture(frame);
        device_run(2, 500000, 2000000);
    }
    for (size_t y = 0; y < COUNT_OF(pixels); y++)
        for (size_t x = 0; x < COUNT_OF(pixels[y]); x++)
            memcpy(pixels[y][x],
                   (uint8_t[]){(uint8_t)(10 * frame), (uint8_t)x, (uint8_t)(2 * y), 255}, 4);
    tandem_frame_image(pixels, COUNT_OF(pixels[0]), COUNT_OF(pixels), 0, false);
    tandem_plot_int("crates", frame * frame % 50);
    pthread_barrier_wait(&turn);
}

static void scene_game(void)
{
    pthread_t audio;
    tandem_thread_set_name("main");
    tandem_app_info("build 7", TANDEM_STRLEN);
    TANDEM_LOCK_CREATE(&world, "world");
    TANDEM_MESSAGE("level loaded");
    script = tandem_fiber_create("script");
    device_open();
    if (pthread_barrier_init(&turn, NULL, 2) || pthread_create(&audio, NULL, run_audio, NULL))
        exit(1);
    tandem_frame_mark(NULL);
    for (int frame = 0; frame < GAME_FRAMES; frame++) {
        play_frame(frame);
        tandem_frame_mark(NULL);
    }
    pthread_join(audio, NULL);
    tandem_pause();
    usleep(30000);
    tandem_resume();
    TANDEM_MESSAGE("done");
}

/* More events than stay in memory. Each series has one value that stands out. */
static void scene_flood(void)
{
    for (int i = 0; i < 200000; i++) {
        tandem_plot_int("level", i == 123456 ? 1000 : i % 10);
        tandem_frame_mark(NULL);
        if (i % 10 == 0)
            tandem_message(i == 70000 ? "needle" : "hay", TANDEM_STRLEN,
                           i == 70000 ? TANDEM_SEVERITY_ERROR : TANDEM_SEVERITY_DEBUG, 0, 0);
    }
}

/* Until its stdin closes or gives a "q". Any other byte starts a second thread. */
static void scene_live(void)
{
    int number = 1;
    for (struct pollfd input = {.events = POLLIN};;) {
        TANDEM_ZONE("beat");
        tandem_frame_mark(NULL);
        pthread_t thread;
        char byte;
        if (poll(&input, 1, 20) > 0 &&
            (read(STDIN_FILENO, &byte, 1) < 1 || byte == 'q' ||
             pthread_create(&thread, NULL, run_worker, &number) || pthread_join(thread, NULL)))
            return;
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"random", scene_random}, {"rare", scene_rare},   {"outlier", scene_outlier},
                  {"tracks", scene_tracks}, {"odd", scene_odd},     {"days", scene_days},
                  {"game", scene_game},     {"flood", scene_flood}, {"live", scene_live}};
    state = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    for (size_t i = 0; argc > 1 && i < COUNT_OF(scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
