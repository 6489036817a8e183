/* The input is questions to the viewer, one on each line, as in "api/track?track=0". */
#include "tests/fuzz/fuzz.h"
#include "tool/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const path = FORMAT_1_TRACE;
    static struct source *source;
    if (!source)
        source = viewer_open(&path);
    for (struct bytes lines = bytes_of(data, size); lines.size;)
        json_decref(viewer_ask(source, take_until(&lines, '\n')));
    return 0;
}
