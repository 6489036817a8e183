/* An SQLite database. docs/export.md describes the schema. */
#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>

#include "tool/export/series.h"

/* There is no journal, because a file that is not finished is thrown away. */
static const char tables[] =
    "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "PRAGMA user_version = 1; BEGIN;"
    "CREATE TABLE trace(start_ns INTEGER, end_ns INTEGER, version TEXT);"
    "CREATE TABLE processes(id INTEGER PRIMARY KEY, pid INTEGER, rank INTEGER, host TEXT,"
    " name TEXT, command TEXT, start_ns INTEGER, end_ns INTEGER, dropped_zones INTEGER);"
    "CREATE TABLE tracks(id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes,"
    " kind TEXT, name TEXT, tid INTEGER, api TEXT, device TEXT);"
    "CREATE TABLE sites(id INTEGER PRIMARY KEY, name TEXT, function TEXT, file TEXT, line INTEGER);"
    "CREATE TABLE zone_rows(id INTEGER PRIMARY KEY, parent_id INTEGER,"
    " track_id INTEGER REFERENCES tracks, site_id INTEGER REFERENCES sites, start_ns INTEGER,"
    " duration_ns INTEGER, self_ns INTEGER, depth INTEGER, name TEXT);"
    "CREATE TABLE launches(zone_id INTEGER PRIMARY KEY REFERENCES zone_rows,"
    " thread_id INTEGER REFERENCES tracks, submit_ns INTEGER, error_ns INTEGER, work TEXT);"
    "CREATE TABLE arguments(zone_id INTEGER REFERENCES zone_rows, key TEXT, value,"
    " PRIMARY KEY(zone_id, key)) WITHOUT ROWID;"
    "CREATE TABLE series(id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes,"
    " kind TEXT, name TEXT, unit TEXT);"
    "CREATE TABLE samples(series_id INTEGER REFERENCES series, ns INTEGER, value REAL);"
    "CREATE TABLE frames(series_id INTEGER REFERENCES series, number INTEGER, start_ns INTEGER,"
    " end_ns INTEGER);"
    "CREATE TABLE messages(process_id INTEGER REFERENCES processes,"
    " track_id INTEGER REFERENCES tracks, ns INTEGER, severity TEXT, text TEXT, callstack TEXT);"
    "CREATE VIEW zones AS SELECT z.id, z.parent_id,"
    " CASE t.kind WHEN 'gpu' THEN 'gpu' ELSE 'cpu' END AS kind, p.pid, p.rank, p.host,"
    " t.name AS track, z.track_id, coalesce(z.name, s.name) AS name, z.start_ns,"
    " z.start_ns + z.duration_ns AS end_ns, z.duration_ns, z.self_ns, z.depth, l.submit_ns,"
    " l.error_ns, s.function, s.file, s.line FROM zone_rows z"
    " JOIN tracks t ON t.id = z.track_id JOIN processes p ON p.id = t.process_id"
    " JOIN sites s ON s.id = z.site_id LEFT JOIN launches l ON l.zone_id = z.id;";

enum table {
    TRACE,
    PROCESSES,
    TRACKS,
    SITES,
    ZONES,
    LAUNCHES,
    ARGUMENTS,
    SERIES,
    SAMPLES,
    FRAMES,
    MESSAGES,
    TABLE_COUNT
};

static const struct {
    const char *name;
    size_t columns;
} shapes[TABLE_COUNT] = {{"trace", 3},     {"processes", 9}, {"tracks", 7},    {"sites", 5},
                         {"zone_rows", 9}, {"launches", 5},  {"arguments", 3}, {"series", 5},
                         {"samples", 3},   {"frames", 4},    {"messages", 6}};

/* Running a statement costs more than a row does, so one inserts many. */
enum {
    ROWS_AT_ONCE = 64
};

struct cell {
    int type; /* SQLITE_NULL and so on */
    union {
        int64_t integer;
        double real;
        struct bytes text;
        struct {
            size_t offset, size;
        } kept; /* a text, once it is in the table's buffer */
    };
};

struct pending_rows {
    sqlite3_stmt *insert; /* of ROWS_AT_ONCE rows */
    size_t rows;
    ARRAY(struct cell) cells;
    struct buffer texts;
};

struct database {
    struct exporter exporter;
    sqlite3 *connection;
    struct pending_rows pending[TABLE_COUNT];
    int64_t *first_site; /* by process */
    int64_t zones, zone_id;
    uint32_t series;
    const struct trace_track *track;
    ARRAY(int64_t) open_ids; /* by depth: the id that a zone's children have chosen for it, or 0 */
};

static const struct cell null = {.type = SQLITE_NULL};

static struct cell integer(int64_t value)
{
    return (struct cell){SQLITE_INTEGER, .integer = value};
}

static struct cell integer_if(bool present, int64_t value)
{
    return present ? integer(value) : null;
}

static struct cell bytes_cell(struct bytes value)
{
    return value.data ? (struct cell){SQLITE_TEXT, .text = value} : null;
}

static struct cell text(const char *value)
{
    return bytes_cell(bytes_of_text(value));
}

