/* Users' text, made safe for where it goes. */
#ifndef QUOTING_H
#define QUOTING_H

#include "base/text.h"

/* Bytes that are not UTF-8 become U+FFFD. */
void text_add_utf8(text *to, const char *string);

/* The same, escaped for HTML and XML, attributes included. */
void text_add_markup(text *to, const char *string);

/* Quoted for a POSIX shell, where it needs to be. */
void text_add_shell_word(text *to, const char *word);

/* With control characters as spaces, so that they cannot drive a terminal or break a table's line. */
void text_add_printable(text *to, const char *string);

#endif
