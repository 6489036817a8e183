/* Turns Tracy's source locations, static and allocated, into sites. No lookup takes a lock, and
 * nothing here calls malloc, which may itself be instrumented. */
#ifndef TANDEM_ANNOTATIONS_TRACY_LOCATION_H
#define TANDEM_ANNOTATIONS_TRACY_LOCATION_H

#include <stdatomic.h>

#include <tracy/parts/abi.h>

#include "cpu/recorder.h"

/* Defines the function before it as another name for `target`. */
#define SAME_AS(target) __attribute__((alias(#target)))

/* For an exported function to pass `depth` on with: the call stack then starts at its caller. */
#define FROM_CALLER(depth) \
    ((depth) > 0 ? (tandem_recorder_called_from(__builtin_return_address(0)), (depth)) : 0)

enum {
    LOCATION_CACHE_SLOTS = 1 << 16
};

/* By address, the site that a location last had. Neighbouring locations get neighbouring slots. */
extern __attribute__((
    visibility("hidden"))) struct recorder_kept *_Atomic location_cache[LOCATION_CACHE_SLOTS];

static inline struct recorder_kept *_Atomic *
location_slot(const struct ___tracy_source_location_data *location)
{
    return &location_cache[(uintptr_t)location / sizeof *location % LOCATION_CACHE_SLOTS];
}

/* A location that can never change is the `owner` of its site, and its address is proof enough.
 * For any other this gives NULL, and tandem_tracy_v1_site() compares the contents. */
static inline tandem_site *
location_constant_site(const struct ___tracy_source_location_data *location)
{
    struct recorder_kept *kept =
        atomic_load_explicit(location_slot(location), memory_order_acquire);
    return kept && location && atomic_load_explicit(&kept->owner, memory_order_relaxed) == location
               ? &kept->site
               : NULL;
}

/* An allocated location is the address of a kept site. Once a line of source has had many names or
 * colours, a new one is instead lent a place until its begin, so that memory stays bounded. */
struct variant {
    tandem_site *site; /* the line's, with no name or colour */
    uint32_t color, name_size;
    char name[232];
};

static inline bool location_is_lent(uint64_t location)
{
    return location & 1;
}

static inline tandem_site *location_kept_site(uint64_t location)
{
    return (tandem_site *)(uintptr_t)location; /* NOLINT(performance-no-int-to-ptr) */
}

/* Copies a lent location and frees its place. False, and a problem, if that was done before. */
bool location_take(uint64_t location, struct variant *variant);

#endif
