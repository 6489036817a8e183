/* The clock fits, against simulated clocks whose truth is known. */
#include <math.h>

#include "tests/support/support.h"
#include "trace/gpu_fit.h"
#include "trace/host_clock.h"

#define EPOCH_NS 5e12
#define SAMPLE_INTERVAL_NS 50e6

struct simulation {
    double seconds, period_ns;
    unsigned valid_bits;
    double ppm_before, ppm_after; /* of the halfway point */
    double step_ns;               /* by which the clock jumps there */
    bool announces_step, has_queued, one_sided, no_samples, premapped;
    double sample_error_ns, queued_grain_ns;
    double claimed_period_ns; /* if it is wrong */
    uint64_t seed;
};

struct verdict {
    double worst_ns, mean_bound_ns;
    struct trace_gpu_clock clock;
};

static double uniform(struct simulation *device, double least, double most)
{
    return least + (most - least) * (double)(random_next(&device->seed) % 1000000) / 1e6;
}

static uint64_t ticks_at(const struct simulation *device, double ns)
{
    double half = device->seconds * 0.5e9 + 13e6, after = fmax(ns - half, 0);
    double own_ns = ns + 1e-6 * ((ns - after) * device->ppm_before + after * device->ppm_after) +
                    (after > 0 ? device->step_ns : 0);
    uint64_t ticks = (uint64_t)((own_ns + 61e9) / device->period_ns);
    return ticks << (64 - device->valid_bits) >> (64 - device->valid_bits);
}

static int64_t host(double ns)
{
    return llround(EPOCH_NS + ns);
}

static struct gpu_fit *sampled_fit(struct simulation *device)
{
    ARRAY(struct gpu_sample) samples = {0};
    bool announced = !device->announces_step;
    for (int i = 0; !device->no_samples && i * SAMPLE_INTERVAL_NS <= device->seconds * 1e9; i++) {
        double ns = i * SAMPLE_INTERVAL_NS;
        double before = uniform(device, 100, 700), after = uniform(device, 100, 1500);
        if (uniform(device, 0, 1) < 0.03) /* stalled, on one side */
            *(i % 2 ? &before : &after) += 2e6;
        struct gpu_sample sample = {host(ns + after),
                                    host(ns + (device->one_sided ? after : -before)),
                                    ticks_at(device, ns + device->sample_error_ns),
                                    device->one_sided ? SAMPLE_ONE_SIDED : 0};
        if (!announced && ns > device->seconds * 0.5e9 + 13e6) {
            sample.flags |= SAMPLE_RESTART;
            announced = true;
        }
        *ARRAY_ADD(samples) = sample;
    }
    struct gpu_clock_kind kind = {device->claimed_period_ns ? device->claimed_period_ns
                                                            : device->period_ns,
                                  device->valid_bits, device->premapped};
    struct gpu_fit *fit = gpu_fit_create(kind, samples.items, samples.count);
    free(samples.items);
    return fit;
}

/* Fails the test if any command is outside its bound, or starts before its submit. */
static struct verdict simulate(struct simulation device)
{
    struct gpu_fit *fit = sampled_fit(&device);
    struct work {
        struct gpu_command command;
        double start_ns, end_ns;
    } *all = allocate(200000, sizeof *all), *end = all;
    for (double ns = 1e6; ns < device.seconds * 1e9 - 20e6;) {
        double queued = ns + uniform(&device, 200, 2000),
               start = queued + uniform(&device, 4e3, 80e3);
        double stop = start + uniform(&device, 1e3, 400e3);
        uint64_t first = ticks_at(&device, start);
        if (device.queued_grain_ns)
            queued = floor(queued / device.queued_grain_ns) * device.queued_grain_ns;
        *end++ = (struct work){{.start = first,
                                .length = ticks_at(&device, stop) - first,
                                .queued = device.has_queued ? ticks_at(&device, queued) : 0,
                                .submit_ns = host(ns),
                                .submit_end_ns = host(ns + uniform(&device, 2200, 6000)),
                                .seen_ns = host(stop + uniform(&device, 5e3, 5e6))},
                               start,
                               stop};
        double half = device.seconds * 0.5e9 + 13e6;
        if (device.step_ns && ns < half && stop > half)
            end--; /* its stamps are on two clocks, and say nothing */
        else
            gpu_fit_add(fit, &end[-1].command);
        ns = stop + uniform(&device, 0, 2e6);
    }
    struct verdict verdict = {.clock = gpu_fit_solve(fit)};
    for (const struct work *work = all; work < end; work++) {
        struct gpu_placement placed;
        assert_true(gpu_fit_place(fit, &work->command, &placed));
        double off_ns = (double)MAX(llabs(placed.start_ns - host(work->start_ns)),
                                    llabs(placed.end_ns - host(work->end_ns)));
        if (off_ns > (double)placed.error_ns)
            fail_msg("at %.6f s: off by %.0f ns, bound %ld", work->start_ns / 1e9, off_ns,
                     placed.error_ns);
        assert_true(placed.start_ns >= work->command.submit_ns);
        verdict.worst_ns = fmax(verdict.worst_ns, off_ns);
        verdict.mean_bound_ns += (double)placed.error_ns / (double)(end - all);
    }
    gpu_fit_destroy(fit);
    free(all);
    return verdict;
}

static void drift_that_changes_with_wrap_and_stalls(void **)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        /* At one nanosecond, 36 bits wrap 7.7 s in. */
        struct verdict verdict = simulate((struct simulation){
            20, seed % 2 ? 1 : 52.08, 36, 100, seed % 4 < 2 ? -100 : 0, .seed = seed});
        assert_in_range(verdict.worst_ns, 0, 5000);
        assert_in_range(verdict.mean_bound_ns, 0, 6000);
        assert_int_equal(verdict.clock.segments, 1);
        assert_false(verdict.clock.samples_rejected);
    }
}

