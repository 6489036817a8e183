#include "tool/analysis/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include "tool/analysis/debug_info.h"
#include "trace/format/dictionary.h"
#include "trace/format/writer.h"
#include "trace/shared_notes.h"

enum {
    STORED_BLOCK_BYTES = 1 << 20
};

/* One build of a program or library. */
struct binary {
    char *key; /* its build id; without one, its path and the process that ran it */
    struct debug_info *info;
    bool opened;
};

struct mapping {
    const struct trace_module *module;
    uint32_t binary;
};
typedef ARRAY(struct mapping) mappings;

/* What is known of one place in one binary. */
struct place {
    struct bytes frames; /* as in a NOTE_SYMBOL */
    uint32_t binary;
    uint64_t offset;
    bool stored;
};

struct symbols {
    struct trace *trace;
    pthread_mutex_t mutex;
    mappings *by_process; /* in the order seen */
    struct dictionary binary_keys, place_keys;
    ARRAY(struct binary) binaries;
    ARRAY(struct place) places;
};

static uint32_t binary_of(struct symbols *symbols, const struct trace_process *process,
                          const struct trace_module *module)
{
    char *key = *module->build_id
                    ? text_format("%s", module->build_id)
                    : text_format("%" PRId64 " %s", process->wall_start_ns, module->path);
    uint32_t number = dictionary_add(&symbols->binary_keys, bytes_of_text(key));
    if (number > symbols->binaries.count)
        *ARRAY_ADD(symbols->binaries) = (struct binary){.key = key};
    else
        free(key);
    return number - 1;
}

static bool overlap(const struct trace_module *a, const struct trace_module *b)
{
    return a->start - b->start < b->size || b->start - a->start < a->size;
}

/* Every load notes all the modules again. This keeps those that changed what was at their place. */
static void list_mappings(struct symbols *symbols, const struct trace_process *process)
{
    mappings *list = &symbols->by_process[process->index];
    for (size_t i = 0; i < process->modules.count; i++) {
        struct mapping mapping = {&process->modules.items[i], 0};
        mapping.binary = binary_of(symbols, process, mapping.module);
        size_t last = list->count;
        while (last && !overlap(list->items[last - 1].module, mapping.module))
            last--;
        if (!last || list->items[last - 1].binary != mapping.binary ||
            list->items[last - 1].module->bias != mapping.module->bias)
            *ARRAY_ADD(*list) = mapping;
    }
}

struct symbols *symbols_create(struct trace *trace)
{
    /* With this set, libdw would send the trace's build ids to a server. */
    unsetenv("DEBUGINFOD_URLS");
    struct symbols *symbols = allocate(1, sizeof *symbols);
    symbols->trace = trace;
    pthread_mutex_init(&symbols->mutex, NULL);
    symbols->by_process = allocate(trace->processes.count, sizeof *symbols->by_process);
    for (size_t i = 0; i < trace->processes.count; i++)
        list_mappings(symbols, trace->processes.items[i]);
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->trace->processes.count; i++)
        free(symbols->by_process[i].items);
    for (size_t i = 0; i < symbols->binaries.count; i++) {
        free(symbols->binaries.items[i].key);
        debug_info_close(symbols->binaries.items[i].info);
    }
    for (size_t i = 0; i < symbols->places.count; i++)
        if (!symbols->places.items[i].stored)
            free((void *)symbols->places.items[i].frames.data);
    dictionary_free(&symbols->binary_keys);
    dictionary_free(&symbols->place_keys);
    FREE_ALL(symbols->by_process, symbols->binaries.items, symbols->places.items, symbols);
}

static struct bytes look_up(struct symbols *symbols, const struct trace_process *process,
                            const struct mapping *mapping, uint64_t address)
{
    const struct trace_module *module = mapping->module;
    uint64_t key[] = {mapping->binary, address - module->bias};
    uint32_t number = dictionary_add(&symbols->place_keys, bytes_of(key, sizeof key));
    if (number <= symbols->places.count)
        return symbols->places.items[number - 1].frames;

    struct binary *binary = &symbols->binaries.items[mapping->binary];
    struct place *place = ARRAY_ADD(symbols->places);
    *place = (struct place){trace_stored_symbol(symbols->trace, binary->key, key[1]),
                            mapping->binary, key[1], true};
    if (place->frames.data)
        return place->frames;
    if (!binary->opened)
        binary->info = debug_info_open(module->path, module->build_id, process->wall_start_ns);
    binary->opened = true;
    struct buffer frames = {0};
    if (binary->info)
        debug_info_describe(binary->info, place->offset, &frames);
    place->stored = false;
    return place->frames = buffer_bytes(&frames);
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
    return address - 1 - mapping->module->start < mapping->module->size;
}

