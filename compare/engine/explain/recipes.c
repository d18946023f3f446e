/* Which library made these bytes: every recipe, with each element, rule, block and layout that it comes in. */
#include "cases/keys.h"
#include "explain/inquiry.h"
#include "ops/op.h"

typedef struct hunt {
    const tensor_file *file;
    recipe_search found;
} hunt;

/* NO_REPLAY if the file's tensors do not suit the id. */
static int64_t try_id(hunt *h, const char *id) {
    vector v;
    qc_error error;
    if (!vector_from_tensors(h->file, id, true, &v, &error))
        return NO_REPLAY;
    operands want;
    int64_t misses = fork_outputs(&v.set, &want, &error) && compute_reference(&v.c, &want)
                         ? count_mismatches(&v.c, &want, &v.set, LENIENT, NULL)
                         : NO_REPLAY;
    free_operands(&want, true);
    vector_free(&v);
    if (misses == 0)
        strings_add(&h->found.matches, id);
    if (misses < h->found.nearest_mismatches) {
        free(h->found.nearest);
        h->found.nearest = must_copy(id);
        h->found.nearest_mismatches = misses;
    }
    return misses;
}

static strings choices_for(const test_case *c, const key *k) {
    if (case_has(c, k->name) || !op_has_key(c->op, k->name) || (k->applies && !k->applies(c)))
        return (strings){0};
    if (same(k->name, "block") && c->recipe.block_rows == 1 && c->recipe.block_cols != QC_WHOLE_AXIS)
        return split(c->recipe.block_cols == 128 ? "128x128" : c->recipe.block_cols == 16 ? "16x16" : "1x32", ' ');
    if (same(k->name, "rule") && !ends_with(c->recipe.name, "mx"))
        return (strings){0};
    return key_values(k, c->op);
}

/* A key's default comes first, and its other values are left out once that has matched, but for the rule. */
static bool vary_from(hunt *h, const char *id, size_t depth) {
    static const char *const varied[] = {"element", "layout", "direction", "block", "global", "pow2", "rule"};
    if (depth == COUNT_OF(varied))
        return try_id(h, id) == 0;
    bool matched = vary_from(h, id, depth + 1);
    test_case c;
    if (!case_parse(id, &c, &(qc_error){0}))
        return matched;
    strings choices = choices_for(&c, key_find(varied[depth]));
    char *own = case_value(&c, varied[depth]);
    for (size_t i = 0; i < choices.count && (!matched || strcmp(varied[depth], "rule") == 0); i++) {
        const stored_tensor *codes = tensor_file_find(h->file, c.op == &dequantize_op ? "in.q" : "out.q");
        bool excluded = depth == 0 && codes && codes->format && codes->dtype[0] == 'F' &&
                        !same(codes->format->name, choices.items[i]);
        char *next = format_string("%s,%s=%s", id, varied[depth], choices.items[i]);
        if (!excluded && !same(own, choices.items[i]))
            matched |= vary_from(h, next, depth + 1);
        free(next);
    }
    free(own);
    strings_free(&choices);
    return matched;
}

recipe_search search_recipes(const tensor_file *file, const char *id) {
    hunt h = {file, {.nearest_mismatches = NO_REPLAY}};
    const char *keys = strchrnul(id, ':');
    for (size_t i = 0; qc_recipe_at(i); i++) {
        bool has_keys = *keys && keys[1];
        char *named = format_string("%.*s:recipe=%s%s%s", (int)(keys - id), id, qc_recipe_at(i)->recipe.name,
                                    has_keys ? "," : "", has_keys ? keys + 1 : "");
        vary_from(&h, named, 0);
        free(named);
    }
    return h.found;
}
