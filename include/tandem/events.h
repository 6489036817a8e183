/* Tandem: frames, plots, messages, memory, locks and fibers. <tandem/tandem.h> includes this, and
 * what it says about safety and text holds here.
 *
 * Series, plots and pools are told apart by the text of their names. The recorder keeps each
 * distinct name, so these should come from a bounded set. A `callstack` argument is how many
 * return addresses to attach, as for tandem_zone_set_callstack(); 0 attaches none. */
#ifndef TANDEM_EVENTS_H
#define TANDEM_EVENTS_H

#include <tandem/base.h>

TANDEM_DECLARATIONS_BEGIN

/* ---- Frames --------------------------------------------------------------------------------- */

/* One frame ends and the next begins. A NULL `series` is the main one. */
TANDEM_API void tandem_frame_mark(const char *series) TANDEM_ELSE();

/* A frame of a series that has gaps between its frames. The two may be on different threads. */
TANDEM_API void tandem_frame_begin(const char *series) TANDEM_ELSE();
TANDEM_API void tandem_frame_end(const char *series) TANDEM_ELSE();

/* A picture of the main series' current frame, or of the one `frames_ago` before it. The pixels
 * are 4 bytes each, RGBA, in rows from the top, or from the bottom if `flipped`. They are copied,
 * so scale the picture down first: 320 by 180 is plenty, and 4 million pixels is the limit. */
TANDEM_API void tandem_frame_image(const void *pixels, uint16_t width, uint16_t height,
                                   uint8_t frames_ago, bool flipped) TANDEM_ELSE();

/* ---- Plots ---------------------------------------------------------------------------------- */

typedef enum tandem_plot_unit {
    TANDEM_PLOT_NUMBER = 0,
    TANDEM_PLOT_BYTES = 1,
    TANDEM_PLOT_PERCENT = 2,
    TANDEM_PLOT_WATTS = 3
} tandem_plot_unit;

TANDEM_API void tandem_plot(const char *name, double value) TANDEM_ELSE();
TANDEM_API void tandem_plot_int(const char *name, int64_t value) TANDEM_ELSE();

/* How a plot is drawn: as steps or as lines, filled or not. An `rgb` of 0 lets the viewer choose.
 */
TANDEM_API void tandem_plot_configure(const char *name, tandem_plot_unit unit, bool steps,
                                      bool filled, uint32_t rgb) TANDEM_ELSE();

/* ---- Messages ------------------------------------------------------------------------------- */

typedef enum tandem_severity {
    TANDEM_SEVERITY_TRACE = 0,
    TANDEM_SEVERITY_DEBUG = 1,
    TANDEM_SEVERITY_INFO = 2,
    TANDEM_SEVERITY_WARNING = 3,
    TANDEM_SEVERITY_ERROR = 4,
    TANDEM_SEVERITY_FATAL = 5
} tandem_severity;

/* A C string, at severity TANDEM_SEVERITY_INFO. */
#define TANDEM_MESSAGE(text) tandem_message(text, TANDEM_STRLEN, TANDEM_SEVERITY_INFO, 0, 0)

TANDEM_API void tandem_message(const char *text, size_t length, tandem_severity severity,
                               uint32_t rgb, int callstack) TANDEM_ELSE();

/* A line about the program as a whole, such as its version. It is kept even during a pause. */
TANDEM_API void tandem_app_info(const char *text, size_t length) TANDEM_ELSE();

/* ---- Memory --------------------------------------------------------------------------------- */

/* Call the first after allocating and the second before freeing, so that an address is never live
 * twice. A NULL `pool` is the default one. A NULL address is ignored. */
TANDEM_API void tandem_memory_alloc(const char *pool, const void *address, size_t size,
                                    int callstack) TANDEM_UNREAD(2) TANDEM_ELSE();
TANDEM_API void tandem_memory_free(const char *pool, const void *address, int callstack)
    TANDEM_UNREAD(2) TANDEM_ELSE();

/* Everything in the pool is freed at once, as when an arena is reset. */
TANDEM_API void tandem_memory_discard(const char *pool) TANDEM_ELSE();

/* ---- Locks ---------------------------------------------------------------------------------- */

/* A lock is known by its address, which is never read. Around a pthread mutex:
 *
 *     tandem_lock_wait(&mutex, TANDEM_EXCLUSIVE);
 *     pthread_mutex_lock(&mutex);
 *     tandem_lock_acquired(&mutex, TANDEM_EXCLUSIVE);
 *     ...
 *     tandem_lock_release(&mutex, TANDEM_EXCLUSIVE);
 *     pthread_mutex_unlock(&mutex);
 *
 * A successful try-lock needs no wait. Locks may be recursive. */
typedef enum tandem_lock_mode {
    TANDEM_EXCLUSIVE = 0,
    TANDEM_SHARED = 1
} tandem_lock_mode;

/* Gives a new lock a name and a source location. Optional, and kept even during a pause. */
#define TANDEM_LOCK_CREATE(lock, name)               \
    do {                                             \
        TANDEM_SITE(tandem_lock_site, name);         \
        tandem_lock_create(lock, &tandem_lock_site); \
    } while (0)

TANDEM_API void tandem_lock_create(const void *lock, tandem_site *site) TANDEM_UNREAD(1)
    TANDEM_ELSE();
TANDEM_API void tandem_lock_set_name(const void *lock, const char *name, size_t length)
    TANDEM_UNREAD(1) TANDEM_ELSE();
TANDEM_API void tandem_lock_destroy(const void *lock) TANDEM_UNREAD(1) TANDEM_ELSE();

TANDEM_API void tandem_lock_wait(const void *lock, tandem_lock_mode mode) TANDEM_ELSE();
TANDEM_API void tandem_lock_acquired(const void *lock, tandem_lock_mode mode) TANDEM_ELSE();
TANDEM_API void tandem_lock_release(const void *lock, tandem_lock_mode mode) TANDEM_ELSE();

/* Ends a wait that did not get the lock, such as one that timed out. */
TANDEM_API void tandem_lock_give_up(const void *lock) TANDEM_ELSE();

/* Says where in the source the calling thread's current hold was taken. */
TANDEM_API void tandem_lock_mark(const void *lock, tandem_site *site) TANDEM_ELSE();

/* ---- Fibers --------------------------------------------------------------------------------- */

/* A fiber or coroutine has its own track and its own nesting, on whichever thread it runs. It
 * takes about 5 KB. These calls are not for signal handlers, and all accept NULL. */
typedef struct tandem_fiber tandem_fiber;

/* NULL when the process is not recording. */
TANDEM_API tandem_fiber *tandem_fiber_create(const char *name) TANDEM_ELSE(NULL);

/* From now on the calling thread's zones and events are the fiber's. It leaves any other fiber. */
TANDEM_API void tandem_fiber_enter(tandem_fiber *fiber) TANDEM_ELSE();

/* They are the thread's own again, and the fiber counts as suspended. */
TANDEM_API void tandem_fiber_leave(void) TANDEM_ELSE();

/* The fiber must not be running on another thread. */
TANDEM_API void tandem_fiber_destroy(tandem_fiber *fiber) TANDEM_ELSE();

TANDEM_DECLARATIONS_END

#endif
