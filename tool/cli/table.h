/* Aligned columns on stdout. */
#ifndef TANDEM_TOOL_CLI_TABLE_H
#define TANDEM_TOOL_CLI_TABLE_H

#include "tool/text.h"

struct table {
    const char *alignments; /* a letter for each column: l or r */
    const char *indent;     /* may be NULL */
    struct buffer cells;    /* each ends with a NUL */
    size_t count;
};

/* Cells fill the rows from left to right. Very long ones are shortened. */
void table_add_bytes(struct table *table, struct bytes text);
void table_add(struct table *table, const char *text);

/* Frees `text` too. */
void table_take(struct table *table, char *text);

/* Adds each of the words of `headings`. */
void table_add_headings(struct table *table, const char *headings);

/* Prints one line that is no part of a table, and frees it. */
void print_line(char *line);

/* Prints one cell of CSV, and the comma or newline after it. */
void print_csv_cell(struct bytes text, char end);

/* Prints and frees the cells. */
void table_print(struct table *table);

#endif
