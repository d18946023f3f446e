#include "report/html.h"

#include <stdarg.h>
#include <stdio.h>

#include "system/quoting.h"

void add_element(text *html, const char *tag, const char *content) {
    text_printf(html, "<%s>", tag);
    text_add_markup(html, content);
    text_printf(html, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void add_elementf(text *html, const char *tag, const char *format, ...) {
    char content[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(content, sizeof content, format, arguments);
    va_end(arguments);
    add_element(html, tag, content);
}

void begin_table(text *html, const char *headings) {
    strings cells = split(headings, '|');
    text_add(html, "\n<div class=scroll><table><tr>");
    for (size_t i = 0; i < cells.count; i++)
        add_element(html, "th", cells.items[i]);
    text_add(html, "</tr>\n");
    strings_free(&cells);
}

void end_table(text *html) {
    text_add(html, "</table></div>\n");
}

void add_counts(text *html, const char *title, const char *heading, json_t *counts) {
    if (json_object_size(counts) == 0)
        return;
    char *headings = format_string("cases|%s", heading);
    add_element(html, "h2", title);
    begin_table(html, headings);
    free(headings);
    const char *what;
    json_t *count;
    json_object_foreach(counts, what, count) {
        text_printf(html, "<tr><td class=number>%" PRId64 "</td>", (int64_t)json_integer_value(count));
        add_element(html, "td", what);
        text_add(html, "</tr>\n");
    }
    end_table(html);
}
