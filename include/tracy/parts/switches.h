/* What every Tracy header starts from: the switches, and the macros that a program may replace. */
#ifndef TANDEM_TRACY_SWITCHES_H
#define TANDEM_TRACY_SWITCHES_H

#include <stddef.h>
#include <stdint.h>

/* Each macro is written once, around TANDEM_TRACY(), which drops its argument unless TRACY_ENABLE
 * is defined. TRACY_ON_DEMAND changes nothing: no event is kept unless the process is recording. */
#if defined(TRACY_ENABLE) && !defined(TANDEM_DISABLE)
#define TANDEM_TRACY_ENABLED
#define TANDEM_TRACY(...) __VA_ARGS__
#define TANDEM_TRACY_OR(otherwise, ...) __VA_ARGS__
#include "abi.h"
#else
#define TANDEM_TRACY(...)
#define TANDEM_TRACY_OR(otherwise, ...) otherwise
#endif

/* The depth of the call stack that the macros without an S attach. */
#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif

#ifndef TracyFunction
#define TracyFunction __func__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TracyConcat
#define TracyConcat(a, b) TracyConcatIndirect(a, b)
#endif
#ifndef TracyConcatIndirect
#define TracyConcatIndirect(a, b) a##b
#endif

/* The name of a zone's site. One line may have several zones, such as a CPU and a GPU one. */
#define TANDEM_TRACY_SITE(zone) TracyConcat(TracyConcat(tandem_tracy_site_, __LINE__), zone)

#endif
