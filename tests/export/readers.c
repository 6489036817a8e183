#include "tests/export/readers.h"

#include <inttypes.h>

#include "trace/format/dictionary.h"

void write_row(FILE *rows, const char *name, int64_t start_ns, int64_t end_ns, bool unfinished)
{
    fprintf(rows, unfinished ? "%s|%" PRId64 "|\n" : "%s|%" PRId64 "|%" PRId64 "\n", name, start_ns,
            end_ns);
}

struct open_slice {
    char name[32];
    int64_t start_ns, end_ns;
};

struct track {
    ARRAY(struct open_slice) open;
    int64_t latest_ns;
};

/* What a viewer keeps while it imports. */
struct import {
    struct dictionary track_ids, flow_ids;
    ARRAY(struct track) tracks;
    ARRAY(int64_t) flow_starts; /* INT64_MAX once it has ended */
    size_t flows;
};

static void declare_track(struct import *import, uint64_t id)
{
    assert_int_equal(dictionary_add(&import->track_ids, bytes_of(&id, sizeof id)),
                     import->tracks.count + 1);
    *ARRAY_ADD(import->tracks) = (struct track){0};
}

static struct track *declared_track(struct import *import, uint64_t id)
{
    uint32_t number = dictionary_find(&import->track_ids, bytes_of(&id, sizeof id));
    must(number && import->tracks.items);
    return &import->tracks.items[number - 1];
}

static void follow_flow(struct import *import, uint64_t id, bool starts, int64_t ns)
{
    uint32_t number = dictionary_add(&import->flow_ids, bytes_of(&id, sizeof id));
    assert_int_equal(number > import->flow_starts.count, starts);
    if (starts) {
        *ARRAY_ADD(import->flow_starts) = ns;
    } else if (import->flow_starts.items) {
        assert_true(import->flow_starts.items[number - 1] <= ns);
        import->flow_starts.items[number - 1] = INT64_MAX;
        import->flows++;
    }
}

static size_t end_import(struct import *import)
{
    assert_int_equal(import->flows, import->flow_starts.count);
    for (size_t i = 0; i < import->tracks.count; i++)
        free(import->tracks.items[i].open.items);
    dictionary_free(&import->track_ids);
    dictionary_free(&import->flow_ids);
    FREE_ALL(import->tracks.items, import->flow_starts.items);
    return import->flows;
}

/* ---- Perfetto ------------------------------------------------------------------------------- */

struct packet {
    uint64_t ns, type, track, iid, flow, flow_end, declared;
    char name[32];
};

/* `path` is the field's number after those of the messages around it, such as ".1.11.9". */
static void read_field(struct packet *packet, const char *path, const char *value)
{
    const struct {
        const char *path;
        uint64_t *number;
    } numbers[] = {{".1.8", &packet->ns},           {".1.11.9", &packet->type},
                   {".1.11.11", &packet->track},    {".1.11.10", &packet->iid},
                   {".1.12.2.1", &packet->iid},     {".1.11.47", &packet->flow},
                   {".1.11.48", &packet->flow_end}, {".1.60.1", &packet->declared}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!strcmp(path, numbers[i].path))
            *numbers[i].number = strtoull(value, NULL, 0);
    if (!strcmp(path, ".1.11.23") || !strcmp(path, ".1.12.2.2"))
        snprintf(packet->name, sizeof packet->name, "%.*s", (int)strlen(value) - 2, value + 1);
}

static void import_event(struct import *import, const struct packet *packet, const char *name,
                         FILE *rows)
{
    struct track *track = declared_track(import, packet->track);
    int64_t ns = (int64_t)packet->ns;
    if (packet->flow || packet->flow_end)
        follow_flow(import, packet->flow | packet->flow_end, packet->flow, ns);
    if (packet->type > 2)
        return;
    /* So Perfetto's stable sort by time leaves the track's begins and ends as they are. */
    assert_true(ns >= track->latest_ns);
    track->latest_ns = ns;
    if (packet->type == 1) {
        struct open_slice *slice = ARRAY_ADD(track->open);
        snprintf(slice->name, sizeof slice->name, "%s", name);
        slice->start_ns = ns;
        return;
    }
    assert_true(track->open.count);
    const struct open_slice *slice = &track->open.items[--track->open.count];
    write_row(rows, slice->name, slice->start_ns, ns, false);
}

