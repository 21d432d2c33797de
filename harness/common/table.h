/* Text tables whose columns fit their contents. */
#ifndef HARNESS_TABLE_H
#define HARNESS_TABLE_H

#include <jansson.h>

struct table {
    const char *indent;
    const char *align; /* `l` or `r` for each column */
    json_t *rows;
};

struct table table_create(const char *indent, const char *align);

/* Adds a row, with tabs between its cells. The last cell of a short row spans the rest. */
void table_row(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table, and frees it. */
void table_print(struct table *table);

#endif
