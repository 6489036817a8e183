/* The input is all that a peer sends to the server for Tracy's viewer: a greeting, then queries. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/unpacked.h"
#include "tool/tracy/link.h"

/* The server looks for queries whenever a frame is full, so `padded` gets them answered early. */
static struct trace *open_trace(bool padded)
{
    static const uint8_t text[LINK_TEXT_MAX];
    struct buffer file = read_file(FORMAT_1_TRACE);
    unpacked_trace notes = {0};
    unpacked_read(&notes, buffer_bytes(&file));
    for (size_t i = 0; padded && i <= LINK_FRAME_SIZE / sizeof text; i++)
        memset(unpacked_add(&notes, notes.items[notes.count / 2].instance, NOTE_APP_INFO,
                            bytes_of(text, sizeof text))
                   ->blob.data,
               'x', sizeof text);
    buffer_free(&file);
    file = unpacked_write(&notes, SIZE_MAX, true);
    char *path = scratch_path("served.tandem"), *error;
    write_file(path, buffer_bytes(&file));
    struct trace *trace = trace_open((const char *const *)&path, 1, 0, &error);
    REQUIRE(trace);
    FREE_ALL(path, file.data);
    unpacked_free(&notes);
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
