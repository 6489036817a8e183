#include "tests/report/script.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include <tandem/gpu.h>

#include "tests/trace/synthetic.h"
#include "trace/format/dictionary.h"

enum {
    THREADS = 3,
    QUEUES = 3
};

static struct script {
    struct script_setup setup;
    struct block block;
    struct dictionary sites;
    uint64_t spans;
    struct script_thread {
        synthetic_words words;
        ARRAY(uint32_t) open;
        uint64_t base;
    } threads[THREADS], *thread;
} script;

uint64_t script_ticks(double us)
{
    return (uint64_t)(SCRIPT_START_NS + llround(us * US));
}

void script_thread(uint32_t number)
{
    script.thread = &script.threads[number - 1];
}

void script_note(enum note_type type, uint64_t first, uint64_t second)
{
    note_append(&script.block.head, type, (uint64_t[]){first, second}, 2, bytes_of("", 0));
}

void script_open(struct script_setup setup)
{
    script = (struct script){.setup = setup};
    script_thread(1);
    struct buffer *head = &script.block.head;
    uint64_t process[PROCESS_FIELDS] = {[PROCESS_PID] = 100 + (uint64_t)setup.rank_plus_one,
                                        [PROCESS_START_TICKS] = script_ticks(0),
                                        [PROCESS_RANK] = (uint64_t)setup.rank_plus_one};
    note_append(head, NOTE_PROCESS, process, PROCESS_FIELDS, bytes_of("host\0boot\0\0app", 14));
    static const char *const names[THREADS] = {"main", "loader", "third"};
    for (uint64_t i = 0; i < THREADS; i++)
        note_append(head, NOTE_THREAD, (uint64_t[]){i + 1, i + 100}, 2, bytes_of_text(names[i]));
    for (uint64_t queue = 1; queue <= QUEUES; queue++) {
        uint64_t fields[] = {queue, queue == 2 ? 1 : queue, UINT64_C(0x3ff) << 52, 64,
                             setup.api ? setup.api : TANDEM_GPU_CUDA};
        note_append(head, NOTE_GPU_CONTEXT, fields, COUNT_OF(fields),
                    bytes_of_text(setup.device ? setup.device : "Paper GPU"));
    }
}

static uint32_t site_of(const char *name)
{
    uint32_t known = script.sites.count, site = dictionary_add(&script.sites, bytes_of_text(name));
    if (site <= known)
        return site;
    int length = (int)strcspn(name, "@");
    char texts[128];
    int size = snprintf(texts, sizeof texts, "%.*s%c%s%csrc/app.c", length, name, 0,
                        name[length] ? name + length + 1 : "main", 0);
    note_append(&script.block.head, NOTE_SITE, (uint64_t[]){site, script.setup.first_line + site},
                2, bytes_of(texts, (size_t)size));
    return site;
}

static void add_edge(uint32_t kind, uint32_t site, double us)
{
    struct script_thread *thread = script.thread;
    uint64_t ticks = script_ticks(us);
    if (ticks - thread->base >= TANDEM_V1_SPAN_TICKS) {
        thread->base = ticks;
        synthetic_add_record(&thread->words,
                             (struct record){RECORD_REBASE, .field_count = 1, .fields = &ticks});
    }
    *ARRAY_ADD(thread->words) = ticks << 32 | site << 4 | kind;
}

void script_begin(const char *name, double us)
{
    uint32_t site = site_of(name);
    *ARRAY_ADD(script.thread->open) = site;
    add_edge(TANDEM_V1_BEGIN, site, us);
}

void script_end(double us)
{
    add_edge(TANDEM_V1_END, script.thread->open.items[--script.thread->open.count], us);
}

void script_zone(const char *name, double start_us, double end_us)
{
    script_begin(name, start_us);
    script_end(end_us);
}

void script_name(const char *name)
{
    uint32_t site = script.thread->open.items[script.thread->open.count - 1];
    synthetic_add_record(&script.thread->words, (struct record){RECORD_ATTRIBUTE, ATTRIBUTE_NAME,
                                                                site, .blob = bytes_of_text(name)});
}

void script_event(enum event_type type, double us, uint64_t second, uint64_t third)
{
    uint64_t fields[] = {script_ticks(us), second, third};
    synthetic_add_record(&script.thread->words,
                         (struct record){RECORD_EVENT, type, 0, COUNT_OF(fields), fields, {0}});
}

