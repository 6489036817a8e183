#include "annotations/common/overlaps.h"

#include <stdlib.h>

#include "trace/format/checksum.h"
#include "trace/format/table.h"

enum {
    NEVER_ENDED_MAX = 64
};

struct kept_overlap {
    struct overlap overlap;
    struct overlap_key key;
    struct kept_overlap *older; /* of the same hash */
    size_t older_count;
};

static struct table by_hash; /* guarded by the collector's lock */

void overlap_begin(struct overlap *overlap, struct label *label, uint64_t ticks,
                   bool shown_if_unfinished)
{
    overlap->epoch = collector_epoch;
    if (!ticks && shown_if_unfinished) {
        tandem_recorder_span_begin(&overlap->span, &label->site, 0, 0);
        return;
    }
    struct recorder_span *span = &overlap->span;
    *span = (struct recorder_span){tandem_recorder_span_id(), ticks,
                                   tandem_recorder_site(&label->site), tandem_recorder_stream()};
    if (!ticks)
        span->begin_ticks = tandem_recorder_ticks();
    uint64_t fields[SPAN_BEGIN_FIELDS] = {[SPAN_TICKS] = span->begin_ticks, [SPAN_ID] = span->id};
    if (shown_if_unfinished)
        tandem_recorder_event(EVENT_SPAN_BEGIN, span->site, fields, SPAN_BEGIN_FIELDS, NO_BYTES);
}

void overlap_end(const struct overlap *overlap, uint64_t ticks)
{
    const struct recorder_span *span = &overlap->span;
    uint64_t fields[] = {[SPAN_TICKS] = ticks ? ticks : tandem_recorder_ticks(),
                         [SPAN_ID] = span->id,
                         [SPAN_STREAM] = span->stream,
                         [SPAN_BEGIN_TICKS] = span->begin_ticks};
    if (span->id && overlap->epoch == collector_epoch)
        tandem_recorder_event(EVENT_SPAN_END, span->site, fields, SPAN_ASYNC_END_FIELDS,
                              buffer_bytes(&overlap->details));
}

static uint64_t hash_of(const struct overlap_key *key)
{
    return checksum_of(bytes_of(key, sizeof *key));
}

static void discard(struct kept_overlap *kept)
{
    if (kept)
        buffer_free(&kept->overlap.details);
    free(kept);
}

/* Finds the newest range with that key, and unlinks it if `take`. */
static struct kept_overlap *find(const struct overlap_key *key, bool take)
{
    uint64_t hash = hash_of(key);
    struct kept_overlap *kept = table_get(&by_hash, hash), *newer = NULL;
    for (; kept && memcmp(&kept->key, key, sizeof *key) != 0; kept = kept->older)
        newer = kept;
    if (!kept || !take)
        return kept;
    if (newer) {
        newer->older = kept->older;
    } else {
        table_remove(&by_hash, hash);
        if (kept->older)
            table_put(&by_hash, hash, kept->older);
    }
    return kept;
}

static void describe(struct kept_overlap *kept, struct bytes details)
{
    if (kept && details.size && details_have_room(&kept->overlap.details, details.size))
        buffer_append(&kept->overlap.details, details.data, details.size);
}

void overlaps_begin(const struct overlap_key *key, struct label *label, struct bytes details,
                    uint64_t ticks, bool may_never_end)
{
    struct kept_overlap *kept = collector_allocate(sizeof *kept);
    if (!kept)
        return;
    kept->key = *key;
    describe(kept, details);
    if (!tandem_is_paused())
        overlap_begin(&kept->overlap, label, ticks, !may_never_end);
    uint64_t hash = hash_of(key);
    collector_lock();
    const struct kept_overlap *newest = may_never_end ? find(key, false) : NULL;
    if (newest && newest->older_count >= NEVER_ENDED_MAX)
        discard(find(key, true));
    kept->older = table_get(&by_hash, hash);
    kept->older_count = kept->older ? kept->older->older_count + 1 : 0;
    if (!table_put(&by_hash, hash, kept))
        discard(kept);
    collector_unlock();
}

bool overlaps_describe(const struct overlap_key *key, struct bytes details)
{
    collector_lock();
    struct kept_overlap *kept = find(key, false);
    describe(kept, details);
    collector_unlock();
    return kept;
}

bool overlaps_end(const struct overlap_key *key, struct bytes details, uint64_t ticks)
{
    ticks = ticks ? ticks : tandem_recorder_ticks();
    collector_lock();
    struct kept_overlap *kept = find(key, true);
    collector_unlock();
    if (!kept)
        return false;
    describe(kept, details);
    overlap_end(&kept->overlap, ticks);
    discard(kept);
    return true;
}
