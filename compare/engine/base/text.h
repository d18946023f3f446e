/* Strings that grow, lists of them, and the ways that text is cut and read. */
#ifndef TEXT_H
#define TEXT_H

#include <quantcheck/result.h>

#include "base/base.h"

/* Starts as {0}. */
typedef struct text {
    char *chars;
    size_t length, capacity;
} text;

void text_add_bytes(text *to, const void *bytes, size_t count);
void text_add(text *to, const char *string);
void text_printf(text *to, const char *format, ...) PRINTF_LIKE(2);

const char *text_chars(const text *from);
void text_free(text *what);

/* The caller frees the result. */
char *text_release(text *from);
char *format_string(const char *format, ...) PRINTF_LIKE(1);

/* Frees what the field held, and gives it `taken`. */
void replace_string(char **field, char *taken);

/* As %.*g, with a decimal point whatever the caller's locale. */
typedef struct number_text {
    char chars[40];
} number_text;
number_text show_number(double value, int digits);

/* Each changes the string, and returns it. Text that was pasted from a page has no-break spaces. */
char *lower_case(char *string);
char *with_plain_spaces(char *string);

/* Starts as {0}, and owns its strings. */
typedef qc_lines strings;

void strings_take(strings *list, char *item);
void strings_add(strings *list, const char *item);
void strings_sort(strings *list);
void strings_free(strings *list);

/* Keeps the first of each, in their order. */
void strings_drop_repeats(strings *list);

/* The index of `item`, which is added if it is new. For short lists. */
size_t strings_intern(strings *list, const char *item);

/* The pieces between separators, trimmed of white space. Empty pieces are kept. */
strings split(const char *string, char separator);

/* The whole string must be a decimal number within the limits. */
bool parse_integer(const char *string, int64_t lowest, int64_t highest, int64_t *value);
bool parse_unsigned(const char *string, uint64_t *value);
bool parse_finite(const char *string, float *value);

/* Fails with "unknown KIND 'name'", and the nearest of the `known` names or else the list of them. */
bool fail_unknown(qc_error *error, const char *kind, const char *name, const strings *known);

#endif