static void several_wraps(void **)
{
    struct verdict verdict = simulate((struct simulation){150, 1, 36, 40, 40, .seed = 1});
    assert_in_range(verdict.worst_ns, 0, 2500);
    assert_true(fabs(verdict.clock.drift_ppm - 40) < 0.1);
}

static void a_short_run_does_not_understate_drift(void **)
{
    double mean_ppm = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct simulation device = {0.4, 1, 64, 100, 100, .seed = seed};
        mean_ppm += simulate(device).clock.drift_ppm / 20;
    }
    assert_true(fabs(mean_ppm - 100) < 1);
    assert_true(simulate((struct simulation){0.4, 1, 64, .seed = 1}).clock.drift_ppm == 0);
}

static void queued_stamps_tighten_the_bound(void **)
{
    struct verdict verdict =
        simulate((struct simulation){10, 1, 64, 100, -100, .has_queued = true});
    assert_in_range(verdict.worst_ns, 0, 2500);
    assert_in_range(verdict.mean_bound_ns, 0, 3500);
}

static void coarse_queued_stamps_are_ignored(void **)
{
    struct verdict verdict = simulate(
        (struct simulation){10, 1, 64, 30, 30, .has_queued = true, .queued_grain_ns = 1e6});
    assert_in_range(verdict.worst_ns, 0, 2500);
    assert_false(verdict.clock.samples_rejected);
}

static void a_wrong_calibration_is_rejected(void **)
{
    const double errors_ns[] = {11.85e9, -3e9, 40e3};
    for (size_t i = 0; i < COUNT_OF(errors_ns); i++) {
        struct simulation device = {10, 1, 64, 20, 20, .sample_error_ns = errors_ns[i]};
        device.has_queued = true;
        struct verdict verdict = simulate(device);
        assert_true(verdict.clock.samples_rejected);
        assert_in_range(verdict.worst_ns, 0, 2500);
        device.has_queued = false;
        if (fabs(errors_ns[i]) > 1e9)
            assert_in_range(simulate(device).worst_ns, 0, 25000);
    }
}

static void a_step_starts_a_segment(void **)
{
    const double steps_ns[] = {30e9, -20e9, 400e6};
    for (size_t i = 0; i < 2 * COUNT_OF(steps_ns); i++) {
        struct verdict verdict = simulate((struct simulation){4, 1, 64, 50, 50, steps_ns[i / 2],
                                                              .announces_step = i % 2, .seed = i});
        assert_int_equal(verdict.clock.segments, 2);
        assert_in_range(verdict.worst_ns, 0, 5000);
    }
    /* One too small to tell from the wait for collection still stays inside the bound. */
    assert_int_equal(simulate((struct simulation){4, 1, 64, .step_ns = 300e3}).clock.segments, 2);
}

static void a_wrong_period_is_measured(void **)
{
    struct verdict verdict = simulate((struct simulation){5, 52.08, 64, .claimed_period_ns = 50});
    assert_in_range(verdict.worst_ns, 0, 2500);
}

static void poorer_evidence_gives_honest_bounds(void **)
{
    assert_in_range(simulate((struct simulation){10, 1, 64, 60, 60, .one_sided = true}).worst_ns, 0,
                    15000);
    assert_in_range(simulate((struct simulation){10, 1, 64, 60, 60, .no_samples = true}).worst_ns,
                    0, 25000);
    /* The driver's own mapping is off by 3 µs, and its samples cannot show that. */
    struct verdict verdict =
        simulate((struct simulation){10, 1, 64, .premapped = true, .sample_error_ns = 3000});
    assert_in_range(verdict.worst_ns, 2000, 5000);
}

static void the_host_clock_is_one_line_until_it_jumps(void **)
{
    for (int64_t jump_ns = 0; jump_ns <= 7000000; jump_ns += 7000000) {
        struct host_clock clock = {0};
        uint64_t seed = 5;
        for (int64_t i = 0; i < 5000; i++)
            *ARRAY_ADD(clock.readings) = (struct clock_reading){
                (uint64_t)(i + 100) * 2600000000 + random_next(&seed) % 40, i == 77 ? 90000 : 80,
                i * 1000000000 + (i > 3000 ? jump_ns : 0) + (i == 77 ? 20000 : 0)};
        assert_true(host_clock_fit(&clock, false, 5));
        assert_int_equal(clock.pieces.count, jump_ns ? 3 : 1);
        for (int64_t i = 1; i < 5000; i += 7) {
            uint64_t ticks = (uint64_t)(i + 100) * 2600000000;
            int64_t truth = i * 1000000000 + (i > 3000 ? jump_ns : 0) + 5;
            assert_in_range(clock_piece_ns(host_clock_piece(&clock, ticks), ticks), truth - 30,
                            truth + 30);
        }
        free(clock.pieces.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(drift_that_changes_with_wrap_and_stalls),
                                       cmocka_unit_test(several_wraps),
                                       cmocka_unit_test(a_short_run_does_not_understate_drift),
                                       cmocka_unit_test(queued_stamps_tighten_the_bound),
                                       cmocka_unit_test(coarse_queued_stamps_are_ignored),
                                       cmocka_unit_test(a_wrong_calibration_is_rejected),
                                       cmocka_unit_test(a_step_starts_a_segment),
                                       cmocka_unit_test(a_wrong_period_is_measured),
                                       cmocka_unit_test(poorer_evidence_gives_honest_bounds),
                                       cmocka_unit_test(the_host_clock_is_one_line_until_it_jumps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
