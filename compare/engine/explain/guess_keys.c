/* Guesses that a case id can spell. */
#include <stdio.h>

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

void guess_twin_formats(const inquiry *q, guesses *list) {
    for (key_walk w = {q->c->op}; !q->c->op->moves_bits && next_key(&w);) {
        char *value = w.key->kind == &name_kind ? case_value(q->c, w.key->name) : NULL;
        if (twin_format(value))
            guess_values(q->c, list, "fnuz", w.key->name, twin_format(value));
        free(value);
    }
}
