/* The calls of <tandem/events.h>, but for fibers. */
#include "cpu/recorder.h"
#include "cpu/session.h"
#include "cpu/thread.h"

enum {
    STRIP_BYTES = 1 << 15
};

/* An event as it lies in the stream. Its attributes' prefixes are padded to whole words, so that
 * all but the last payload can be put together here and the last is copied just once. */
struct event {
    enum event_type type;
    uint32_t site;
    size_t field_count;
    struct bytes payload;
    size_t word_count;
    uint64_t words[1 + FORMAT_FIELDS_MAX + 2 + TANDEM_CALLSTACK_MAX];
};

/* `fields` are those after the time, which is read when the event is written. */
static inline void start(struct event *event, enum event_type type, uint32_t site,
                         const uint64_t *fields, size_t count)
{
    event->type = type;
    event->site = site;
    event->field_count = count;
    event->payload = NO_BYTES;
    event->word_count = 1 + count;
    for (size_t i = 0; i < count; i++)
        event->words[1 + i] = fields[i];
}

/* The type, and a length of up to 21 bits as a varint of seven bytes. */
static uint64_t attribute_prefix(enum attribute_type type, uint64_t size)
{
    return UINT64_C(0x0080808080808000) | type | (size & 0x7f) << 8 | (size >> 7 & 0x7f) << 16 |
           size >> 14 << 24;
}

static void add_callstack(struct event *event, int depth, const void *caller)
{
    uint64_t *prefix = &event->words[event->word_count];
    size_t count = tandem_recorder_callstack(prefix + 1, depth, caller);
    *prefix = attribute_prefix(ATTRIBUTE_CALLSTACK, count * sizeof *prefix);
    event->word_count += count ? 1 + count : 0;
}

static void add_payload(struct event *event, enum attribute_type type, struct bytes payload)
{
    event->words[event->word_count++] = attribute_prefix(type, payload.size);
    event->payload = payload;
}

/* Fills in the time unless it is set. */
static inline void finish(struct event *event, enum record_role role)
{
    struct stream *stream = thread_acquire(role);
    if (!stream)
        return;
    size_t inside = (event->word_count - 1 - event->field_count) * sizeof(uint64_t);
    struct record record = {RECORD_EVENT, event->type,
                            event->site,  (uint32_t)event->field_count,
                            NULL,         bytes_of(NULL, inside + event->payload.size)};
    event->words[0] = record_header(&record);
    if (!event->words[1])
        event->words[1] = tandem_recorder_ticks();
    if (thread_reserve(stream, record_words(event->words[0]), role))
        stream_write(stream, event->words, event->word_count, event->payload);
    else
        stream_count_drop(stream, false);
    thread_release(stream);
}

static inline void emit(enum event_type type, uint32_t site, const uint64_t *fields, size_t count,
                        int callstack, const void *caller)
{
    struct event event;
    start(&event, type, site, fields, count);
    if (callstack > 0)
        add_callstack(&event, callstack, caller);
    finish(&event, ROLE_BEGIN);
}

/* ---- Frames --------------------------------------------------------------------------------- */

static void frame(const char *series, enum frame_edge edge)
{
    if (session_wanted())
        emit(EVENT_FRAME, tandem_recorder_name(series), (uint64_t[]){[FRAME_EDGE] = edge},
             FRAME_FIELDS, 0, NULL);
}

void tandem_frame_mark(const char *series)
{
    frame(series, FRAME_MARK);
}

void tandem_frame_begin(const char *series)
{
    frame(series, FRAME_BEGIN);
}

void tandem_frame_end(const char *series)
{
    frame(series, FRAME_END);
}

void tandem_frame_image(const void *pixels, uint16_t width, uint16_t height, uint8_t frames_ago,
                        bool flipped)
{
    size_t count = (size_t)width * height;
    if (!session_wanted())
        return;
    if (!pixels || !count || count > IMAGE_PIXELS_MAX) {
        tandem_recorder_problem(0, "a frame image was left out: it is empty or too large", 1);
        return;
    }
    uint64_t fields[IMAGE_FIELDS] = {[IMAGE_TICKS] = tandem_recorder_ticks(),
                                     [IMAGE_WIDTH] = width,
                                     [IMAGE_HEIGHT] = height,
                                     [IMAGE_FRAMES_AGO] = frames_ago,
                                     [IMAGE_FLIPPED] = flipped};
    for (size_t offset = 0; offset < 4 * count; offset += STRIP_BYTES) {
        struct event event;
        fields[IMAGE_OFFSET] = offset;
        start(&event, EVENT_FRAME_IMAGE, 0, fields, IMAGE_FIELDS);
        add_payload(
            &event, ATTRIBUTE_DATA,
            bytes_of((const uint8_t *)pixels + offset, MIN(4 * count - offset, STRIP_BYTES)));
        finish(&event, ROLE_BEGIN);
    }
}

/* ---- Plots and messages --------------------------------------------------------------------- */

static void plot(const char *name, uint64_t bits, bool is_integer)
{
    uint64_t fields[] = {[PLOT_VALUE] = bits, [PLOT_IS_INTEGER] = is_integer};
    if (session_wanted())
        emit(EVENT_PLOT, tandem_recorder_name(name), fields, PLOT_FIELDS, 0, NULL);
}