size_t read_perfetto(const char *path, FILE *rows)
{
    static char interned[4096][sizeof((struct packet *)0)->name];
    memset(interned, 0, sizeof interned);
    char *text = keep(text_format("%s", run_ok("protoc --decode_raw <%s", path).out), free);
    char place[128] = "";
    struct import import = {0};
    struct packet packet = {0};
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        line += strspn(line, " ");
        size_t digits = strspn(line, "0123456789"), length = strlen(place);
        if (digits)
            snprintf(place + length, sizeof place - length, ".%.*s", (int)digits, line);
        if (line[digits] == ':')
            read_field(&packet, place, line + digits + 2);
        if (line[digits] != ' ')
            *strrchr(place, '.') = '\0';
        if (*place)
            continue;
        assert_true(packet.iid < COUNT_OF(interned));
        if (packet.declared)
            declare_track(&import, packet.declared);
        else if (packet.type)
            import_event(&import, &packet, packet.iid ? interned[packet.iid] : packet.name, rows);
        else
            memcpy(interned[packet.iid], packet.name, sizeof packet.name);
        packet = (struct packet){0};
    }
    for (size_t t = 0; t < import.tracks.count; t++)
        for (size_t i = 0; i < import.tracks.items[t].open.count; i++) {
            const struct open_slice *slice = &import.tracks.items[t].open.items[i];
            write_row(rows, slice->name, slice->start_ns, 0, true);
        }
    return end_import(&import);
}

/* ---- Chrome --------------------------------------------------------------------------------- */

static void release_json(void *json)
{
    json_decref(json);
}

json_t *chrome_events(const char *path)
{
    json_error_t error;
    json_t *root = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        fail_msg("%s:%d: %s", path, error.line, error.text);
    return json_object_get(keep(root, release_json), "traceEvents");
}

static void import_slice(struct track *track, struct open_slice slice)
{
    assert_true(slice.start_ns >= track->latest_ns);
    track->latest_ns = slice.start_ns;
    while (track->open.count && track->open.items[track->open.count - 1].end_ns <= slice.start_ns)
        track->open.count--;
    assert_true(!track->open.count ||
                slice.end_ns <= track->open.items[track->open.count - 1].end_ns);
    *ARRAY_ADD(track->open) = slice;
}

size_t read_chrome(const char *path, FILE *rows)
{
    struct import import = {0};
    json_t *events = chrome_events(path);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *phase, *name;
        json_int_t pid, tid, flow = 0;
        double start_us, length_us = 0;
        assert_int_equal(json_unpack(json_array_get(events, i), "{ss ss sI sI sF s?F s?I}", "ph",
                                     &phase, "name", &name, "pid", &pid, "tid", &tid, "ts",
                                     &start_us, "dur", &length_us, "id", &flow),
                         0);
        /* Truncated, as Perfetto does. */
        int64_t start_ns = (int64_t)(start_us * 1e3),
                end_ns = start_ns + (int64_t)(length_us * 1e3);
        uint64_t id = (uint64_t)pid << 32 | (uint64_t)tid;
        if (*phase == 'M' && !strcmp(name, "thread_name"))
            declare_track(&import, id);
        if (flow)
            follow_flow(&import, (uint64_t)flow, *phase == 's', start_ns);
        if (*phase != 'X' && *phase != 'B')
            continue;
        import_slice(declared_track(&import, id),
                     (struct open_slice){"", start_ns, *phase == 'B' ? INT64_MAX : end_ns});
        write_row(rows, name, start_ns, end_ns, *phase == 'B');
    }
    return end_import(&import);
}

/* ---- Tables --------------------------------------------------------------------------------- */

size_t read_sqlite(const char *path, FILE *rows)
{
    assert_string_equal(
        run_ok("sqlite3 %s 'PRAGMA integrity_check; PRAGMA foreign_key_check'", path).out, "ok\n");
    fputs(run_ok("sqlite3 %s 'SELECT name, start_ns, end_ns FROM zones'", path).out, rows);
    return 0;
}

size_t read_csv(const char *path, FILE *rows)
{
    fputs(run_ok("python3 -X utf8 -c 'import csv\n"
                 "for row in csv.DictReader(open(\"%s\", newline=\"\"), strict=True):\n"
                 "    assert None not in row and None not in row.values()\n"
                 "    print(row[\"name\"], row[\"start_ns\"], row[\"end_ns\"], sep=\"|\")'",
                 path)
              .out,
          rows);
    return 0;
}
