/* The input is all that a peer sends to the server for Tracy's viewer: a greeting, then queries. */
#include "tests/fuzz/fuzz.h"
#include "tool/tracy/link.h"

/* The server looks for queries whenever a frame is full, so `padded` gets them answered early. */
static struct trace *open_trace(bool padded)
{
    static char text[LINK_TEXT_MAX];
    memset(text, 'x', sizeof text);
    unpacked_trace notes = read_notes(FORMAT_1_TRACE);
    for (size_t i = 0; padded && i <= LINK_FRAME_SIZE / sizeof text; i++)
        unpacked_add(&notes, notes.items[notes.count / 2].instance, NOTE_APP_INFO,
                     bytes_of(text, sizeof text));
    char *path = scratch_path("served.tandem"), *error;
    write_notes(path, &notes);
    struct trace *trace = trace_open((const char *const *)&path, 1, 0, &error);
    REQUIRE(trace);
    free(path);
    return trace;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct trace *traces[2];
    bool padded = size % 2;
    if (!traces[padded])
        traces[padded] = open_trace(padded);
    tracy_converse(traces[padded], bytes_of(data, MIN(size, PEER_BYTES_MAX)));
    return 0;
}
