/* Guesses that a case id can spell. */
#include <stdio.h>

#include "cases/own_values.h"
#include "explain/inquiry.h"

void guess_values(const test_case *c, guesses *list, const char *class_name, const char *name, const char *values) {
    if (!case_takes(c, name))
        return;
    strings choices = values ? split(values, ' ') : key_values(find_key(c->op, name).key, c->op);
    char *own = case_value(c, name);
    for (size_t i = 0; i < choices.count; i++) {
        if (same(choices.items[i], own))
            continue;
        guess *g = add_guess(list, class_name, "these bytes match %s=%s, and the case says %s", name,
                             choices.items[i], own);
        snprintf(g->keys, sizeof g->keys, "%s=%s", name, choices.items[i]);
    }
    free(own);
    strings_free(&choices);
}

void guess_setting(guesses *list, const char *class_name, char *keys) {
    guess *g = add_guess(list, class_name, "these bytes match %s", keys);
    snprintf(g->keys, sizeof g->keys, "%s", keys);
    free(keys);
}

const char *twin_format(const char *name) {
    static const char *const twins[] = {"e4m3", "e4m3fnuz", "e5m2", "e5m2fnuz"};
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (same(twins[i], name))
            return twins[i ^ 1];
    return NULL;
}

/* NULL unless the key holds a float format of the user's. */
static const qc_format *own_float_in(const test_case *c, const char *key_name) {
    char *value = case_value(c, key_name);
    const char *colon = value ? strchr(value, ':') : NULL;
    const qc_format *format = qc_format_find(colon ? colon + 1 : value);
    free(value);
    return format && is_own_format(format) && qc_encoding_traits_of(format->encoding)->is_float ? format : NULL;
}

static void guess_biases(const test_case *c, guesses *list, const char *key_name, const qc_format *format,
                         qc_encoding encoding) {
    bool is_shared = (same(key_name, "a") || same(key_name, "b")) && own_float_in(c, "a") == own_float_in(c, "b");
    static const int steps[] = {0, -1, 1};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const qc_format *near;
        if (qc_define_format(format->exponent_bits, format->mantissa_bits, format->bias + steps[i], encoding, &near,
                             NULL) != QC_OK ||
            near == format)
            continue;
        if (!is_shared)
            guess_values(c, list, "format", key_name, near->name);
        else if (same(key_name, "a"))
            guess_setting(list, "format", format_string("a=%s,b=%s", near->name, near->name));
    }
}

/* What a data sheet is easily misread as: a bias that is off by one, other special values, or both. */
static void guess_neighbours(const test_case *c, guesses *list, const char *key_name, const qc_format *format) {
    guess_biases(c, list, key_name, format, format->encoding);
    for (qc_encoding other = QC_ENCODING_IEEE; qc_encoding_traits_of(other); other++)
        if (other != format->encoding)
            guess_biases(c, list, key_name, format, other);
}

void guess_twin_formats(const inquiry *q, guesses *list) {
    for (key_walk w = {q->c->op}; !q->c->op->moves_bits && next_key(&w);) {
        char *value = w.key->kind == &name_kind ? case_value(q->c, w.key->name) : NULL;
        if (twin_format(value))
            guess_values(q->c, list, "fnuz", w.key->name, twin_format(value));
        const qc_format *own = value ? own_float_in(q->c, w.key->name) : NULL;
        if (own)
            guess_neighbours(q->c, list, w.key->name, own);
        free(value);
    }
}