static void check(struct database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || database->exporter.error)
        return;
    int cause = sqlite3_system_errno(database->connection);
    if (!cause && status == SQLITE_IOERR) /* as in a commit */
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    database->exporter.error = status == SQLITE_FULL    ? ENOSPC
                               : status == SQLITE_NOMEM ? ENOMEM
                               : cause                  ? cause
                                                        : EIO;
}

static sqlite3_stmt *prepare_insert(struct database *database, enum table table, size_t rows)
{
    sqlite3_str *sql = sqlite3_str_new(database->connection);
    sqlite3_str_appendf(sql, "INSERT OR FAIL INTO %s VALUES", shapes[table].name);
    for (size_t row = 0; row < rows; row++) {
        sqlite3_str_appendall(sql, row ? ",(?" : "(?");
        for (size_t column = 1; column < shapes[table].columns; column++)
            sqlite3_str_appendall(sql, ",?");
        sqlite3_str_appendall(sql, ")");
    }
    char *statement = sqlite3_str_finish(sql);
    sqlite3_stmt *insert = NULL;
    check(database, sqlite3_prepare_v2(database->connection, statement, -1, &insert, NULL));
    sqlite3_free(statement);
    return insert;
}

static void insert_pending(struct database *database, enum table table)
{
    struct pending_rows *pending = &database->pending[table];
    size_t rows = pending->rows;
    if (rows < ROWS_AT_ONCE || !pending->insert) {
        sqlite3_finalize(pending->insert);
        pending->insert = rows ? prepare_insert(database, table, rows) : NULL;
    }
    sqlite3_stmt *insert = database->exporter.error ? NULL : pending->insert;
    for (int i = 0; insert && i < (int)pending->cells.count; i++) {
        const struct cell *cell = &pending->cells.items[i];
        if (cell->type == SQLITE_INTEGER)
            sqlite3_bind_int64(insert, i + 1, cell->integer);
        else if (cell->type == SQLITE_FLOAT)
            sqlite3_bind_double(insert, i + 1, cell->real);
        else if (cell->type == SQLITE_TEXT)
            sqlite3_bind_text(insert, i + 1, (char *)pending->texts.data + cell->kept.offset,
                              (int)cell->kept.size, SQLITE_STATIC);
        else
            sqlite3_bind_null(insert, i + 1);
    }
    if (insert) {
        check(database, sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    pending->rows = pending->cells.count = pending->texts.size = 0;
}

static void add_cells(struct database *database, enum table table, const struct cell *cells)
{
    struct pending_rows *pending = &database->pending[table];
    for (size_t i = 0; i < shapes[table].columns; i++) {
        struct cell *cell = ARRAY_ADD(pending->cells);
        *cell = cells[i];
        if (cell->type != SQLITE_TEXT)
            continue;
        struct bytes clean = exporter_clean(&database->exporter, cells[i].text);
        cell->kept.offset = pending->texts.size;
        cell->kept.size = clean.size;
        buffer_append(&pending->texts, clean.data, clean.size);
    }
    if (++pending->rows == ROWS_AT_ONCE)
        insert_pending(database, table);
}
#define ADD_ROW(database, table, ...) add_cells(database, table, (struct cell[]){__VA_ARGS__})

/* ---- Rows ----------------------------------------------------------------------------------- */

static void add_processes(struct database *database, const struct trace *trace)
{
    ADD_ROW(database, TRACE, integer(trace->start_ns), integer(trace->end_ns),
            text(TANDEM_VERSION));
    int64_t sites = 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct trace_process *process = trace->processes.items[i];
        ADD_ROW(database, PROCESSES, integer(process->index), integer(process->pid),
                integer_if(process->rank >= 0, process->rank), text(process->host),
                text(process->name), text(process->command), integer(process->start_ns),
                integer(process->end_ns), integer((int64_t)process->dropped_zones));
        database->first_site[i] = sites;
        for (uint32_t id = 0; id < process->sites.count; id++) {
            const struct trace_site *site = trace_site(process, id);
            ADD_ROW(database, SITES, integer(sites++), text(site->name), text(site->function),
                    text(site->file), integer(site->line));
        }
    }
}

static void add_tracks(struct database *database, const struct trace *trace)
{
    static const char *const kinds[] = {
        [TRACK_THREAD] = "thread", [TRACK_ASYNC] = "async", [TRACK_GPU] = "gpu"};
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct trace_track *track = trace->tracks.items[i];
        ADD_ROW(database, TRACKS, integer(track->index), integer(track->process->index),
                text(track->fiber ? "fiber" : kinds[track->kind]), text(track->name),
                integer_if(track->tid, track->tid), text(track->api), text(track->device));
    }
}

static void add_argument(void *context, const struct argument *argument)
{
    struct database *database = context;
    struct cell value = bytes_cell(argument->text);
    char digits[24];
    if (argument->number > INT64_MAX) {
        snprintf(digits, sizeof digits, "%" PRIu64, argument->number);
        value = text(digits);
    } else if (!argument->text.data) {
        value = integer((int64_t)argument->number);
    }
    ADD_ROW(database, ARGUMENTS, integer(database->zone_id), bytes_cell(argument->key), value);
}

