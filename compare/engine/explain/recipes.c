/* Which library made these bytes: every recipe, with each element, rule, block and layout that it comes in. */
#include "explain/inquiry.h"

typedef struct searcher {
    const tensor_list *given;
    recipe_search found;
} searcher;

/* NO_REPLAY if the file's tensors do not suit the id. */
static int64_t try_id(searcher *h, const char *id) {
    vector v;
    qc_error error;
    if (!bind_tensors(id, h->given, OUTPUTS_NEEDED, &v, &error))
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

static strings choices_for(const test_case *c, const char *name) {
    if (case_has(c, name) || !case_takes(c, name))
        return (strings){0};
    const key *k = find_key(c->op, name).key;
    if (same(k->name, "block") && c->recipe.block_rows == 1 && c->recipe.block_cols != QC_WHOLE_AXIS)
        return split(c->recipe.block_cols == 128 ? "128x128" : c->recipe.block_cols == 16 ? "16x16" : "1x32", ' ');
    if (same(k->name, "rule") && !ends_with(c->recipe.name, "mx"))
        return (strings){0};
    return key_values(k, c->op);
}

/* A key's default comes first, and its other values are left out once that has matched, but for the rule. */
static bool vary_from(searcher *h, const char *id, size_t depth) {
    static const char *const varied[] = {"element", "layout", "direction", "block", "global", "pow2", "rule"};
    if (depth == COUNT_OF(varied))
        return try_id(h, id) == 0;
    bool matched = vary_from(h, id, depth + 1);
    test_case c;
    if (!case_parse(id, &c, &(qc_error){0}))
        return matched;
    strings choices = choices_for(&c, varied[depth]);
    char *own = case_value(&c, varied[depth]);
    for (size_t i = 0; i < choices.count && (!matched || strcmp(varied[depth], "rule") == 0); i++) {
        const stored_tensor *codes = find_tensor(h->given, "out.q");
        codes = codes ? codes : find_tensor(h->given, "in.q");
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

static char *with_recipe(const char *id, const char *name) {
    const char *keys = strchrnul(id, ':');
    bool has_keys = *keys && keys[1];
    return format_string("%.*s:recipe=%s%s%s", (int)(keys - id), id, name, has_keys ? "," : "",
                         has_keys ? keys + 1 : "");
}

static void try_as_it_is(searcher *h, const char *id, const char *name) {
    char *named = with_recipe(id, name);
    try_id(h, named);
    free(named);
}

recipe_search search_recipes(const tensor_list *given, const char *id) {
    searcher h = {given, {.nearest_mismatches = NO_REPLAY}};
    for (size_t i = 0; qc_recipe_at(i); i++) {
        char *named = with_recipe(id, qc_recipe_at(i)->recipe.name);
        vary_from(&h, named, 0);
        free(named);
    }
    if (h.found.matches.count > 0)
        return h.found;
    for (size_t i = 0; qc_extra_recipe_at(i); i++)
        try_as_it_is(&h, id, qc_extra_recipe_at(i)->recipe.name);
    for (size_t i = 0; qc_formula_at(i); i++)
        try_as_it_is(&h, id, qc_formula_at(i)->name);
    return h.found;
}

bool identify_recipe(const char *id, const tensor_list *given, qc_result *result, qc_error *error) {
    recipe_search found = search_recipes(given, id);
    if (!found.nearest)
        return FAIL(error, "no recipe takes these tensors");
    if (found.matches.count == 0)
        give_verdict(result, WRONG, "no recipe reproduces these bytes");
    for (size_t i = 0; i < found.matches.count; i++)
        if (i == 0)
            result->identified = must_copy(found.matches.items[i]);
        else
            strings_add(&result->alternatives, found.matches.items[i]);
    result->id = found.nearest;
    strings_free(&found.matches);
    return true;
}
