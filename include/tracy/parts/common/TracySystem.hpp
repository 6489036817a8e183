// Thread names, which Tracy offers even without TRACY_ENABLE.
#ifndef TANDEM_TRACY_SYSTEM_HPP
#define TANDEM_TRACY_SYSTEM_HPP

#include "../switches.h"

namespace tracy
{
inline void SetThreadName(const char *name)
{
    TANDEM_TRACY_OR((void)name, ___tracy_set_thread_name(name));
}

inline void SetThreadNameWithHint(const char *name, int32_t /* group */)
{
    SetThreadName(name);
}
} // namespace tracy

#endif
