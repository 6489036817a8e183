/* Call stacks as raw addresses, and notes of the modules that give the addresses meaning. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "cpu/recorder.h"
#include "cpu/session.h"

/* The tarball carries its own, under other names. */
#ifndef UNWINDER_FILE
#define UNWINDER_FILE "libunwind.so.8"
#define UNWINDER_PREFIX ""
#endif

enum {
    OWN_FRAMES_MAX = 8,
    BUILD_ID_MAX = 64
};

static int (*unwind)(void **frames, int depth);

/* The epoch and the loader's count of loads and unloads when the modules were last noted. */
static _Atomic uint64_t noted_generation;

static thread_local const void *wrapper_caller __attribute__((tls_model("initial-exec")));

void tandem_recorder_called_from(const void *caller)
{
    wrapper_caller = caller;
}

static void load_unwinder(void)
{
    void *library = dlopen(UNWINDER_FILE, RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, UNWINDER_PREFIX "unw_backtrace") : NULL;
    memcpy(&unwind, &symbol, sizeof unwind);
}

/* Writes the build id in `segment`, if it has one, as hex. Returns the length. */
static size_t put_build_id(char *out, const struct dl_phdr_info *module, const ElfW(Phdr) * segment)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    const void *start = (const void *)(module->dlpi_addr + segment->p_vaddr);
    struct reader in = reader_of(bytes_of(start, segment->p_memsz));
    while (reader_left(&in) >= sizeof(ElfW(Nhdr))) {
        ElfW(Nhdr) note;
        memcpy(&note, get_bytes(&in, sizeof note).data, sizeof note);
        struct bytes owner = get_bytes(&in, (note.n_namesz + 3UL) / 4 * 4);
        struct bytes id = get_bytes(&in, (note.n_descsz + 3UL) / 4 * 4);
        if (in.failed || note.n_type != NT_GNU_BUILD_ID || note.n_descsz > BUILD_ID_MAX ||
            !bytes_equal(owner, bytes_of("GNU", 4)))
            continue;
        for (size_t i = 0; i < note.n_descsz; i++)
            snprintf(out + 2 * i, 3, "%02x", id.data[i]);
        return 2 * (size_t)note.n_descsz;
    }
    return 0;
}

static void note_module(const struct dl_phdr_info *module)
{
    char texts[2 * BUILD_ID_MAX + 1 + PATH_MAX];
    size_t size = 0;
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, segment->p_vaddr);
            end = MAX(end, segment->p_vaddr + segment->p_memsz);
        } else if (segment->p_type == PT_NOTE && !size) {
            size = put_build_id(texts, module, segment);
        }
    }
    texts[size++] = '\0';
    size_t length = strnlen(module->dlpi_name, PATH_MAX);
    memcpy(texts + size, module->dlpi_name, length);
    if (!length) {
        ssize_t link = readlink("/proc/self/exe", texts + size, PATH_MAX);
        length = link < 0 ? 0 : (size_t)link;
    }
    uint64_t fields[] = {[MODULE_SEEN_TICKS] = tandem_recorder_ticks(),
                         [MODULE_BIAS] = module->dlpi_addr,
                         [MODULE_START] = module->dlpi_addr + start,
                         [MODULE_SIZE] = end - start};
    tandem_recorder_note(NOTE_MODULE, fields, MODULE_FIELDS, bytes_of(texts, size + length));
}

static int visit_module(struct dl_phdr_info *module, size_t, void *stale)
{
    uint64_t generation = (uint64_t)session.epoch << 48 | (module->dlpi_adds + module->dlpi_subs);
    if (!*(bool *)stale) {
        if (noted_generation == generation)
            return 1;
        noted_generation = generation;
        *(bool *)stale = true;
    }
    note_module(module);
    return 0;
}

size_t tandem_recorder_callstack(uint64_t frames[TANDEM_CALLSTACK_MAX], int depth,
                                 const void *caller)
{
    /* The loader and the unwinder allocate, and an instrumented malloc may ask for a stack. */
    static thread_local bool unwinding __attribute__((tls_model("initial-exec")));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const void *outer_caller = wrapper_caller;
    wrapper_caller = NULL;
    if (depth <= 0 || unwinding || !session_start())
        return 0;
    depth = MIN(depth, TANDEM_CALLSTACK_MAX);
    int saved_errno = errno, found = 0;
    void *addresses[TANDEM_CALLSTACK_MAX + OWN_FRAMES_MAX];
    unwinding = true;
    pthread_once(&once, load_unwinder);
    if (unwind) {
        found = unwind(addresses, depth + OWN_FRAMES_MAX);
        dl_iterate_phdr(visit_module, &(bool){false});
    } else {
        tandem_recorder_problem(0, "call stacks were left out: " UNWINDER_FILE " is not installed",
                                1);
    }
    unwinding = false;
    errno = saved_errno;
#ifdef __aarch64__
    /* There libunwind may give a return address less one. An instruction has four bytes. */
    for (int i = 0; i < found; i++)
        addresses[i] = (char *)addresses[i] + (-(uintptr_t)addresses[i] & 3);
#endif

    /* A wrapper's caller is further out. One left over from an earlier call is not found. */
    int first = 0;
    for (int i = 0; i < MIN(found, OWN_FRAMES_MAX + 1); i++)
        if (addresses[i] == outer_caller || (!first && addresses[i] == caller)) {
            first = i;
            if (!outer_caller || addresses[i] == outer_caller)
                break;
        }
    size_t count = 0;
    for (int i = first; i < found && count < (size_t)depth; i++)
        frames[count++] = (uintptr_t)addresses[i];
    return count;
}
