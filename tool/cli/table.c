#include "tool/cli/table.h"

#include <stdio.h>

enum {
    CELL_BYTES_MAX = 60
};

void table_add_bytes(struct table *table, struct bytes text)
{
    char *cell = text_printable(text);
    bool last = (table->cells.count + 1) % strlen(table->alignments) == 0;
    if (!last && strlen(cell) > CELL_BYTES_MAX + strlen("…")) {
        size_t end = CELL_BYTES_MAX;
        while ((cell[end] & 0xc0) == 0x80)
            end--;
        memcpy(cell + end, "…", sizeof "…");
    }
    *ARRAY_ADD(table->cells) = cell;
}

void table_add(struct table *table, const char *text)
{
    table_add_bytes(table, bytes_of_text(text));
}

void table_take(struct table *table, char *text)
{
    table_add(table, text);
    free(text);
}

void table_add_headings(struct table *table, const char *headings)
{
    for (size_t length; *headings; headings += length + (headings[length] == ' ')) {
        length = strcspn(headings, " ");
        table_add_bytes(table, bytes_of(headings, length));
    }
}

void print_line(char *line)
{
    char *printable = text_printable(bytes_of_text(line));
    puts(printable);
    FREE_ALL(printable, line);
}

void print_csv_cell(struct bytes text, char end)
{
    struct buffer cell = {0};
    text_append_csv(&cell, text);
    buffer_append(&cell, &end, 1);
    fwrite(cell.data, 1, cell.size, stdout);
    buffer_free(&cell);
}

void table_print(struct table *table)
{
    size_t columns = strlen(table->alignments), *widths = allocate(columns, sizeof *widths);
    char **cells = table->cells.items;
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t width = text_width(cells[i]);
        widths[i % columns] = MAX(widths[i % columns], width);
    }
    int owed = 0; /* spaces, held back so that no line ends in them */
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t column = i % columns;
        int padding = (int)(widths[column] - text_width(cells[i]));
        bool right = table->alignments[column] == 'r';
        if (!column)
            fputs(table->indent ? table->indent : "", stdout);
        owed = (column ? owed + 2 : 0) + (right ? padding : 0);
        if (*cells[i]) {
            printf("%*s%s", owed, "", cells[i]);
            owed = 0;
        }
        owed += right ? 0 : padding;
        if (column + 1 == columns)
            putchar('\n');
        free(cells[i]);
    }
    FREE_ALL(widths, cells);
    table->cells.items = NULL;
    table->cells.count = table->cells.capacity = 0;
}
