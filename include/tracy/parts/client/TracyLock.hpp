// Mutexes that report their use. Include <tracy/Tracy.hpp> instead.
#ifndef TANDEM_TRACY_LOCK_HPP
#define TANDEM_TRACY_LOCK_HPP

#include "TracyProfiler.hpp"

namespace tracy
{
// For a program that does its own locking. The lock is known by this object's address.
class LockableCtx
{
  public:
    LockableCtx(const SourceLocationData *location)
    {
        tandem_lock_create(this, detail::site_if(true, location));
    }
    LockableCtx(const LockableCtx &) = delete;
    LockableCtx &operator=(const LockableCtx &) = delete;
    ~LockableCtx()
    {
        tandem_lock_destroy(this);
    }

    bool BeforeLock() const
    {
        tandem_lock_wait(this, TANDEM_EXCLUSIVE);
        return true;
    }
    void AfterLock() const
    {
        tandem_lock_acquired(this, TANDEM_EXCLUSIVE);
    }
    void AfterUnlock() const
    {
        tandem_lock_release(this, TANDEM_EXCLUSIVE);
    }
    void AfterTryLock(bool acquired) const
    {
        if (acquired)
            AfterLock();
    }
    void Mark(const SourceLocationData *location) const
    {
        tandem_lock_mark(this, detail::site_if(tandem_v1_is_awake(), location));
    }
    void CustomName(const char *name, size_t size) const
    {
        tandem_lock_set_name(this, name, size);
    }
};

class SharedLockableCtx : public LockableCtx
{
  public:
    using LockableCtx::LockableCtx;

    bool BeforeLockShared() const
    {
        tandem_lock_wait(this, TANDEM_SHARED);
        return true;
    }
    void AfterLockShared() const
    {
        tandem_lock_acquired(this, TANDEM_SHARED);
    }
    void AfterUnlockShared() const
    {
        tandem_lock_release(this, TANDEM_SHARED);
    }
    void AfterTryLockShared(bool acquired) const
    {
        if (acquired)
            AfterLockShared();
    }
};

// A release is noted before the unlock. Holds then never overlap, and nothing touches the object
// once another thread may have destroyed it.
template <class Mutex> class Lockable
{
  public:
    Lockable(const SourceLocationData *location) : context_(location)
    {
    }

    void lock()
    {
        context_.BeforeLock();
        mutex_.lock();
        context_.AfterLock();
    }
    bool try_lock()
    {
        const bool acquired = mutex_.try_lock();
        context_.AfterTryLock(acquired);
        return acquired;
    }
    void unlock()
    {
        context_.AfterUnlock();
        mutex_.unlock();
    }
    void Mark(const SourceLocationData *location)
    {
        context_.Mark(location);
    }
    void CustomName(const char *name, size_t size)
    {
        context_.CustomName(name, size);
    }

  private:
    template <class> friend class SharedLockable;
    Mutex mutex_;
    SharedLockableCtx context_;
};

template <class Mutex> class SharedLockable : public Lockable<Mutex>
{
  public:
    using Lockable<Mutex>::Lockable;

    void lock_shared()
    {
        this->context_.BeforeLockShared();
        this->mutex_.lock_shared();
        this->context_.AfterLockShared();
    }
    bool try_lock_shared()
    {
        const bool acquired = this->mutex_.try_lock_shared();
        this->context_.AfterTryLockShared(acquired);
        return acquired;
    }
    void unlock_shared()
    {
        this->context_.AfterUnlockShared();
        this->mutex_.unlock_shared();
    }
};
} // namespace tracy

#endif
