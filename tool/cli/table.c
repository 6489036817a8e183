#include "tool/cli/table.h"

#include <stdio.h>

enum {
    CELL_BYTES_MAX = 60
};

void table_add_bytes(struct table *table, struct bytes text)
{
    bool last = ++table->count % strlen(table->alignments) == 0;
    char *cell = text_printable(text);
    if (!last && strlen(cell) > CELL_BYTES_MAX + strlen("…")) {
        size_t end = CELL_BYTES_MAX;
        while ((cell[end] & 0xc0) == 0x80)
            end--;
        memcpy(cell + end, "…", sizeof "…");
    }
    buffer_append(&table->cells, cell, strlen(cell) + 1);
    free(cell);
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
    const char *cell = (const char *)table->cells.data;
    for (size_t i = 0; i < table->count; i++, cell += strlen(cell) + 1) {
        size_t width = text_width(cell);
        widths[i % columns] = MAX(widths[i % columns], width);
    }
    size_t owed = 0; /* spaces, held back so that no line ends in them */
    cell = (const char *)table->cells.data;
    for (size_t i = 0; i < table->count; i++, cell += strlen(cell) + 1) {
        size_t column = i % columns, padding = widths[column] - text_width(cell);
        bool right = table->alignments[column] == 'r';
        if (!column)
            fputs(table->indent ? table->indent : "", stdout);
        owed = (column ? owed + 2 : 0) + (right ? padding : 0);
        for (; *cell && owed; owed--)
            putchar_unlocked(' ');
        fputs_unlocked(cell, stdout);
        owed += right ? 0 : padding;
        if (column + 1 == columns)
            putchar('\n');
    }
    free(widths);
    buffer_free(&table->cells);
    table->count = 0;
}
