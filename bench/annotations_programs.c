/* Usage: PROGRAM mandelbrot|stencil|histogram
 * Three programs with different limits. Built plainly they are serial and carry Advisor's
 * annotations; built with OpenMP they are parallel in just the places that are annotated. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef _OPENMP
#define ANNOTATE_EXPAND_NULL
#define PARALLEL_FOR _Pragma("omp parallel for schedule(dynamic)")
#define CRITICAL _Pragma("omp critical")
#else
#define PARALLEL_FOR
#define CRITICAL
#endif
#include <advisor-annotate.h>

/* The work is kept out of line, so that both builds run the same code. */
#define KERNEL static __attribute__((noinline))

KERNEL uint64_t mandelbrot_band(int band)
{
    uint64_t steps = 0;
    for (int row = 0; row < 100; row++)
        for (int column = 0; column < 400; column++) {
            double a = column / 160.0 - 2, b = (band * 100 + row) / 400.0, x = 0, y = 0;
            for (int i = 0; i < 2500 && x * x + y * y < 4; i++, steps++) {
                double next = x * x - y * y + a;
                y = 2 * x * y + b;
                x = next;
            }
        }
    return steps;
}

/* A few bands of very different cost, the dearest last: imbalance. */
static uint64_t mandelbrot(void)
{
    uint64_t steps[5], sum = 0;
    ANNOTATE_SITE_BEGIN(image);
    PARALLEL_FOR
    for (int band = 0; band < 5; band++) {
        ANNOTATE_ITERATION_TASK(band);
        steps[band] = mandelbrot_band(4 - band);
    }
    ANNOTATE_SITE_END();
    for (int band = 0; band < 5; band++)
        sum += steps[band];
    return sum;
}

enum {
    BLOCKS = 32,
    CELLS = 4096
};

/* A Gauss-Seidel sweep, so each cell depends on the one before. */
KERNEL void relax(double *cells, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < CELLS - 1; i++)
            cells[i] = (cells[i - 1] + cells[i + 1] + 1) / 2.001;
}

/* Many short parallel steps, with a serial one after each: Amdahl's law. */
static uint64_t stencil(void)
{
    static double blocks[BLOCKS][CELLS], border[CELLS];
    for (int step = 0; step < 100; step++) {
        ANNOTATE_SITE_BEGIN(step);
        PARALLEL_FOR
        for (int block = 0; block < BLOCKS; block++) {
            ANNOTATE_ITERATION_TASK(block);
            relax(blocks[block], 2);
        }
        ANNOTATE_SITE_END();
        relax(border, 24);
    }
    return (uint64_t)(blocks[1][9] + border[9]);
}

KERNEL void count(uint32_t *bins, uint64_t seed, int samples)
{
    for (uint64_t value = seed * 2 + 1; samples--;) {
        value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
        bins[value >> 58]++;
    }
}

/* Two thirds of each task is under one lock: contention. */
static uint64_t histogram(void)
{
    static uint32_t shared[64];
    ANNOTATE_SITE_BEGIN(fill);
    PARALLEL_FOR
    for (int batch = 0; batch < 1000; batch++) {
        ANNOTATE_ITERATION_TASK(batch);
        uint32_t own[64] = {0};
        count(own, (uint64_t)batch, 50000);
        ANNOTATE_LOCK_ACQUIRE(shared);
        CRITICAL
        count(shared, own[0], 100000);
        ANNOTATE_LOCK_RELEASE(shared);
    }
    ANNOTATE_SITE_END();
    return shared[0];
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    uint64_t result = !strcmp(argv[1], "mandelbrot") ? mandelbrot()
                      : !strcmp(argv[1], "stencil")  ? stencil()
                                                     : histogram();
    printf("%llu\n", (unsigned long long)result);
    return 0;
}
