/* Pieces of a page. Every string that these take is text, and is escaped. */
#ifndef HTML_H
#define HTML_H

#include "system/json.h"
#include "system/quoting.h"

/* `tag` may carry attributes: "td class=number". */
void add_element(text *html, const char *tag, const char *content);
void add_elementf(text *html, const char *tag, const char *format, ...) PRINTF_LIKE(3);

/* Opens a table, with headings separated by '|'. */
void begin_table(text *html, const char *headings);
void end_table(text *html);

/* A section with a row for each member of `counts`, if there is any. */
void add_counts(text *html, const char *title, const char *heading, json_t *counts);

/* Runs reports/plots/NAME.gp on tab-separated `data`, and adds the picture. Without gnuplot it adds a note instead.
 * The script finds the data in $data, and `variables` are gnuplot statements of our own that come before it. */
void add_plot(text *html, const char *name, const text *data, const char *variables, const char *description);

/* The same, and returns the picture as a file of its own. It is empty without gnuplot. */
text add_and_keep_plot(text *html, const char *name, const text *data, const char *variables,
                       const char *description);

/* One cell of a plot's data that holds a user's text. */
void add_plot_label(text *data, const char *label);

#endif
