#include "cpu/notes.h"

#include <errno.h>

#include "cpu/recorder.h"
#include "cpu/session.h"
#include "trace/format/dictionary.h"

enum {
    LOCATION_TEXT_MAX = 4096,
    NAME_MAX_BYTES = RECORD_BLOB_MAX - 2 * (LOCATION_TEXT_MAX + 1)
};

/* All guarded by the session's lock. A site's id is its number in `sites`, where the key is its
 * line and colour as varints and then its texts. */
static struct stream notes;
static struct dictionary sites;
static struct buffer key;

static void add_note(enum note_type type, const uint64_t *fields, size_t count, struct bytes blob)
{
    struct record record = {RECORD_NOTE, type, 0, (uint32_t)count, fields, blob};
    if (!stream_add(&notes, &record, POOL_ESSENTIAL))
        session_count_lost();
}

static void define_site(uint32_t id)
{
    struct reader in = reader_of(dictionary_get(&sites, id));
    uint64_t fields[SITE_FIELDS] = {[SITE_ID] = id};
    fields[SITE_LINE] = get_varint(&in);
    fields[SITE_COLOR] = get_varint(&in);
    add_note(NOTE_SITE, fields, SITE_FIELDS, get_bytes(&in, reader_left(&in)));
}

struct spool_stream *notes_open(void)
{
    if (!stream_open(&notes, 0, 0, POOL_ESSENTIAL))
        return NULL;
    for (uint32_t id = 1; id <= sites.count; id++)
        define_site(id);
    return notes.slot;
}

static void append_text(const char *text, size_t most)
{
    buffer_append(&key, text, text ? strnlen(text, most) : 0);
}

static uint32_t intern(const tandem_site *site)
{
    key.size = 0;
    buffer_append_varint(&key, site->line);
    buffer_append_varint(&key, site->color);
    append_text(site->name ? site->name : site->function, NAME_MAX_BYTES);
    buffer_append(&key, "", 1);
    append_text(site->function, LOCATION_TEXT_MAX);
    buffer_append(&key, "", 1);
    append_text(site->file, LOCATION_TEXT_MAX);
    uint32_t known = sites.count;
    if (key.failed || known == FORMAT_SITES_MAX - 1)
        return 0;
    uint32_t id = dictionary_add(&sites, buffer_bytes(&key));
    if (id > known)
        define_site(id);
    return id;
}

uint32_t tandem_recorder_site(tandem_site *site)
{
    uint32_t id = site ? __atomic_load_n(&site->tag, __ATOMIC_RELAXED) >> 4 : 0;
    if (id || !site)
        return id;
    int saved_errno = errno;
    if (session_start()) {
        os_lock(&session.lock);
        id = intern(site);
        os_unlock(&session.lock);
    }
    /* Without a tag, each begin of a capture range comes to the slow path. */
    if (id && !capture_is_trigger(bytes_of_text(site->name ? site->name : site->function)))
        __atomic_store_n(&site->tag, id << 4 | TANDEM_V1_BEGIN, __ATOMIC_RELEASE);
    errno = saved_errno;
    return id;
}

void tandem_recorder_note(enum note_type type, const uint64_t *fields, size_t count,
                          struct bytes blob)
{
    int saved_errno = errno;
    if (session_start()) {
        os_lock(&session.lock);
        add_note(type, fields, count, blob);
        os_unlock(&session.lock);
    }
    errno = saved_errno;
}