void tandem_plot(const char *name, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    plot(name, bits, false);
}

void tandem_plot_int(const char *name, int64_t value)
{
    plot(name, (uint64_t)value, true);
}

void tandem_plot_configure(const char *name, tandem_plot_unit unit, bool steps, bool filled,
                           uint32_t rgb)
{
    if (!session_start())
        return;
    uint64_t fields[] = {[STYLE_SITE] = tandem_recorder_name(name),
                         [STYLE_UNIT] = unit,
                         [STYLE_STEPS] = steps,
                         [STYLE_FILLED] = filled,
                         [STYLE_COLOR] = rgb & 0xffffff};
    tandem_recorder_note(NOTE_PLOT_STYLE, fields, STYLE_FIELDS, NO_BYTES);
}

void tandem_message(const char *text, size_t length, tandem_severity severity, uint32_t rgb,
                    int callstack)
{
    if (!session_wanted())
        return;
    uint64_t fields[] = {[MESSAGE_SEVERITY] = severity, [MESSAGE_COLOR] = rgb & 0xffffff};
    struct event event;
    start(&event, EVENT_MESSAGE, 0, fields, MESSAGE_FIELDS);
    if (callstack > 0)
        add_callstack(&event, callstack, __builtin_return_address(0));
    add_payload(&event, ATTRIBUTE_TEXT, recorder_text(text, length));
    finish(&event, ROLE_BEGIN);
}

void tandem_app_info(const char *text, size_t length)
{
    if (session_start())
        tandem_recorder_note(NOTE_APP_INFO, NULL, 0, recorder_text(text, length));
}

/* ---- Memory --------------------------------------------------------------------------------- */

void tandem_memory_alloc(const char *pool, const void *address, size_t size, int callstack)
{
    uint64_t fields[] = {[MEMORY_ADDRESS] = (uintptr_t)address, [MEMORY_SIZE] = size};
    if (!address || !session_wanted())
        return;
    counter_barrier(); /* another thread may have just freed it */
    emit(EVENT_ALLOC, tandem_recorder_name(pool), fields, MEMORY_ALLOC_FIELDS, callstack,
         __builtin_return_address(0));
}

void tandem_memory_free(const char *pool, const void *address, int callstack)
{
    uint64_t fields[] = {[MEMORY_ADDRESS] = (uintptr_t)address};
    if (address && session_wanted())
        emit(EVENT_FREE, tandem_recorder_name(pool), fields, MEMORY_FREE_FIELDS, callstack,
             __builtin_return_address(0));
}

void tandem_memory_discard(const char *pool)
{
    if (session_wanted())
        emit(EVENT_DISCARD, tandem_recorder_name(pool), &(uint64_t){0}, 1, 0, NULL);
}

/* ---- Locks ---------------------------------------------------------------------------------- */

static void use_lock(uintptr_t lock, enum lock_step step, tandem_lock_mode mode, tandem_site *site)
{
    uint64_t fields[] = {[LOCK_ADDRESS] = lock,
                         [LOCK_STEP] = step | (mode == TANDEM_SHARED ? LOCK_SHARED : 0)};
    if (!session_wanted())
        return;
    if (step == LOCK_ACQUIRED)
        counter_barrier();
    emit(EVENT_LOCK, site ? tandem_recorder_site(site) : 0, fields, LOCK_FIELDS, 0, NULL);
}

/* What later uses of the lock depend on, so a pause does not stop it. */
static void describe_lock(uintptr_t lock, enum lock_step step, tandem_site *site, struct bytes name)
{
    if (!session_start())
        return;
    struct event event;
    start(&event, EVENT_LOCK, tandem_recorder_site(site),
          (uint64_t[]){[LOCK_ADDRESS] = lock, [LOCK_STEP] = step}, LOCK_FIELDS);
    if (name.size)
        add_payload(&event, ATTRIBUTE_TEXT, name);
    finish(&event, ROLE_DETAIL);
}

void tandem_lock_create(const void *lock, tandem_site *site)
{
    describe_lock((uintptr_t)lock, LOCK_CREATE, site, NO_BYTES);
}

void tandem_lock_set_name(const void *lock, const char *name, size_t length)
{
    describe_lock((uintptr_t)lock, LOCK_NAME, NULL, recorder_text(name, length));
}

void tandem_lock_destroy(const void *lock)
{
    describe_lock((uintptr_t)lock, LOCK_DESTROY, NULL, NO_BYTES);
}

void tandem_lock_wait(const void *lock, tandem_lock_mode mode)
{
    use_lock((uintptr_t)lock, LOCK_WAIT, mode, NULL);
}

void tandem_lock_acquired(const void *lock, tandem_lock_mode mode)
{
    use_lock((uintptr_t)lock, LOCK_ACQUIRED, mode, NULL);
}

void tandem_lock_release(const void *lock, tandem_lock_mode mode)
{
    use_lock((uintptr_t)lock, LOCK_RELEASE, mode, NULL);
}

void tandem_lock_give_up(const void *lock)
{
    use_lock((uintptr_t)lock, LOCK_GIVE_UP, TANDEM_EXCLUSIVE, NULL);
}

void tandem_lock_mark(const void *lock, tandem_site *site)
{
    use_lock((uintptr_t)lock, LOCK_MARK, TANDEM_EXCLUSIVE, site);
}
