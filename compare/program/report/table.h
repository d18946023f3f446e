/* A table of text, made once and written for the terminal, as CSV or as HTML. Every cell stays text in each. */
#ifndef TABLE_H
#define TABLE_H

#include "base/text.h"

/* Starts as {0}. The first row holds the headings. */
typedef struct table {
    strings cells;
    text is_number; /* a byte for each column */
} table;

/* Headings are separated by '|', and that of a column of numbers starts with '#'. */
void table_headings(table *t, const char *headings);
void table_column(table *t, const char *heading, bool is_number);

/* Cells fill rows from left to right. */
void table_text(table *t, const char *cell);
void table_printf(table *t, const char *format, ...) PRINTF_LIKE(2);

void table_as_text(const table *t, text *to);
void table_as_html(const table *t, text *html);
void table_as_csv(const table *t, text *to);

/* Leaves the columns, so that a long CSV file can be made in pieces. */
void table_clear(table *t);
void table_free(table *t);

#endif