/* A thread's zones come as they end, so a parent's id is chosen by its first child. */
static int64_t *open_id(struct database *database, uint32_t depth)
{
    while (database->open_ids.count <= depth)
        *ARRAY_ADD(database->open_ids) = 0;
    int64_t *id = &database->open_ids.items[depth];
    if (!*id)
        *id = ++database->zones;
    return id;
}

static void add_zone(struct database *database, const struct trace_batch *batch, size_t i)
{
    static const char *const works[GPU_WORK_KINDS] = {
        [GPU_WORK_ZONE] = "zone", [GPU_WORK_KERNEL] = "kernel", [GPU_WORK_COPY] = "copy",
        [GPU_WORK_FILL] = "fill", [GPU_WORK_DRAW] = "draw",     [GPU_WORK_WAIT] = "wait"};
    const struct trace_track *track = batch->track;
    const struct trace_zone *zone = &batch->zones[i];
    struct bytes attributes = batch->strings[zone->attributes];
    uint32_t level = batch->spans ? 0 : zone->row;
    struct cell parent = level ? integer(*open_id(database, level - 1)) : null;
    int64_t *id = open_id(database, level);
    database->zone_id = *id;
    *id = 0;

    bool finished = !batch->unfinished;
    ADD_ROW(database, ZONES, integer(database->zone_id), parent, integer(track->index),
            integer(database->first_site[track->process->index] + zone->site),
            integer(zone->start_ns), integer_if(finished, zone->end_ns - zone->start_ns),
            integer_if(finished, zone->self_ns), integer(trace_zone_depth(batch, i)),
            bytes_cell(trace_attribute(attributes, ATTRIBUTE_NAME)));
    if (batch->spans && track->kind == TRACK_GPU) {
        const struct trace_span *span = &batch->spans[i];
        ADD_ROW(database, LAUNCHES, integer(database->zone_id),
                span->origin ? integer(span->origin->index) : null, integer(span->submit_ns),
                integer_if(finished, span->error_ns), finished ? text(works[span->work]) : null);
    }
    if (attributes.size)
        exporter_arguments(&database->exporter, track->process, attributes,
                           callstack_time_ns(batch, i), add_argument, database);
}

static bool add_zones(void *context, unsigned, const struct trace_batch *batch)
{
    struct database *database = context;
    if (database->track != batch->track)
        database->open_ids.count = 0;
    database->track = batch->track;
    /* Unfinished zones are listed from the outermost. */
    for (size_t i = 0; i < batch->count; i++)
        add_zone(database, batch, batch->unfinished ? batch->count - 1 - i : i);
    return exporter_advance(&database->exporter, batch->count);
}

static uint32_t add_series(void *context, const struct series *series)
{
    struct database *database = context;
    ADD_ROW(database, SERIES, integer(++database->series),
            series->process ? integer(series->process->index) : null, text(series->kind),
            text(series->name), text(series->unit));
    return database->series;
}

static void add_sample(void *context, uint32_t series, int64_t ns, double value)
{
    ADD_ROW(context, SAMPLES, integer(series), integer(ns), {SQLITE_FLOAT, .real = value});
}

static void add_frame(void *context, uint32_t series, const struct frame *frame)
{
    ADD_ROW(context, FRAMES, integer(series), integer((int64_t)frame->number),
            integer(frame->start_ns), integer(frame->end_ns));
}

static void add_message(void *context, const struct message *message)
{
    struct database *database = context;
    struct bytes stack =
        exporter_callstack(&database->exporter, message->process, message->attributes, message->ns);
    ADD_ROW(database, MESSAGES, integer(message->process->index),
            message->thread ? integer(message->thread->index) : null, integer(message->ns),
            text(message->severity),
            bytes_cell(trace_attribute(message->attributes, ATTRIBUTE_TEXT)),
            stack.size ? bytes_cell(stack) : null);
}

int export_sqlite(const struct export_job *job)
{
    struct database database = {
        .exporter = exporter_begin(job),
        .first_site = allocate(job->trace->processes.count, sizeof *database.first_site)};
    /* No one else knows of the file yet, and a shared folder may have no locks. */
    check(&database, sqlite3_open_v2(job->path, &database.connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none"));
    check(&database, sqlite3_exec(database.connection, tables, NULL, NULL, NULL));
    add_processes(&database, job->trace);
    add_tracks(&database, job->trace);
    trace_scan(job->trace, job->window, &(struct trace_visitor){add_zones, NULL, &database, 1});
    series_visit(&database.exporter, &(struct series_visitor){add_series, add_series, add_sample,
                                                              add_frame, add_message, &database});
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        struct pending_rows *pending = &database.pending[table];
        insert_pending(&database, table);
        sqlite3_finalize(pending->insert);
        FREE_ALL(pending->cells.items, pending->texts.data);
    }
    check(&database, sqlite3_exec(database.connection, "COMMIT", NULL, NULL, NULL));
    sqlite3_close(database.connection);
    FREE_ALL(database.first_site, database.open_ids.items);
    return exporter_end(&database.exporter);
}
