/* --rename and --group-by, for the commands that give a row for each zone. */
#ifndef TANDEM_TOOL_CLI_GROUPING_OPTIONS_H
#define TANDEM_TOOL_CLI_GROUPING_OPTIONS_H

#include "tool/analysis/grouping.h"
#include "tool/cli/cli.h"

#define GROUPING_OPTIONS \
    {"rename", required_argument, NULL, 'R'}, {"group-by", required_argument, NULL, 'G'}
#define GROUPING_HELP                                                                       \
    "  --rename REGEX=TEXT     replace each match in zones' names; \\1 is a group. May be " \
    "repeated\n"                                                                            \
    "  --group-by KEY          a row for each parent zone, size or rank too: parent, size, rank\n"

/* False if the option is neither of these. */
static inline bool grouping_option(struct grouping *grouping, int option, const char *value)
{
    static const char *const keys[] = {"parent", "size", "rank", NULL};
    if (option == 'G')
        grouping->by = (enum group_by)(GROUP_PARENT + cli_choice("--group-by", value, keys));
    char *error = option == 'R' ? grouping_add_rename(grouping, value) : NULL;
    if (error)
        cli_usage_error("cannot use --rename \"%s\": %s", value, error);
    return option == 'G' || option == 'R';
}

/* A name with its group, if it has one, for a table. The caller frees it. */
static inline char *text_grouped(struct bytes name, struct bytes group)
{
    char *own = text_printable(name), *other = text_printable(group);
    char *text = group.size ? text_format("%s [%s]", own, other) : text_format("%s", own);
    FREE_ALL(own, other);
    return text;
}

#endif
