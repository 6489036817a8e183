#include "tool/analysis/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "trace/format/clock.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct debug_info {
    Dwfl *session;
    Dwfl_Module *module;
};

static bool has_build_id(Dwfl_Module *module, const char *hex)
{
    const unsigned char *bytes = NULL;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &bytes, &address);
    if (size < 0 || strlen(hex) != 2 * (size_t)size)
        return false;
    for (size_t i = 0; i < (size_t)size; i++) {
        char pair[3];
        snprintf(pair, sizeof pair, "%02x", bytes[i]);
        if (memcmp(pair, hex + 2 * i, 2) != 0)
            return false;
    }
    return true;
}

struct debug_info *debug_info_open(const char *path, const char *build_id,
                                   int64_t unchanged_since_ns)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) ||
        (!*build_id &&
         status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec > unchanged_since_ns))
        return NULL;
    struct debug_info *info = allocate(1, sizeof *info);
    info->session = dwfl_begin(&callbacks);
    must(info->session);
    info->module = dwfl_report_elf(info->session, path, path, -1, 0, true);
    dwfl_report_end(info->session, NULL, NULL);
    if (info->module && has_build_id(info->module, build_id))
        return info;
    debug_info_close(info);
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    if (info)
        dwfl_end(info->session);
    free(info);
}

static void append_frame(struct buffer *out, const char *function, const char *file, unsigned line)
{
    char *plain =
        strncmp(function, "_Z", 2) != 0 ? NULL : __cxa_demangle(function, NULL, NULL, &(int){0});
    char digits[16];
    snprintf(digits, sizeof digits, "%u", line);
    const char *texts[] = {plain ? plain : function, file ? file : "", digits};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append(out, texts[i], strlen(texts[i]) + 1);
    free(plain);
}

/* Clang writes no table of address ranges by default, so every unit may have to be asked. */
static Dwarf_Die *unit_of(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(function);
    return name ? name : "";
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

void debug_info_describe(struct debug_info *info, uint64_t offset, struct buffer *out)
{
    Dwarf_Addr address = offset - 1, bias = 0; /* inside the call, and not after it */
    Dwarf_Die *unit = unit_of(info->module, address, &bias), *inner = NULL, *scopes = NULL;
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    const char *file = row ? dwarf_linesrc(row, NULL, NULL) : NULL, *outer_name = NULL;
    int line = 0, count = 0;
    if (row)
        dwarf_lineno(row, &line);
    /* The first call gives an inlined function's own scopes; the second, those it was put into. */
    if (unit && dwarf_getscopes(unit, address - bias, &inner) > 0)
        count = dwarf_getscopes_die(inner, &scopes);
    for (int i = 0; i < count && !outer_name; i++) {
        Dwarf_Files *files;
        if (dwarf_tag(&scopes[i]) == DW_TAG_subprogram)
            outer_name = function_name(&scopes[i]);
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        append_frame(out, function_name(&scopes[i]), file, (unsigned)line);
        file = dwarf_getsrcfiles(unit, &files, NULL)
                   ? NULL
                   : dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    GElf_Off into = 0;
    GElf_Sym symbol;
    const char *name =
        dwfl_module_addrinfo(info->module, address, &into, &symbol, NULL, NULL, NULL);
    /* Past its end, the nearest symbol of a stripped file is some other function's. */
    if (name && into < symbol.st_size && (!outer_name || !strncmp(name, "_Z", 2)))
        outer_name = name;
    if (outer_name)
        append_frame(out, outer_name, file, (unsigned)line);
    FREE_ALL(inner, scopes);
}
