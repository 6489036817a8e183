/* Types and helper macros that every Tandem header shares. Include <tandem/tandem.h> instead. */
#ifndef TANDEM_BASE_H
#define TANDEM_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TANDEM_C_BEGIN extern "C" {
#define TANDEM_C_END }
/* Rejects a run-time value at compile time, as C does for a static initialiser. */
#define TANDEM_CONSTANT(text) ::tandem::constant<(text) != nullptr>(text)
extern "C++" {
namespace tandem
{
template <bool> constexpr const char *constant(const char *text)
{
    return text;
}
} // namespace tandem
}
#else
#define TANDEM_C_BEGIN
#define TANDEM_C_END
#define TANDEM_CONSTANT(text) (text)
#endif

/* A function is declared once, as `TANDEM_API type name(...) TANDEM_ELSE(result);`. Under
 * TANDEM_DISABLE that declaration becomes an inline function that returns `result`. */
#ifdef TANDEM_DISABLE
#define TANDEM_API static inline
#define TANDEM_ELSE(result) \
    {                       \
        return result;      \
    }                       \
    struct tandem_site
#define TANDEM_DECLARATIONS_BEGIN                 \
    TANDEM_C_BEGIN _Pragma("GCC diagnostic push") \
        _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")
#define TANDEM_DECLARATIONS_END _Pragma("GCC diagnostic pop") TANDEM_C_END
#else
#define TANDEM_API __attribute__((visibility("default")))
#define TANDEM_ELSE(result)
#define TANDEM_DECLARATIONS_BEGIN TANDEM_C_BEGIN
#define TANDEM_DECLARATIONS_END TANDEM_C_END
#endif

#define TANDEM_INLINE static inline __attribute__((always_inline, unused))
#define TANDEM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TANDEM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TANDEM_JOIN_EXPANDED(a, b) a##b
#define TANDEM_JOIN(a, b) TANDEM_JOIN_EXPANDED(a, b)
#define TANDEM_UNIQUE(prefix) TANDEM_JOIN(prefix, __COUNTER__)

/* These go around a use of TANDEM_UNIQUE, which Clang's -Wpedantic would object to. */
#if defined(__clang__) && __clang_major__ >= 22
#define TANDEM_UNIQUE_BEGIN \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"")
#define TANDEM_UNIQUE_END _Pragma("clang diagnostic pop")
#else
#define TANDEM_UNIQUE_BEGIN
#define TANDEM_UNIQUE_END
#endif

/* The pointer argument at `index` is used only as a number, so what it points to may be unset. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(__NVCC__) && !defined(TANDEM_DISABLE)
#define TANDEM_UNREAD(index) __attribute__((access(none, index)))
#else
#define TANDEM_UNREAD(index)
#endif

/* As a length: the text ends at its NUL. */
#define TANDEM_STRLEN SIZE_MAX

/* Calls `end(&variable)` when the variable's block is left, by a C++ exception too. */
#define TANDEM_SCOPED(end) __attribute__((cleanup(end), unused))

/* A place in the source that begins zones. The strings are copied at first use, so the code that
 * holds a site may be unloaded afterwards. A site must be writable. */
typedef struct tandem_site {
    const char *name; /* NULL: the function's name */
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color; /* 0xRRGGBB; 0 lets the viewer choose */
    uint32_t tag;   /* the recorder's; starts as 0 */
} tandem_site;

/* Defines `variable`, a site for the current source line. `name` is a compile-time constant. */
#define TANDEM_SITE(variable, name) \
    static tandem_site variable = {TANDEM_CONSTANT(name), __func__, __FILE__, __LINE__, 0, 0}

typedef enum tandem_status {
    TANDEM_OK = 0,
    TANDEM_ERROR_ARGUMENT = 1,    /* a NULL or out-of-range argument */
    TANDEM_ERROR_MEMORY = 2,      /* out of memory */
    TANDEM_ERROR_UNSUPPORTED = 3, /* the device or queue cannot be timed */
    TANDEM_ERROR_DRIVER = 4,      /* a driver call failed */
    TANDEM_ERROR_STATE = 5,       /* not possible at this point in the recording */
    TANDEM_ERROR_OUTPUT = 6       /* the trace cannot be written; stderr says why */
} tandem_status;

#endif