uint64_t script_work(struct script_work work)
{
    uint64_t id = ++script.spans, start = script_ticks(work.start_us);
    if (work.after)
        script_event(EVENT_GPU_DEPENDENCY, work.submit_us, id, work.after);
    uint64_t fields[SPAN_GPU_END_FIELDS] = {
        [SPAN_TICKS] = script_ticks(work.end_us + 100),
        [SPAN_ID] = id,
        [SPAN_CONTEXT] = MAX(work.queue, 1),
        [SPAN_STREAM] = (uint64_t)(script.thread - script.threads) + 1,
        [SPAN_BEGIN_TICKS] = script_ticks(work.submit_us),
        [SPAN_WORK] = work.work,
        [SPAN_DEVICE_START] = start,
        [SPAN_DEVICE_LENGTH] = script_ticks(work.end_us) - start,
        [SPAN_DEVICE_CHILD] = (uint64_t)(work.child_us * US)};
    uint8_t attributes[256], *end = attributes;
    if (work.bytes) {
        end = put_number_attribute(end, "bytes", work.bytes);
        end = put_number_attribute(end, "blocking", work.blocking);
        end = put_number_attribute(end, "pageable", work.pageable);
    }
    synthetic_add_record(&script.thread->words,
                         (struct record){RECORD_EVENT, EVENT_SPAN_END, site_of(work.name),
                                         COUNT_OF(fields), fields,
                                         bytes_of(attributes, (size_t)(end - attributes))});
    return id;
}

uint64_t script_kernel(double submit_us, double start_us, double end_us)
{
    return script_work(
        (struct script_work){"kernel", submit_us, start_us, end_us, .work = GPU_WORK_KERNEL});
}

void script_wait(double start_us, double end_us)
{
    script_event(EVENT_GPU_HOST_WAIT, end_us, script_ticks(start_us), 0);
}

void script_close(const char *path, double end_us)
{
    static uint64_t instances;
    struct block *block = &script.block;
    for (uint64_t ticks = script_ticks(0); ticks < script_ticks(end_us + 100000);
         ticks += 50000000) {
        note_append(&block->head, NOTE_CLOCK, (uint64_t[]){ticks, 0, ticks}, 3, bytes_of("", 0));
        for (uint64_t queue = 1; queue <= QUEUES; queue += 2)
            note_append(&block->head, NOTE_GPU_SAMPLE, (uint64_t[]){queue, ticks, ticks}, 3,
                        bytes_of("", 0));
    }
    struct writer writer = {.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600),
                            .instance = ++instances};
    struct encoder *encoder = encoder_create();
    encoder_set_grain(encoder, 1);
    for (uint32_t i = 0; i < THREADS; i++) {
        struct script_thread *thread = &script.threads[i];
        struct spool spool = synthetic_spool(&thread->words);
        struct stream_state state = {.id = i + 1, .page = 1};
        while (state.position < thread->words.count) {
            assert_true(encoder_add_chunk(encoder, block, &spool, &state, thread->words.count));
            assert_int_equal(writer_add_block(&writer, block), 0);
        }
        stream_state_free(&state);
        FREE_ALL(spool.header, thread->words.items, thread->open.items);
    }
    script_note(NOTE_END, script_ticks(end_us), 0);
    assert_int_equal(writer_add_block(&writer, block) | writer_add_index(&writer), 0);
    close(writer.fd);
    encoder_destroy(encoder);
    writer_free(&writer);
    block_free(block);
    dictionary_free(&script.sites);
}

static void release(void *json)
{
    json_decref(json);
}

json_t *tandem_json(const char *arguments)
{
    json_t *json = json_loads(run_ok("tandem %s --format json", arguments).out, 0, NULL);
    assert_non_null(json);
    return keep(json, release);
}

json_t *json_at(const json_t *json, const char *path)
{
    char key[32];
    int length = (int)strcspn(path, ".");
    snprintf(key, sizeof key, "%.*s", length, path);
    json_t *value = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
                                        : json_object_get(json, key);
    return path[length] ? json_at(value, path + length + 1) : value;
}

json_t *json_row(const json_t *rows, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!strcmp(get_text(json_array_get(rows, i), key), text))
            return json_array_get(rows, i);
    return NULL;
}
