/* Usage: PROGRAM SITES NAMES
 * One zone at each of SITES static locations, then NAMES zones that each have a name of their own.
 */
#include <stdio.h>
#include <stdlib.h>

#include <tracy/TracyC.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    char name[32];
    for (uint32_t line = (uint32_t)strtoul(argv[1], NULL, 10); line; line--) {
        snprintf(name, sizeof name, "function_%u", line);
        struct ___tracy_source_location_data location = {NULL, name, __FILE__, line, 0};
        ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 1));
    }
    for (unsigned long left = strtoul(argv[2], NULL, 10); left; left--) {
        size_t size = (size_t)snprintf(name, sizeof name, "request %lu", left);
        uint64_t location = ___tracy_alloc_srcloc_name(1, "server.c", 8, "serve", 5, name, size);
        ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(location, 1));
    }
    return 0;
}
