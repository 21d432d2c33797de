/* Lays out text tables. */
#include "table.h"

#include "support.h"

#include <stdlib.h>
#include <string.h>

struct table table_create(const char *indent, const char *align)
{
    return (struct table){indent, align, checked(json_array())};
}

void table_row(struct table *table, const char *format, ...)
{
    struct words line;
    va_list list;
    va_start(list, format);
    vsnprintf(line.text, sizeof line.text, format, list);
    va_end(list);

    json_t *row = checked(json_array());
    for (char *rest = line.text; rest && json_array_size(row) < strlen(table->align);)
        json_array_append_new(row, json_string_nocheck(strsep(&rest, "\t")));
    json_array_append_new(table->rows, row);
}

static bool spans(const struct table *table, const json_t *row, size_t column)
{
    return column + 1 == json_array_size(row) &&
           (table->align[column + 1] || table->align[column] == 'l');
}

void table_print(struct table *table)
{
    int *widths = checked(calloc(strlen(table->align), sizeof *widths));
    size_t index, column;
    json_t *row, *cell;
    json_array_foreach (table->rows, index, row) {
        json_array_foreach (row, column, cell) {
            if (!spans(table, row, column) && (int)json_string_length(cell) > widths[column])
                widths[column] = (int)json_string_length(cell);
        }
    }
    json_array_foreach (table->rows, index, row) {
        json_array_foreach (row, column, cell) {
            int width = table->align[column] == 'r' ? widths[column] : -widths[column];
            printf("%s%*s", column ? "  " : table->indent, spans(table, row, column) ? 0 : width,
                   json_string_value(cell));
        }
        putchar('\n');
    }
    free(widths);
    json_decref(table->rows);
}
