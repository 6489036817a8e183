/* Aligned columns on stdout. */
#ifndef TANDEM_TOOL_CLI_TABLE_H
#define TANDEM_TOOL_CLI_TABLE_H

#include "tool/text.h"

struct table {
    const char *alignments; /* a letter for each column: l or r */
    const char *indent;     /* may be NULL */
    ARRAY(char *) cells;
};

/* Cells fill the rows from left to right. Very long ones are shortened. */
void table_add_bytes(struct table *table, struct bytes text);
void table_add(struct table *table, const char *text);

/* Adds each of the words of `headings`. */
void table_add_headings(struct table *table, const char *headings);

/* Prints one line that is no part of a table, and frees it. */
void print_line(char *line);

/* Prints and frees the cells. */
void table_print(struct table *table);

#endif
