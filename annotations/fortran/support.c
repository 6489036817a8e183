/* What the module `tracy` cannot do in Fortran. tracy_bindings.f90 declares these. */
#include <tracy/parts/abi.h>

#include "cpu/recorder.h"

/* The next call stack starts at the caller of the procedure that calls this. */
TANDEM_API void tandem_fortran_skip_frame(void)
{
    uint64_t frames[TANDEM_CALLSTACK_MAX];
    if (tandem_recorder_callstack(frames, 2, __builtin_return_address(0)) == 2)
        tandem_recorder_called_from(
            (const void *)(uintptr_t)frames[1]); /* NOLINT(performance-no-int-to-ptr) */
}

/* Fortran's strings have no lasting address, so a fiber is known by the text of its name. */
TANDEM_API void tandem_fortran_fiber_enter(const char *name, size_t size)
{
    const struct recorder_kept *kept =
        tandem_recorder_keep(&(struct recorder_place){.name = recorder_text(name, size)});
    if (kept)
        ___tracy_fiber_enter(kept->texts);
}
