/* The input is a trace file. Every command that reads one gets it. */
#include <inttypes.h>
#include <stdarg.h>

#include "tests/fuzz/fuzz.h"
#include "tool/cli/cli.h"
#include "tool/viewer/source.h"

enum {
    WORDS_MAX = 12,
    TRACKS_ASKED = 12
};

static const struct command {
    int (*run)(int argc, char **argv);
    const char *line; /* with FILE for the trace, and OUT for a file to write */
} commands[] = {
    {info_main, "info FILE"},
    {info_main, "info FILE --format json"},
    {stats_main, "stats FILE --group-by parent"},
    {stats_main, "stats FILE --format json --group-by size --from 100us --to 2ms"},
    {report_main, "report FILE"},
    {report_main, "report FILE --format json --group-by rank --from 100us --to 2ms"},
    {diff_main, "diff FILE FILE --format json"},
    {suitability_main, "suitability FILE --cores 3"},
    {suitability_main, "suitability FILE --cores 64 --format json"},
    {export_main, "export FILE --format csv"},
    {export_main, "export FILE --format chrome --from 100us --to 2ms"},
    {export_main, "export FILE --format perfetto -o OUT"},
    {export_main, "export FILE --format sqlite -o OUT"},
};

static char *trace_path, *out_path;

static void run_command(const struct command *command)
{
    char *line = text_format("%s", command->line), *rest = line, *words[WORDS_MAX] = {0};
    int count = 0;
    for (char *word; (word = strsep(&rest, " "));)
        words[count++] = !strcmp(word, "FILE")  ? trace_path
                         : !strcmp(word, "OUT") ? out_path
                                                : word;
    cli_command = words[0];
    optind = 0;
    command->run(count, words);
    remove(out_path);
    free(line);
}

__attribute__((format(printf, 2, 3))) static void ask(struct source *source, const char *format,
                                                      ...)
{
    char question[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(question, sizeof question, format, arguments);
    va_end(arguments);
    json_decref(viewer_ask(source, bytes_of_text(question)));
}

/* Looks at the whole of a track, and then closely at the first thing on it. */
static void view_track(struct source *source, size_t track, int64_t length_ns)
{
    char *question = text_format("api/neighbour?track=%zu&row=0&start=-1&order=0", track);
    json_t *reply = viewer_ask(source, bytes_of_text(question));
    json_t *first = json_array_get(json_object_get(reply, "matches"), 0);
    int64_t at_ns = json_integer_value(json_object_get(first, "startNs"));
    json_decref(reply);
    free(question);

    ask(source, "api/track?track=%zu", track);
    ask(source, "api/pixels?bands=%zu.0.4&from=0&step=%" PRId64 "&columns=16&thorough=1", track,
        length_ns / 16 + 1);
    ask(source, "api/pixels?bands=%zu.0.4&from=%" PRId64 "&step=500&columns=64&thorough=0", track,
        at_ns);
    ask(source, "api/zone?track=%zu&row=0&at=%" PRId64 "&step=100", track, at_ns);
    ask(source, "api/launcher?track=%zu&at=%" PRId64, track, at_ns);
    ask(source, "api/launches?track=%zu&from=0&to=%" PRId64, track, length_ns);
    ask(source, "api/neighbour?track=%zu&row=0&start=%" PRId64 "&order=1", track, length_ns);
}

static void view(void)
{
    struct source *source = viewer_open((const char *const *)&trace_path);
    json_t *trace = viewer_ask(source, bytes_of_text("api/trace"));
    int64_t length_ns = json_integer_value(json_object_get(trace, "durationNs"));
    length_ns = MIN(length_ns, INT64_C(1) << 53);
    size_t tracks = json_array_size(json_object_get(trace, "tracks"));
    for (size_t i = 0; i < tracks; i += 1 + tracks / TRACKS_ASKED)
        view_track(source, i, length_ns);
    ask(source, "api/overview?columns=32");
    ask(source, "api/stats?from=0&to=%" PRId64, length_ns);
    ask(source, "api/flame?from=0&to=%" PRId64, length_ns);
    ask(source, "api/find?from=0&to=%" PRId64 "&order=2&text=e", length_ns);
    json_decref(trace);
    source_close(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!trace_path) {
        trace_path = scratch_path("input.tandem");
        out_path = scratch_path("out");
        REQUIRE(freopen("/dev/null", "w", stdout));
    }
    write_file(trace_path, bytes_of(data, size));
    char *error;
    struct trace *trace = trace_open((const char *const *)&trace_path, 1, 0, &error);
    if (!trace) {
        REQUIRE(strstr(error, trace_path));
        free(error);
        return 0;
    }
    check_zones(trace);
    tracy_converse(trace, bytes_of(size % 2 ? "TracyPrf\x4c\0\0\0" : "TracyPrf\x52\0\0\0", 12));
    trace_close(trace);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        run_command(&commands[i]);
    view();
    return 0;
}
