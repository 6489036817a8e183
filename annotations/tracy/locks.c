/* Tracy's locks. A handle is only a number, which the recorder takes as the lock's address. */
#include "annotations/tracy/location.h"

static void *announce(const struct ___tracy_source_location_data *location)
{
    /* No real address is this high. */
    static _Atomic uintptr_t next = UINT64_C(1) << 62;
    void *lock = (void *)next++; /* NOLINT(performance-no-int-to-ptr) */
    tandem_lock_create(lock, tandem_tracy_v1_site(location));
    return lock;
}

static void mark(const void *lock, const struct ___tracy_source_location_data *location)
{
    if (tandem_v1_is_awake())
        tandem_lock_mark(lock, tandem_tracy_v1_site(location));
}

/* Returns whether the program should report that it has the lock, which is always harmless. */
static int32_t before_lock(const void *lock, tandem_lock_mode mode)
{
    tandem_lock_wait(lock, mode);
    return 1;
}

static void after_try(const void *lock, tandem_lock_mode mode, int32_t acquired)
{
    if (acquired)
        tandem_lock_acquired(lock, mode);
}

/* ---- Exclusive locks ------------------------------------------------------------------------- */

TracyCLockCtx ___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data *location)
{
    return announce(location);
}

void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock)
{
    tandem_lock_destroy(lock);
}

void ___tracy_mark_lockable_ctx(TracyCLockCtx lock,
                                const struct ___tracy_source_location_data *location)
{
    mark(lock, location);
}

void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char *name, size_t size)
{
    tandem_lock_set_name(lock, name, size);
}

int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock)
{
    return before_lock(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock)
{
    tandem_lock_acquired(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock)
{
    tandem_lock_release(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired)
{
    after_try(lock, TANDEM_EXCLUSIVE, acquired);
}

/* ---- Shared locks ---------------------------------------------------------------------------- */

TracyCSharedLockCtx
___tracy_announce_shared_lockable_ctx(const struct ___tracy_source_location_data *location)
{
    return announce(location);
}

void ___tracy_terminate_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    tandem_lock_destroy(lock);
}

void ___tracy_mark_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                       const struct ___tracy_source_location_data *location)
{
    mark(lock, location);
}

void ___tracy_custom_name_shared_lockable_ctx(TracyCSharedLockCtx lock, const char *name,
                                              size_t size)
{
    tandem_lock_set_name(lock, name, size);
}

int32_t ___tracy_before_lock_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    return before_lock(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_lock_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    tandem_lock_acquired(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_unlock_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    tandem_lock_release(lock, TANDEM_EXCLUSIVE);
}

void ___tracy_after_try_lock_shared_lockable_ctx(TracyCSharedLockCtx lock, int32_t acquired)
{
    after_try(lock, TANDEM_EXCLUSIVE, acquired);
}

int32_t ___tracy_before_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    return before_lock(lock, TANDEM_SHARED);
}

void ___tracy_after_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    tandem_lock_acquired(lock, TANDEM_SHARED);
}

void ___tracy_after_unlock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock)
{
    tandem_lock_release(lock, TANDEM_SHARED);
}

void ___tracy_after_try_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock, int32_t acquired)
{
    after_try(lock, TANDEM_SHARED, acquired);
}
