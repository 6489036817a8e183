/* The input is what a program left in its spool when it died: a plan, scribbles, and the words of
 * its streams. Part of each stream is drained first, so that recovery has to resume. */
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "trace/format/encoder.h"

struct plan {
    uint16_t drained;   /* words of the first stream that reached the file */
    uint16_t second;    /* how many of the words are a second stream's */
    uint16_t tail;      /* the first stream's last words, up to 63... */
    uint16_t repeats;   /* ...come this many times more, up to REPEATS_MAX */
    uint8_t flags[2];   /* of each stream */
    uint8_t is_copy;    /* of the trace that the spool names, so that it is recovered in memory */
    uint8_t scribbles;  /* up to 15 */
    uint32_t cut_bytes; /* from the end of the spool */
};

struct scribble {
    uint16_t page, word;
    uint32_t value;
};

enum {
    INSTANCE = 0x1234,
    ADDRESS = 1 << 20,
    SLOT_PAGE = 1,
    REPEATS_MAX = 1023
};

/* Puts the words on new pages at the end of the spool. */
static void add_stream(struct buffer *file, uint32_t index, uint32_t flags, struct bytes words)
{
    struct spool_stream slot = {
        .id = index + 1, .flags = flags, .head = (uint32_t)(file->size / SPOOL_PAGE_SIZE)};
    struct reader in = reader_of(words);
    do {
        struct spool_page page = {.position = (words.size - reader_left(&in)) / 8};
        struct bytes part = get_bytes(&in, MIN(reader_left(&in), sizeof page.words));
        put_bytes((uint8_t *)page.words, part);
        uint64_t next = ADDRESS + file->size + offsetof(struct spool_page, words) + part.size;
        memcpy(&slot.cursor.next, &next, sizeof next);
        page.link = reader_left(&in) ? (uint32_t)(file->size / SPOOL_PAGE_SIZE) + 1 : 0;
        buffer_append(file, &page, sizeof page);
    } while (reader_left(&in));
    memcpy(file->data + (size_t)SLOT_PAGE * SPOOL_PAGE_SIZE +
               offsetof(struct spool_slot_page, slots) + index * sizeof slot,
           &slot, sizeof slot);
}

static struct buffer make_spool(const struct plan *plan, struct bytes words, const char *trace_path)
{
    struct buffer file = {0}, first = {0};
    file.size = (size_t)(SLOT_PAGE + 1) * SPOOL_PAGE_SIZE;
    file.data = allocate(file.capacity = file.size, 1);
    struct spool_header *header = (struct spool_header *)file.data;
    *header =
        (struct spool_header){.instance = INSTANCE, .address = ADDRESS, .slot_page = SLOT_PAGE};
    memcpy(header->magic, SPOOL_MAGIC, MAGIC_SIZE);
    snprintf(header->trace_path, sizeof header->trace_path, "%s", trace_path);

    size_t second = MIN(words.size, plan->second * sizeof(uint64_t)), size = words.size - second;
    size_t tail = MIN(size, plan->tail % 64 * sizeof(uint64_t));
    buffer_append(&first, words.data, size);
    for (size_t i = 0; i < (plan->repeats & REPEATS_MAX); i++)
        buffer_append(&first, words.data + size - tail, tail);
    add_stream(&file, 0, plan->flags[0], buffer_bytes(&first));
    add_stream(&file, 1, plan->flags[1], bytes_of(words.data + size, second));
    buffer_free(&first);
    return file;
}

/* What the process's own drain wrote. */
static void write_trace(const char *path, const char *spool_path, const struct plan *plan,
                        const struct buffer *spool_file)
{
    struct block block = {0};
    char *texts = text_format("host%cboot%c%s", 0, 0, spool_path);
    note_append(&block.head, NOTE_PROCESS, (uint64_t[]){1}, 1,
                bytes_of(texts, sizeof "host" + sizeof "boot" + strlen(spool_path)));
    struct spool spool = {(struct spool_header *)spool_file->data,
                          (uint32_t)(spool_file->size / SPOOL_PAGE_SIZE)};
    struct stream_state state = {.id = 1, .flags = plan->flags[0], .page = SLOT_PAGE + 1};
    struct encoder *encoder = encoder_create();
    while (state.position < plan->drained &&
           encoder_add_chunk(encoder, &block, &spool, &state, plan->drained))
        ;
    FILE *file = (unlink(path), fopen(path, "we"));
    struct writer writer = {.fd = fileno(file), .instance = INSTANCE};
    REQUIRE(!writer_add_block(&writer, &block) && !fclose(file));
    writer_free(&writer);
    encoder_destroy(encoder);
    stream_state_free(&state);
    block_free(&block);
    free(texts);
}

/* Anywhere but on the trace's path, which the reader would open. */
static void scribble_on(struct buffer *file, struct reader scribbles)
{
    for (struct scribble scribble; reader_left(&scribbles) >= sizeof scribble;) {
        memcpy(&scribble, get_bytes(&scribbles, sizeof scribble).data, sizeof scribble);
        size_t at = (scribble.page * (size_t)SPOOL_PAGE_SIZE +
                     scribble.word * sizeof scribble.value % SPOOL_PAGE_SIZE) %
                    file->size;
        if (at < offsetof(struct spool_header, trace_path) ||
            at >= offsetof(struct spool_header, stop_error))
            memcpy(file->data + at, &scribble.value, sizeof scribble.value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct plan plan;
    struct reader in = reader_of(bytes_of(data, size));
    if (size < sizeof plan)
        return 0;
    memcpy(&plan, get_bytes(&in, sizeof plan).data, sizeof plan);
    struct reader scribbles =
        reader_of(get_bytes(&in, plan.scribbles % 16 * sizeof(struct scribble)));
    struct bytes words = get_bytes(&in, reader_left(&in) / 8 * 8);

    char *original = scratch_path("run.tandem"), *copy = scratch_path("copy.tandem"), *error;
    char *spool_path = scratch_path(SPOOL_NAME_PREFIX "0000000000001234");
    struct buffer spool = make_spool(&plan, words, original);
    write_trace(original, spool_path, &plan, &spool);
    if (plan.is_copy)
        write_trace(copy, spool_path, &plan, &spool);
    scribble_on(&spool, scribbles);
    write_file(spool_path, bytes_of(spool.data, spool.size - plan.cut_bytes % spool.size));

    struct trace *trace =
        trace_open((const char *const *)(plan.is_copy ? &copy : &original), 1, 0, &error);
    REQUIRE(trace);
    check_zones(trace);
    trace_close(trace);
    FREE_ALL(original, copy, spool_path, spool.data);
    return 0;
}
