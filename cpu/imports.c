#include "cpu/imports.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/format/bytes.h"

#if defined(__x86_64__)
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#else
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#endif

struct job {
    const struct import *imports;
    size_t count;
    bool libraries;
};

struct module {
    uintptr_t bias;
    uintptr_t sealed_start, sealed_end; /* the pages that the loader has made read-only */
    uintptr_t dynamic[DT_NUM];
    size_t relative_count; /* relocations that name no symbol, and come first */
};

/* The loader adds the bias to some addresses in a dynamic section, and only if it can write. */
static void *address_in(const struct module *module, uintptr_t address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    return (void *)(address < module->bias ? module->bias + address : address);
}

static void rewrite(const struct module *module, uintptr_t address, void (*replacement)(void))
{
    size_t page_size = (size_t)getpagesize();
    void *page = address_in(module, address / page_size * page_size);
    bool sealed = address >= module->sealed_start && address < module->sealed_end;
    if (sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE))
        return;
    __atomic_store_n((uintptr_t *)address_in(module, address), (uintptr_t)replacement,
                     __ATOMIC_RELAXED);
    if (sealed)
        mprotect(page, page_size, PROT_READ);
}

static void redirect(const struct job *job, const struct module *module, int table, int size,
                     size_t first)
{
    const ElfW(Rela) *relocations = address_in(module, module->dynamic[table]);
    const ElfW(Sym) *symbols = address_in(module, module->dynamic[DT_SYMTAB]);
    const char *names = address_in(module, module->dynamic[DT_STRTAB]);
    for (size_t i = first; i < module->dynamic[size] / sizeof *relocations; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        /* One with a value is the module's own, or its stub stands for the function everywhere. */
        if (!IS_IMPORT(ELF64_R_TYPE(relocations[i].r_info)) || symbol->st_value ||
            ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
            continue;
        const char *name = names + symbol->st_name;
        for (const struct import *at = job->imports; at < job->imports + job->count; at++)
            if (name[0] == at->name[0] && name[1] == at->name[1] && !strcmp(name, at->name))
                rewrite(module, module->bias + relocations[i].r_offset, at->replacement);
    }
}

static int visit_module(struct dl_phdr_info *info, size_t, void *context)
{
    const struct job *job = context;
    struct module module = {.bias = info->dlpi_addr};
    const ElfW(Dyn) *entry = NULL;
    size_t page_size = (size_t)getpagesize();
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t start = module.bias + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC) {
            entry = address_in(&module, start);
        } else if (segment->p_type == PT_GNU_RELRO) {
            module.sealed_start = start / page_size * page_size;
            module.sealed_end = (start + segment->p_memsz) / page_size * page_size;
        }
    }
    if (!entry || entry == _DYNAMIC)
        return 0;
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_RELACOUNT)
            module.relative_count = entry->d_un.d_val;
        else if ((size_t)entry->d_tag < DT_NUM)
            module.dynamic[entry->d_tag] = entry->d_un.d_val;
    redirect(job, &module, DT_RELA, DT_RELASZ, module.relative_count);
    redirect(job, &module, DT_JMPREL, DT_PLTRELSZ, 0);
    return !job->libraries; /* the program comes first */
}

void imports_redirect(const struct import *imports, size_t count, bool libraries)
{
    dl_iterate_phdr(visit_module, &(struct job){imports, count, libraries});
}
