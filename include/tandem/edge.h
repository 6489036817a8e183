/* The inline hot path: writes one edge, a zone's begin or end, to the calling thread's stream.
 * Everything here is compiled into users' programs and is therefore ABI, named `tandem_v1_`.
 * Include <tandem/tandem.h> instead. */
#ifndef TANDEM_EDGE_H
#define TANDEM_EDGE_H

#include <tandem/base.h>

TANDEM_C_BEGIN

/* An edge is one word: the counter's low 32 bits, then a tag of 27 bits of site and 4 of kind.
 * A zone's handle holds the tag last written for it, and ending it writes that tag plus one.
 * The top bit of a handle asks for the slow path at its end. */
enum {
    TANDEM_V1_BEGIN = 1,
    TANDEM_V1_END = 2,
    TANDEM_V1_END_AGAIN = 3,
    TANDEM_V1_KIND_MASK = 15,
    TANDEM_V1_SPAN_TICKS = 1 << 30
};

struct tandem_v1_cursor {
    uint64_t *next;
    uint64_t *limit; /* NULL where the cycle counter is not the clock */
    uint64_t base_ticks;
};

#if defined(__x86_64__)
TANDEM_INLINE uint64_t tandem_v1_counter(void)
{
    uint64_t low, high;
    __asm__ __volatile__("rdtsc" : "=a"(low), "=d"(high));
    return high << 32 | low;
}
#elif defined(__aarch64__)
TANDEM_INLINE uint64_t tandem_v1_counter(void)
{
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
#endif

#ifndef TANDEM_DISABLE

/* 0 while no zone may begin, and all ones while recording. Any other value shares no bit with a
 * begin's tag, and so sends every begin to the slow path, which decides. */
extern TANDEM_API uint32_t tandem_v1_recording;

/* NULL before the thread's first zone and while an edge is being written. A signal handler that
 * interrupts an edge therefore takes the slow path, which gives it a second stream. */
extern TANDEM_API __thread struct tandem_v1_cursor *tandem_v1_thread
    __attribute__((tls_model("initial-exec")));

TANDEM_API uint32_t tandem_v1_begin_slow(tandem_site *site);
TANDEM_API void tandem_v1_end_slow(uint32_t tag);

/* The thread pointer is read in volatile assembly because compilers assume that it never changes
 * within a function, and a fiber may resume on another thread. */
#if defined(__x86_64__)
TANDEM_INLINE struct tandem_v1_cursor **tandem_v1_thread_slot(void)
{
    struct tandem_v1_cursor **slot;
    __asm__ __volatile__("movq %%fs:0, %0\n\taddq tandem_v1_thread@gottpoff(%%rip), %0"
                         : "=r"(slot)
                         :
                         : "cc");
    return slot;
}
#elif defined(__aarch64__)
TANDEM_INLINE struct tandem_v1_cursor **tandem_v1_thread_slot(void)
{
    struct tandem_v1_cursor **slot;
    uint64_t offset;
    __asm__ __volatile__("mrs %0, tpidr_el0\n\tadrp %1, :gottprel:tandem_v1_thread\n\t"
                         "ldr %1, [%1, #:gottprel_lo12:tandem_v1_thread]\n\tadd %0, %0, %1"
                         : "=r"(slot), "=r"(offset));
    return slot;
}
#else
#error "Tandem records on x86-64 and aarch64; define TANDEM_DISABLE to build for other processors"
#endif

/* Returns false, having written nothing, when the slow path has to do it. */
TANDEM_INLINE bool tandem_v1_edge(uint32_t tag)
{
    struct tandem_v1_cursor **slot = tandem_v1_thread_slot();
    struct tandem_v1_cursor *cursor = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (TANDEM_UNLIKELY(!cursor))
        return false;
    __atomic_store_n(slot, (struct tandem_v1_cursor *)NULL, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);

    uint64_t *next = cursor->next;
    uint64_t ticks = tandem_v1_counter();
    bool fits = TANDEM_LIKELY((uintptr_t)next < (uintptr_t)cursor->limit) &&
                TANDEM_LIKELY(ticks - cursor->base_ticks < TANDEM_V1_SPAN_TICKS);
    if (fits) {
        *next = ticks << 32 | tag;
        /* Release: the word must be visible before the cursor that covers it. The matching
         * acquire is in spool_stream_end(). */
        __atomic_store_n(&cursor->next, next + 1, __ATOMIC_RELEASE);
    }

    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(slot, cursor, __ATOMIC_RELAXED);
    return fits;
}

TANDEM_INLINE bool tandem_v1_is_awake(void)
{
    return __atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED);
}

/* Returns the zone's tag, or 0 when it is not being recorded. */
TANDEM_INLINE uint32_t tandem_v1_begin(tandem_site *site)
{
    uint32_t mask = __atomic_load_n(&tandem_v1_recording, __ATOMIC_RELAXED);
    if (!mask)
        return 0;
    uint32_t tag = __atomic_load_n(&site->tag, __ATOMIC_RELAXED) & mask;
    if (TANDEM_LIKELY(tag && tandem_v1_edge(tag)))
        return tag;
    return tandem_v1_begin_slow(site);
}

/* Returns the tag that the zone's handle holds from now on. */
TANDEM_INLINE uint32_t tandem_v1_end(uint32_t tag)
{
    if (!tag)
        return 0;
    if (TANDEM_UNLIKELY((int32_t)tag < 0 || !tandem_v1_edge(tag + 1)))
        tandem_v1_end_slow(tag + 1);
    return (tag & INT32_MAX & ~(uint32_t)TANDEM_V1_KIND_MASK) | TANDEM_V1_END;
}

#else

TANDEM_INLINE bool tandem_v1_is_awake(void)
{
    return false;
}

TANDEM_INLINE uint32_t tandem_v1_begin(tandem_site *site)
{
    (void)site;
    return 0;
}

TANDEM_INLINE uint32_t tandem_v1_end(uint32_t tag)
{
    return tag;
}

#endif

TANDEM_C_END

#endif
