#include "tests/trace/synthetic.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    SITES = 700
};
#define FIRST_TICKS (UINT64_C(6) << 40)

struct thread {
    synthetic_words words;
    ARRAY(size_t) cuts; /* where records end, and so where a drain may find the stream to end */
    struct spool spool;
    struct stream_state state;
    size_t next_cut;
};

const char *synthetic_name(const struct expected_zone *zone)
{
    static char name[32];
    snprintf(name, sizeof name, zone->name ? "name %u" : "site %u",
             zone->name ? zone->name : zone->site);
    return name;
}

void synthetic_add_record(synthetic_words *words, struct record record)
{
    size_t at = words->count, count = record_words(record_header(&record));
    while (words->count < at + count)
        *ARRAY_ADD(*words) = 0;
    words->items[at] = record_header(&record);
    uint8_t *out = (uint8_t *)&words->items[at + 1];
    put_bytes(put_bytes(out, bytes_of(record.fields, 8 * (size_t)record.field_count)), record.blob);
}

/* Mostly short, as in a hot loop; now and then up to minutes. */
static uint64_t random_gap(uint64_t *seed)
{
    uint64_t kind = random_next(seed) % 4096;
    unsigned bits = kind < 3500 ? 4 : kind < 4090 ? 14 : 34;
    return 1 + random_next(seed) % (UINT64_C(1) << bits);
}

static void make_thread(struct thread *thread, uint32_t number, struct recipe *recipe,
                        struct expected *expected)
{
    ARRAY(size_t) open = {0};
    uint64_t *seed = &recipe->seed, ticks = FIRST_TICKS, base = 0;
    unsigned climb = 50, sites = random_next(seed) % 2 ? 3 : SITES;
    for (unsigned i = 0; i < recipe->edges; i++) {
        if (random_next(seed) % 300 == 0)
            climb = 25 + random_next(seed) % 45;
        ticks += random_gap(seed) * recipe->step_ticks;
        if (random_next(seed) % 20000 == 0) /* the thread migrates to a core with another phase */
            ticks += 3 * (uint64_t)recipe->ticks_per_ns;
        if (ticks - base >= TANDEM_V1_SPAN_TICKS) {
            base = ticks;
            synthetic_add_record(&thread->words,
                                 (struct record){RECORD_REBASE, .field_count = 1, .fields = &base});
        }
        int64_t ns = (int64_t)(ticks / recipe->ticks_per_ns);
        if (!open.count || random_next(seed) % 100 < climb) {
            uint32_t site = 1 + random_next(seed) % sites;
            *ARRAY_ADD(thread->words) = ticks << 32 | site << 4 | TANDEM_V1_BEGIN;
            *ARRAY_ADD(expected->zones) = (struct expected_zone){
                ns, 0, -ns, number, site, (uint32_t)open.count, .unfinished = true};
            *ARRAY_ADD(open) = expected->zones.count - 1;
        } else {
            struct expected_zone *zone = &expected->zones.items[open.items[--open.count]];
            *ARRAY_ADD(thread->words) = ticks << 32 | zone->site << 4 | TANDEM_V1_END;
            zone->end_ns = ns;
            zone->self_ns += ns;
            zone->unfinished = false;
            if (open.count)
                expected->zones.items[open.items[open.count - 1]].self_ns -= ns - zone->start_ns;
        }
        if (open.count && random_next(seed) % 50 == 0) {
            struct expected_zone *zone = &expected->zones.items[open.items[open.count - 1]];
            zone->name = 1 + random_next(seed) % 500;
            synthetic_add_record(&thread->words,
                                 (struct record){RECORD_ATTRIBUTE, ATTRIBUTE_NAME, zone->site,
                                                 .blob = bytes_of_text(synthetic_name(zone))});
        }
        if (random_next(seed) % (i / 5000 % 4 == 3 ? 40 : 20000) == 0 || i + 1 == recipe->edges)
            *ARRAY_ADD(thread->cuts) = thread->words.count;
    }
    free(open.items);
}

