#include "system/json.h"

#include <math.h>

#include "base/text.h"
#include "system/quoting.h"

static void *checked_allocate(size_t size) {
    return must_resize(NULL, size, 1);
}

void json_use_checked_allocation(void) {
    json_set_alloc_funcs(checked_allocate, free);
}

double json_footprint(const char *source, size_t length) {
    /* What Jansson allocates for an object, an array, a key, a value, and half of what a string adds. */
    static const uint8_t bytes_for[UINT8_MAX + 1] = {['{'] = 224, ['['] = 128, [':'] = 50, [','] = 45, ['"'] = 10};
    size_t bytes = length;
    for (size_t i = 0; i < length; i++)
        bytes += bytes_for[(uint8_t)source[i]];
    return (double)bytes;
}

json_t *parse_json_object(const char *source, size_t length, qc_error *error) {
    if (!fits_in_memory("its JSON", JSON_HEADROOM * json_footprint(source, length), error))
        return NULL;
    json_error_t why;
    json_t *value = json_loadb(source, length, JSON_REJECT_DUPLICATES, &why);
    if (json_is_object(value))
        return value;
    set_error(error, "this is not a JSON object%s%s", value ? "" : ": ", value ? "" : why.text);
    json_decref(value);
    return NULL;
}

const char *get_string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

int64_t get_integer(const json_t *object, const char *key) {
    /* pandas writes 3 as 3.0 in a column that has gaps. */
    double real = json_real_value(json_object_get(object, key));
    return real != 0 && fabs(real) < 0x1p63 ? (int64_t)real : json_integer_value(json_object_get(object, key));
}

double get_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

json_t *string_value(const char *value) {
    text valid = {0};
    text_add_utf8(&valid, value);
    json_t *string = json_string_nocheck(text_chars(&valid));
    text_free(&valid);
    return string;
}

void put_string(json_t *object, const char *key, const char *value) {
    json_object_set_new(object, key, string_value(value));
}

void put_integer(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

int64_t count_member(json_t *object, const char *key) {
    put_integer(object, key, get_integer(object, key) + 1);
    return get_integer(object, key);
}

const char *most_common(json_t *counts) {
    const char *best = "";
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count) {
        best = json_integer_value(count) > get_integer(counts, best) ? name : best;
    }
    return best;
}

void put_path(json_t *object, const char *key, const char *path) {
    text hex = {0};
    for (; path && *path; path++)
        text_printf(&hex, "%02x", (unsigned char)*path);
    put_string(object, key, text_chars(&hex));
    text_free(&hex);
}

char *get_path(const json_t *object, const char *key) {
    text path = {0};
    for (const char *hex = get_string(object, key); hex[0] && hex[1]; hex += 2)
        text_printf(&path, "%c", (int)strtol((const char[]){hex[0], hex[1], '\0'}, NULL, 16));
    return text_release(&path);
}

void put_number(json_t *object, const char *key, double value) {
    if (isfinite(value))
        json_object_set_new(object, key, json_real(value));
}

json_t *member_array(json_t *object, const char *key) {
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *member_object(json_t *object, const char *key) {
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

char *json_line(const json_t *value) {
    char *dumped = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6));
    char *line = format_string("%s\n", dumped ? dumped : "{}");
    free(dumped);
    return line;
}
