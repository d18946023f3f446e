/* Strings that grow, lists of them, and the ways that text is cut and quoted. */
#ifndef TEXT_H
#define TEXT_H

#include "base/base.h"

/* Starts as {0}. */
typedef struct text {
    char *chars;
    size_t length, capacity;
} text;

void text_add_bytes(text *to, const void *bytes, size_t count);
void text_add(text *to, const char *string);
void text_printf(text *to, const char *format, ...) PRINTF_LIKE(2);

/* Bytes that are not UTF-8 become U+FFFD. */
void text_add_utf8(text *to, const char *string);

/* The same, escaped for HTML and XML, attributes included. */
void text_add_markup(text *to, const char *string);

/* Quoted for a POSIX shell, where it needs to be. */
void text_add_shell_word(text *to, const char *word);

/* With control characters as spaces, so that they cannot drive a terminal or break a table's line. */
void text_add_printable(text *to, const char *string);

const char *text_chars(const text *from);
void text_free(text *what);

/* The caller frees the result. */
char *text_release(text *from);
char *format_string(const char *format, ...) PRINTF_LIKE(1);

/* Each changes the string, and returns it. Text that was pasted from a page has no-break spaces. */
char *lower_case(char *string);
char *with_plain_spaces(char *string);

/* Starts as {0}, and owns its strings. */
typedef struct strings {
    char **items;
    size_t count, capacity;
} strings;

void strings_take(strings *list, char *item);
void strings_add(strings *list, const char *item);
void strings_sort(strings *list);
void strings_free(strings *list);

/* The index of `item`, which is added if it is new. For short lists. */
size_t strings_intern(strings *list, const char *item);

/* The pieces between separators, trimmed of white space. Empty pieces are kept. */
strings split(const char *string, char separator);

/* The whole string must be a decimal number within the limits. */
bool parse_integer(const char *string, int64_t lowest, int64_t highest, int64_t *value);
bool parse_unsigned(const char *string, uint64_t *value);

/* Fails with "unknown KIND 'name'", and the nearest of the `known` names or else the list of them. */
bool fail_unknown(qc_error *error, const char *kind, const char *name, const strings *known);

#endif
