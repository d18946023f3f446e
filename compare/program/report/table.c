#include "report/table.h"

#include <stdarg.h>
#include <stdio.h>

#include "report/html.h"
#include "system/quoting.h"

void table_column(table *t, const char *heading, bool is_number) {
    table_text(t, heading);
    text_add_bytes(&t->is_number, &is_number, 1);
}

void table_headings(table *t, const char *headings) {
    strings each = split(headings, '|');
    for (size_t i = 0; i < each.count; i++)
        table_column(t, each.items[i] + (*each.items[i] == '#'), *each.items[i] == '#');
    strings_free(&each);
}

void table_text(table *t, const char *cell) {
    strings_add(&t->cells, cell);
}

void table_printf(table *t, const char *format, ...) {
    char cell[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell, sizeof cell, format, arguments);
    va_end(arguments);
    table_text(t, cell);
}

static int letters_in(const char *cell) {
    int count = 0;
    for (; *cell; cell++)
        count += (*cell & 0xC0) != 0x80;
    return count;
}

void table_as_text(const table *t, text *to) {
    size_t columns = t->is_number.length;
    int *widths = must_allocate(columns, sizeof *widths);
    for (size_t i = 0; i < t->cells.count; i++)
        widths[i % columns] = (int)max_i64(widths[i % columns], letters_in(t->cells.items[i]));
    for (size_t i = 0; i < t->cells.count; i++) {
        int padding = widths[i % columns] - letters_in(t->cells.items[i]);
        bool is_number = t->is_number.chars[i % columns];
        text_printf(to, "%*s", is_number ? padding : 0, "");
        text_add_printable(to, t->cells.items[i]);
        if ((i + 1) % columns)
            text_printf(to, "%*s  ", is_number ? 0 : padding, "");
        else
            text_add(to, "\n");
    }
    free(widths);
}

void table_as_html(const table *t, text *html) {
    size_t columns = t->is_number.length;
    text_add(html, "\n<div class=scroll><table class=figures>");
    for (size_t i = 0; i < t->cells.count; i++) {
        text_add(html, i % columns ? "" : "\n<tr>");
        add_element(html,
                    i < columns                       ? "th"
                    : t->is_number.chars[i % columns] ? "td"
                                                      : "td class=words",
                    t->cells.items[i]);
    }
    end_table(html);
}

static void add_csv_words(text *to, const char *cell) {
    /* A spreadsheet runs a cell that starts like a formula, even in quotes. */
    const char *first = cell + strspn(cell, " ");
    bool like_formula = *first && strchr("=+-@\t\r\n", *first);
    bool quoted = like_formula || strpbrk(cell, "\",;\t\r\n");
    text_printf(to, "%s%s", quoted ? "\"" : "", like_formula ? "'" : "");
    for (; *cell; cell++)
        text_add_bytes(to, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
    text_add(to, quoted ? "\"" : "");
}

void table_as_csv(const table *t, text *to) {
    size_t columns = t->is_number.length;
    for (size_t i = 0; i < t->cells.count; i++) {
        (t->is_number.chars[i % columns] ? text_add : add_csv_words)(to, t->cells.items[i]);
        text_add(to, (i + 1) % columns ? "," : "\n");
    }
}

void table_clear(table *t) {
    strings_free(&t->cells);
}

void table_free(table *t) {
    table_clear(t);
    text_free(&t->is_number);
}