struct spool synthetic_spool(const synthetic_words *words)
{
    uint32_t pages = 2 + (uint32_t)(words->count / SPOOL_PAGE_WORDS);
    struct spool spool = {allocate(pages, SPOOL_PAGE_SIZE), pages};
    for (uint32_t i = 1; i < pages && words->count; i++) {
        struct spool_page *page = spool_page(&spool, i);
        page->link = i + 1;
        page->position = (i - 1) * (uint64_t)SPOOL_PAGE_WORDS;
        memcpy(page->words, words->items + page->position,
               8 * MIN(SPOOL_PAGE_WORDS, words->count - page->position));
    }
    return spool;
}

static void add_first_notes(struct buffer *head, const struct recipe *recipe)
{
    uint64_t process[PROCESS_FIELDS] = {[PROCESS_PID] = 42,
                                        [PROCESS_COUNTER] = COUNTER_CYCLES,
                                        [PROCESS_START_TICKS] = FIRST_TICKS};
    note_append(head, NOTE_PROCESS, process, PROCESS_FIELDS, bytes_of("host\0\0\0program", 14));
    for (uint64_t ticks = FIRST_TICKS; ticks <= 2 * FIRST_TICKS; ticks += FIRST_TICKS) {
        uint64_t fields[] = {ticks, 0, ticks / recipe->ticks_per_ns};
        note_append(head, NOTE_CLOCK, fields, CLOCK_FIELDS, bytes_of(NULL, 0));
    }
    for (uint32_t site = 1; site <= SITES; site++)
        note_append(head, NOTE_SITE, (uint64_t[]){site, site}, 2,
                    bytes_of_text(synthetic_name(&(struct expected_zone){.site = site})));
    note_append(head, 1000, (uint64_t[]){1, 2, 3}, 3, bytes_of_text("a note from the future"));
}

static void free_expected(void *expected)
{
    FREE_ALL(((struct expected *)expected)->zones.items, expected);
}

const struct expected *synthetic_write(const char *path, struct recipe recipe)
{
    struct expected *expected = keep(allocate(1, sizeof *expected), free_expected);
    struct writer writer = {.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600),
                            .instance = recipe.seed + 1};
    struct thread *threads = allocate(recipe.threads, sizeof *threads);
    for (uint32_t i = 0; i < recipe.threads; i++) {
        make_thread(&threads[i], i, &recipe, expected);
        threads[i].spool = synthetic_spool(&threads[i].words);
        threads[i].state = (struct stream_state){.id = i + 1, .page = 1};
    }
    struct encoder *encoder = encoder_create();
    encoder_set_grain(encoder, recipe.ticks_per_ns);
    struct block block = {0};
    add_first_notes(&block.head, &recipe);
    for (unsigned busy = recipe.threads, turn = 0; busy; turn++) {
        struct thread *thread = &threads[turn % recipe.threads];
        if (thread->next_cut == thread->cuts.count)
            continue;
        uint64_t end = thread->cuts.items[thread->next_cut];
        assert_true(encoder_add_chunk(encoder, &block, &thread->spool, &thread->state, end));
        thread->next_cut += thread->state.position == end;
        busy -= thread->next_cut == thread->cuts.count;
        if (random_next(&recipe.seed) % 4 == 0)
            assert_int_equal(writer_add_block(&writer, &block), 0);
        if (random_next(&recipe.seed) % 50 == 0)
            assert_int_equal(writer_add_index(&writer), 0);
    }
    note_append(&block.head, NOTE_END, NULL, 0, bytes_of(NULL, 0));
    assert_int_equal(writer_add_block(&writer, &block) | writer_add_index(&writer), 0);

    for (uint32_t i = 0; i < recipe.threads; i++) {
        stream_state_free(&threads[i].state);
        FREE_ALL(threads[i].words.items, threads[i].cuts.items, threads[i].spool.header);
    }
    free(threads);
    close(writer.fd);
    writer_free(&writer);
    block_free(&block);
    encoder_destroy(encoder);
    return expected;
}
