#include "cases/near_names.h"

#include <ctype.h>

/* In lower case, and with only its letters and digits. The caller frees it. */
static char *squashed(const char *name) {
    text letters = {0};
    for (; *name; name++)
        if (isalnum((unsigned char)*name))
            text_add_bytes(&letters, name, 1);
    return lower_case(text_release(&letters));
}

/* The end of `word` once `start` is taken off, or NULL. */
static const char *after(const char *word, const char *start) {
    return word && starts_with(word, start) ? word + strlen(start) : NULL;
}

/* A word for the side before the field or after it, or none; and the field may be in the plural. */
static bool spells(const char *word, const char *field, bool is_output) {
    static const char *const sides[2][8] = {{"", "in", "input", "inputs", "inp", "ins", "ni"},
                                            {"", "out", "output", "outputs", "outs", "ou", "uot", "otu"}};
    for (size_t i = 0; i < COUNT_OF(sides[0]) && sides[is_output][i]; i++) {
        const char *side = sides[is_output][i];
        const char *rest = after(after(word, side), field);
        if (same(rest, "") || same(rest, "s") || same(after(word, field), side))
            return true;
    }
    return false;
}

/* Such as out_codes, or OUT.Y. */
static bool claims_to_be_output(const char *name) {
    return strncasecmp(name, "out", strlen("out")) == 0 && name[strlen("out")] &&
           strchr("._-/: ", name[strlen("out")]);
}

static const operand *operand_spelt_by(const char *name, const operands *set, const tensor_list *given,
                                       bool with_outputs) {
    char *word = squashed(name);
    const operand *meant = NULL;
    for (const operand *item = set->items; !meant && item < set->items + set->count; item++) {
        if (find_tensor(given, item->name) || (item->is_output && !with_outputs))
            continue;
        char *field = squashed(strchr(item->name, '.'));
        meant = spells(word, field, item->is_output) ? item : NULL;
        free(field);
    }
    free(word);
    return meant;
}

const operand *operand_meant_by(const char *name, const operands *set, const tensor_list *given,
                                bool with_outputs) {
    const operand *meant = operand_spelt_by(name, set, given, with_outputs);
    for (const operand *item = set->items; !meant && item < set->items + set->count; item++)
        if (with_outputs && item->is_output && !find_tensor(given, item->name) && claims_to_be_output(name))
            meant = item;
    return meant;
}

const operand *operand_meant_by_file(const char *name, const operands *set, const tensor_list *given) {
    char *stem = must_copy(name);
    const operand *meant = NULL;
    for (char *end = stem + strlen(stem); end && !meant; end = strrchr(stem, '.')) {
        *end = '\0';
        meant = operand_spelt_by(stem, set, given, true);
    }
    free(stem);
    return meant;
}
