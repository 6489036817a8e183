#include "annotations/tracy/location.h"

#include <link.h>

enum {
    KEPT_VARIANTS_MAX = 1024, /* for each line of source */
    LOANS = 1024,
    LOAN_TRIES = 16,
    CONSTANT_RANGES_MAX = 8
};

/* ---- Static locations ----------------------------------------------------------------------- */

struct recorder_kept *_Atomic location_cache[LOCATION_CACHE_SLOTS];

/* The executable's read-only memory. A library's does not count: it may be unloaded, and another
 * loaded at the same address with every pointer the same and only the texts different. */
static struct range {
    uintptr_t start, size;
} constant_ranges[CONSTANT_RANGES_MAX];

static int note_constant_ranges(struct dl_phdr_info *executable, size_t, void *)
{
    size_t count = 0;
    for (size_t i = 0; i < executable->dlpi_phnum && count < CONSTANT_RANGES_MAX; i++) {
        const ElfW(Phdr) *segment = &executable->dlpi_phdr[i];
        if (segment->p_type == PT_GNU_RELRO ||
            (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W)))
            constant_ranges[count++] =
                (struct range){executable->dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return 1;
}

__attribute__((constructor)) static void find_constant_ranges(void)
{
    dl_iterate_phdr(note_constant_ranges, NULL);
}

static bool is_constant(const void *address)
{
    for (size_t i = 0; i < CONSTANT_RANGES_MAX; i++)
        if ((uintptr_t)address - constant_ranges[i].start < constant_ranges[i].size)
            return true;
    return !address;
}

static bool same_text(const char *kept, const char *text)
{
    return text ? !strcmp(kept, text) : !*kept;
}

tandem_site *tandem_tracy_v1_site(const struct ___tracy_source_location_data *location)
{
    if (!location)
        return NULL;
    struct recorder_kept *_Atomic *slot = location_slot(location);
    struct recorder_kept *kept = atomic_load_explicit(slot, memory_order_acquire);
    uint32_t color = location->color & 0xffffff;
    if (kept && kept->site.line == location->line && kept->site.color == color &&
        same_text(kept->texts, location->name) &&
        same_text(kept->site.function, location->function) &&
        same_text(kept->site.file, location->file))
        return &kept->site;

    kept = tandem_recorder_keep(&(struct recorder_place){
        recorder_text(location->name, TANDEM_STRLEN),
        recorder_text(location->function, TANDEM_STRLEN),
        recorder_text(location->file, TANDEM_STRLEN), location->line, color});
    if (!kept)
        return NULL;
    if (!kept->owner && is_constant(location) && is_constant(location->name) &&
        is_constant(location->function) && is_constant(location->file))
        kept->owner = location;
    atomic_store_explicit(slot, kept, memory_order_release);
    return &kept->site;
}

/* ---- Allocated locations -------------------------------------------------------------------- */

/* `turn` is odd while the place is lent. A lent location is the turn, and above it the index. */
static struct loan {
    alignas(64) _Atomic uint32_t turn;
    struct variant variant;
} loans[LOANS];

/* 0 if the name is too long, or the places near the thread's own are all taken. */
static uint64_t lend(tandem_site *site, const struct recorder_place *place)
{
    if (place->name.size > sizeof loans->variant.name)
        return 0;
    uint64_t first = (uint64_t)pthread_self() * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (uint64_t i = first; i < first + LOAN_TRIES; i++) {
        struct loan *loan = &loans[i % LOANS];
        uint32_t turn = loan->turn;
        if (turn % 2 || !atomic_compare_exchange_strong(&loan->turn, &turn, turn + 1))
            continue;
        loan->variant.site = site;
        loan->variant.color = place->color;
        loan->variant.name_size = (uint32_t)place->name.size;
        put_bytes((uint8_t *)loan->variant.name, place->name);
        return i % LOANS << 32 | (turn + 1);
    }
    return 0;
}

bool location_take(uint64_t location, struct variant *variant)
{
    struct loan *loan = &loans[(location >> 32) % LOANS];
    uint32_t turn = (uint32_t)location;
    if (loan->turn == turn) {
        *variant = loan->variant;
        if (atomic_compare_exchange_strong(&loan->turn, &turn, turn + 1))
            return true;
    }
    tandem_recorder_problem(0, "a zone was left out: its allocated location was used before", 1);
    return false;
}

static uint64_t allocate_new(const struct recorder_place *place)
{
    struct recorder_kept *line = tandem_recorder_keep(&(struct recorder_place){
        .function = place->function, .file = place->file, .line = place->line});
    if (!line)
        return 0;
    uint64_t lent = line->count >= KEPT_VARIANTS_MAX ? lend(&line->site, place) : 0;
    if (lent)
        return lent;
    line->count++;
    return (uintptr_t)tandem_recorder_keep(place);
}

uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                    const char *function, size_t function_size, const char *name,
                                    size_t name_size, uint32_t color)
{
    /* One made during a pause may begin after it. */
    if (!tandem_v1_is_awake() && !tandem_is_recording())
        return 0;
    struct recorder_place place = {recorder_text(name, name_size),
                                   recorder_text(function, function_size),
                                   recorder_text(file, file_size), line, color & 0xffffff};
    struct recorder_kept *kept = tandem_recorder_find(&place);
    return TANDEM_LIKELY(kept) ? (uintptr_t)&kept->site : allocate_new(&place);
}

uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
                               const char *function, size_t function_size, uint32_t color)
{
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, NULL, 0,
                                      color);
}

tandem_site *tandem_tracy_v1_allocated_site(uint64_t location)
{
    struct variant variant;
    if (!location_is_lent(location))
        return location_kept_site(location);
    if (!location_take(location, &variant))
        return NULL;
    struct recorder_kept *kept = tandem_recorder_keep(&(struct recorder_place){
        bytes_of(variant.name, variant.name_size), bytes_of_text(variant.site->function),
        bytes_of_text(variant.site->file), variant.site->line, variant.color});
    return kept ? &kept->site : NULL;
}
