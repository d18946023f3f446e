#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static char *reserve(text *to, size_t count) {
    if (!to->chars || to->length + count >= to->capacity) {
        to->capacity = 2 * (to->length + count) + 16;
        to->chars = must_resize(to->chars, to->capacity, 1);
    }
    return to->chars + to->length;
}

void text_add_bytes(text *to, const void *bytes, size_t count) {
    char *end = reserve(to, count);
    memcpy(end, bytes, count);
    end[count] = '\0';
    to->length += count;
}

void text_add(text *to, const char *string) {
    text_add_bytes(to, string, strlen(string));
}

__attribute__((format(printf, 2, 0))) static void add_formatted(text *to, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t count = (size_t)max_i64(vsnprintf(NULL, 0, format, again), 0);
    va_end(again);
    vsnprintf(reserve(to, count), count + 1, format, arguments);
    to->length += count;
}

void text_printf(text *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(to, format, arguments);
    va_end(arguments);
}

char *format_string(const char *format, ...) {
    text made = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&made, format, arguments);
    va_end(arguments);
    return text_release(&made);
}

const char *text_chars(const text *from) {
    return from->chars ? from->chars : "";
}

void text_free(text *what) {
    free(what->chars);
    *what = (text){0};
}

char *text_release(text *from) {
    char *chars = from->chars ? from->chars : must_copy("");
    *from = (text){0};
    return chars;
}

void replace_string(char **field, char *taken) {
    free(*field);
    *field = taken;
}

number_text show_number(double value, int digits) {
    number_text shown;
    snprintf(shown.chars, sizeof shown.chars, "%.*g", digits, value);
    char *point = shown.chars + strspn(shown.chars, "-0123456789");
    size_t width = isfinite(value) ? strcspn(point, "0123456789e") : 0;
    if (width > 0) {
        *point = '.';
        memmove(point + 1, point + width, strlen(point + width) + 1);
    }
    return shown;
}

char *lower_case(char *string) {
    for (char *c = string; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return string;
}

char *with_plain_spaces(char *string) {
    char *to = string;
    for (const char *from = string; *from; from++) {
        bool is_no_break = starts_with(from, "\xC2\xA0");
        from += is_no_break;
        *to++ = (char)(is_no_break || *from == '\t' ? ' ' : *from);
    }
    *to = '\0';
    return string;
}

void strings_take(strings *list, char *item) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 8;
        list->items = must_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = item;
}

void strings_add(strings *list, const char *item) {
    strings_take(list, must_copy(item));
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(strings *list) {
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

static int compare_places(const void *a, const void *b) {
    char **one = *(char **const *)a;
    char **other = *(char **const *)b;
    int order = strcmp(*one, *other);
    return order ? order : (one > other) - (one < other);
}

void strings_drop_repeats(strings *list) {
    char ***places = must_allocate(list->count, sizeof *places);
    for (size_t i = 0; i < list->count; i++)
        places[i] = &list->items[i];
    qsort(places, list->count, sizeof *places, compare_places);
    for (size_t i = list->count; i-- > 1;)
        if (same(*places[i], *places[i - 1]))
            replace_string(places[i], NULL);
    free(places);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i])
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void strings_free(strings *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (strings){0};
}

size_t strings_intern(strings *list, const char *item) {
    for (size_t i = 0; i < list->count; i++)
        if (same(list->items[i], item))
            return i;
    strings_add(list, item);
    return list->count - 1;
}

strings split(const char *string, char separator) {
    strings pieces = {0};
    for (bool more = true; more;) {
        const char *end = strchrnul(string, separator);
        const char *last = end;
        while (string < last && isspace((unsigned char)*string))
            string++;
        while (last > string && isspace((unsigned char)last[-1]))
            last--;
        text piece = {0};
        text_add_bytes(&piece, string, (size_t)(last - string));
        strings_take(&pieces, text_release(&piece));
        more = *end != '\0';
        string = end + more;
    }
    return pieces;
}

bool parse_integer(const char *string, int64_t lowest, int64_t highest, int64_t *value) {
    char *end;
    errno = 0;
    long long parsed = strtoll(string, &end, 10);
    if (!isdigit((unsigned char)string[*string == '-']) || *end || errno || parsed < lowest || parsed > highest)
        return false;
    *value = parsed;
    return true;
}

bool parse_unsigned(const char *string, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(string, &end, 10);
    return isdigit((unsigned char)*string) && !*end && !errno;
}

bool parse_finite(const char *string, float *value) {
    /* This object leaves the caller's locale as it is. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    *value = strtof_l(string, &end, plain);
    freelocale(plain);
    return end > string && !*end && isfinite(*value);
}