static uint64_t next_address(struct bytes *addresses)
{
    uint64_t address;
    memcpy(&address, addresses->data, sizeof address);
    *addresses = bytes_of(addresses->data + sizeof address, addresses->size - sizeof address);
    return address;
}

/* `texts` has a NUL after its end, so each of them is a C string. */
static void add_frames(stack_frames *frames, struct stack_frame frame, struct bytes texts)
{
    do {
        frame.function = texts.size ? (const char *)bytes_next_text(&texts).data : "";
        frame.file = texts.size ? (const char *)bytes_next_text(&texts).data : "";
        frame.line = texts.size
                         ? (uint32_t)strtoul((const char *)bytes_next_text(&texts).data, NULL, 10)
                         : 0;
        frame.inlined = texts.size;
        *ARRAY_ADD(*frames) = frame;
    } while (texts.size);
}

void symbols_resolve(struct symbols *symbols, const struct trace_process *process,
                     struct bytes addresses, int64_t ns, stack_frames *frames)
{
    const mappings *list = &symbols->by_process[process->index];
    frames->count = 0;
    pthread_mutex_lock(&symbols->mutex);
    while (addresses.size >= sizeof(uint64_t)) {
        uint64_t address = next_address(&addresses);
        const struct mapping *found = NULL;
        for (size_t i = 0; i < list->count; i++)
            if (holds(&list->items[i], address) && (!found || list->items[i].module->seen_ns <= ns))
                found = &list->items[i];
        struct stack_frame frame = {.module = found ? found->module->path : "",
                                    .address = address,
                                    .offset = address - (found ? found->module->bias : 0)};
        add_frames(frames, frame,
                   found ? look_up(symbols, process, found, address) : bytes_of("", 0));
    }
    pthread_mutex_unlock(&symbols->mutex);
}

char *stack_frame_text(const struct stack_frame *frame)
{
    const char *slash = strrchr(frame->module, '/'), *module = slash ? slash + 1 : frame->module;
    if (!*frame->function)
        return text_format("%s%s0x%" PRIx64, module, *module ? "+" : "", frame->offset);
    return *frame->file ? text_format("%s (%s:%u)", frame->function, frame->file, frame->line)
                        : text_format("%s (%s)", frame->function, module);
}

struct gathering {
    struct symbols *symbols;
    const struct trace_process *process;
    struct dictionary seen;
};

/* In every module that was ever at the address, since the time is not known here. */
static void gather(void *context, struct bytes addresses)
{
    struct gathering *gathering = context;
    const mappings *list = &gathering->symbols->by_process[gathering->process->index];
    while (addresses.size >= sizeof(uint64_t)) {
        uint64_t address = next_address(&addresses);
        uint32_t known = gathering->seen.count;
        if (dictionary_add(&gathering->seen, bytes_of(&address, sizeof address)) <= known)
            continue;
        for (size_t i = 0; i < list->count; i++)
            if (holds(&list->items[i], address))
                look_up(gathering->symbols, gathering->process, &list->items[i], address);
    }
}

static int write_places(const struct symbols *symbols, int fd)
{
    struct writer writer = {.fd = fd};
    struct block block = {0};
    struct buffer blob = {0};
    int error = 0;
    for (size_t i = 0; i < symbols->places.count && !error; i++) {
        const struct place *place = &symbols->places.items[i];
        const char *key = symbols->binaries.items[place->binary].key;
        if (place->stored || !place->frames.size)
            continue;
        blob.size = 0;
        buffer_append(&blob, key, strlen(key) + 1);
        buffer_append(&blob, place->frames.data, place->frames.size);
        note_append(&block.head, NOTE_SYMBOL, &place->offset, SYMBOL_FIELDS, buffer_bytes(&blob));
        if (block.head.size >= STORED_BLOCK_BYTES)
            error = writer_add_block(&writer, &block);
    }
    error = error ? error : writer_add_block(&writer, &block);
    error = error ? error : writer_add_index(&writer);
    buffer_free(&blob);
    block_free(&block);
    writer_free(&writer);
    return error;
}

int symbols_store(struct trace *trace, const char *path)
{
    struct symbols *symbols = symbols_create(trace);
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct gathering gathering = {.symbols = symbols, .process = trace->processes.items[i]};
        trace_scan_callstacks(trace, gathering.process, gather, &gathering);
        dictionary_free(&gathering.seen);
    }
    int error = 0;
    if (symbols->places.count) {
        int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        error = fd < 0 ? errno : write_places(symbols, fd);
        if (fd >= 0)
            close(fd);
    }
    symbols_destroy(symbols);
    return error;
}
