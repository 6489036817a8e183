/* scale-view FILE: opens a trace in the viewer, and asks for its first picture and its panels. */
#include "bench/view_session.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct session session = {.threads = 1, .rows = 1};
    session_start(&session, argv[1]);
    session_pixels(&session, 0, 0, session.duration_ns, false);
    free(session_get(&session, text_format("api/overview?columns=%d", SCREEN_COLUMNS)));
    const char *panels[] = {"stats?", "flame?", "find?text=e&order=0&"};
    for (size_t i = 0; i < COUNT_OF(panels); i++)
        free(session_get(&session,
                         text_format("api/%sfrom=0&to=%.0f", panels[i], session.duration_ns)));
    session_end(&session);
    return 0;
}
