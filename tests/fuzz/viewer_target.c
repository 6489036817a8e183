/* The input is questions to the viewer, one on each line, as in "api/track?track=0". */
#include "tests/fuzz/fuzz.h"
#include "tool/text.h"
#include "tool/viewer/source.h"

enum {
    COPIES = 80
};

/* One thread's zones, and its launches, again and again: enough to be drawn from summaries. */
static char *write_long_trace(void)
{
    unpacked_trace notes = read_notes(INPUTS "/trace/launches");
    for (size_t i = 0, count = notes.count; i < count; i++)
        for (uint64_t copy = 1; notes.items[i].type == NOTE_CHUNK && copy < COPIES; copy++) {
            uint64_t *fields = unpacked_add_copy(&notes, notes.items[i])->fields;
            fields[CHUNK_FIRST_TICKS] += copy * fields[CHUNK_SPAN_TICKS];
        }
    char *path = scratch_path("long.tandem");
    write_notes(path, &notes);
    return path;
}

static struct source *sources[2];

static void close_sources(void)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        source_close(sources[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *paths[] = {FORMAT_1_TRACE, NULL};
    if (!paths[1]) {
        paths[1] = write_long_trace();
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            sources[i] = viewer_open(&paths[i]);
        atexit(close_sources);
    }
    /* A line that starts with a slash is about the long trace. */
    for (struct bytes lines = bytes_of(data, size); lines.size;) {
        struct bytes line = take_until(&lines, '\n');
        bool slash = line.size && *line.data == '/';
        json_decref(viewer_ask(sources[slash], bytes_of(line.data + slash, line.size - slash)));
    }
    return 0;
}
