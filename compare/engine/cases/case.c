#include "cases/case.h"

#include "cases/definitions.h"
#include "cases/op.h"
#include "cases/own_values.h"

static bool split_plain_id(const char *id, char **op_name, strings *pairs, qc_error *error) {
    if (strlen(id) > MAX_ID_BYTES)
        return FAIL(error, "a case id, with its alternatives, is at most %d MB long", MAX_ID_BYTES >> 20);
    const char *colon = strchrnul(id, ':');
    *pairs = *colon && colon[1] ? split(colon + 1, ',') : (strings){0};
    for (size_t i = 0; i < pairs->count; i++)
        if (!strchr(pairs->items[i], '=')) {
            set_error(error, "'%.100s' is not key=value; a case id looks like quantize:recipe=mx,shape=64x128",
                      pairs->items[i]);
            strings_free(pairs);
            return false;
        }
    strings head = split(id, ':');
    *op_name = must_copy(head.items[0]);
    strings_free(&head);
    return true;
}

bool split_case_id(const char *id, char **op_name, strings *pairs, qc_error *error) {
    char *plain = id_of_bare_formula(id);
    bool is_split = split_plain_id(plain ? plain : id, op_name, pairs, error);
    free(plain);
    return is_split;
}

static key_site site_of(const key *k, test_case *c) {
    return (key_site){k, c->op, (char *)c + k->offset};
}

bool case_set(test_case *c, const char *name, const char *value, qc_error *error) {
    const key *k = op_key(c->op, name, error);
    if (!k)
        return false;
    key_site site = site_of(k, c);
    if (is_own_value(k, value)) {
        if (!set_own_value(c, k, value, error))
            return false;
    } else if (k->kind->parse(&site, value)) {
        forget_own_value(c, k);
    } else {
        if (k->kind->syntax)
            return FAIL(error, "%s must be %s, not '%.100s'", k->name, k->kind->syntax, value);
        strings known = key_values(k, c->op);
        fail_unknown(error, k->name, value, &known);
        strings_free(&known);
        return false;
    }
    case_mark(c, k->name, true);
    return !k->set_defaults || k->set_defaults(c, error);
}

bool case_has(const test_case *c, const char *name) {
    return c->given & find_key(c->op, name).bit;
}

void case_mark(test_case *c, const char *name, bool given) {
    key_set bit = find_key(c->op, name).bit;
    c->given = given ? c->given | bit : c->given & ~bit;
}

static bool has_effect(const key *k, const test_case *c) {
    return k && (!k->applies || k->applies(c));
}

bool case_takes(const test_case *c, const char *name) {
    return has_effect(find_key(c->op, name).key, c);
}

bool case_lacks_recipe(const test_case *c) {
    return op_has_key(c->op, "recipe") && !c->recipe.name;
}

/* Wherever the id has them, definitions go first, and then the keys that set others' defaults. */
#define PASSES 3
static int pass_of(const key *k) {
    return k && k->defines ? 0 : k && k->set_defaults ? 1 : 2;
}

static bool set_pair(test_case *c, const char *pair, int pass, qc_error *error) {
    strings sides = split(pair, '=');
    const key *k = find_key(c->op, sides.items[0]).key;
    bool set = true;
    if (pass_of(k) == pass) {
        if (sides.count != 2)
            set = FAIL(error, "'%.100s' has more than one '='; keys are separated by commas", pair);
        else if (case_has(c, sides.items[0]))
            set = FAIL(error, "the key '%s' is given twice", sides.items[0]);
        else
            set = case_set(c, sides.items[0], sides.items[1], error);
    }
    strings_free(&sides);
    return set;
}

bool case_parse(const char *id, test_case *c, qc_error *error) {
    char *op_name;
    strings pairs;
    if (!split_case_id(id, &op_name, &pairs, error))
        return false;
    *c = (test_case){
        .op = op_find(op_name, error),
        .recipe = {.size = sizeof(qc_recipe), .element = "e4m3", .warps = QC_DEFAULT_WARPS},
        .stride.relative = true,
        .out_stride.relative = true,
        .pattern = "normal",
        .chunk = EVERY_CHUNK,
    };
    bool parsed = c->op != NULL;
    if (parsed) {
        c->input = c->op->default_input;
        c->out = c->op->default_out;
    }
    if (parsed && c->op->start)
        c->op->start(c);
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t i = 0; parsed && i < pairs.count; i++)
            parsed = set_pair(c, pairs.items[i], pass, error);
    free(op_name);
    strings_free(&pairs);
    return parsed;
}

/* A key that would be ignored is an error: its user believes that it is being tested. */
static bool check_keys(const test_case *c, qc_error *error) {
    if (case_lacks_recipe(c))
        return FAIL(error, "%s needs a recipe; `quantcheck list recipes` shows them", c->op->name);
    if (c->shape.rank == 0)
        return FAIL(error, "the case has no shape");
    for (key_walk w = {c->op}; next_key(&w);)
        if ((c->given & w.bit) && !has_effect(w.key, c))
            return FAIL(error, "the key '%s' needs %s", w.key->name, w.key->needs);
    return true;
}

bool case_finish(test_case *c, qc_error *error) {
    if (!check_keys(c, error))
        return false;
    for (const key_group *group = c->op->keys; group->table; group++)
        if (group->table->finish && !group->table->finish(c, error))
            return false;
    if (c->op->finish && !c->op->finish(c, error))
        return false;
    operands described;
    return describe_operands(c, &described, error) && check_operands(c, &described, error);
}

bool case_from_id(const char *id, test_case *c, qc_error *error) {
    return (case_parse(id, c, error) && case_finish(c, error)) || FAIL_WITHIN(error, "%.300s", id);
}

static void print_value(const test_case *c, const key *k, text *to) {
    key_site site = site_of(k, (test_case *)c); /* printing writes nothing */
    const qc_own_name *own = own_name_of(c, k->name);
    if (own)
        text_printf(to, "%s:%s", own->name, own->definition);
    else
        k->kind->print(&site, to);
}

char *case_value(const test_case *c, const char *name) {
    const key *k = find_key(c->op, name).key;
    text value = {0};
    if (k)
        print_value(c, k, &value);
    return text_release(&value);
}

static char *print_id(const test_case *c, bool every_key) {
    text id = {0};
    text_add(&id, c->op->name);
    const char *separator = ":";
    for (key_walk w = {c->op}; next_key(&w);) {
        text value = {0};
        if (((c->given & w.bit) || w.key->always_shown || every_key) && has_effect(w.key, c))
            print_value(c, w.key, &value);
        if (value.length) {
            text_printf(&id, "%s%s=%s", separator, w.key->name, value.chars);
            separator = ",";
        }
        text_free(&value);
    }
    return text_release(&id);
}

char *case_id(const test_case *c) {
    return print_id(c, false);
}

char *case_full_id(const test_case *c) {
    return print_id(c, true);
}

char *scheme_name(const test_case *c) {
    static const char *const about_data[] = {
        "shape=", "pattern=", "seed=", "tensor=", "chunk=", "input=bf16", "formula="};
    char *id = case_id(c);
    strings pairs = split(strchr(id, ':') + 1, ',');
    text name = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        const char *pair = pairs.items[i];
        bool shown = true;
        for (size_t n = 0; n < COUNT_OF(about_data); n++)
            shown &= !starts_with(pair, about_data[n]);
        bool speaks_for_itself = starts_with(pair, "recipe=") || starts_with(pair, "element=");
        const char *words = speaks_for_itself ? strchr(pair, '=') + 1 : pair;
        if (shown) /* up to the definition of a user's format or layout */
            text_printf(&name, "%s%.*s", name.length ? " " : "", (int)strcspn(words, ":"), words);
    }
    strings_free(&pairs);
    free(id);
    return text_release(&name);
}

const char *short_value(const test_case *c, const char *key_name, const char *value) {
    const qc_own_name *own = own_name_of(c, key_name);
    return own ? own->name : value;
}

qc_recipe case_recipe(const test_case *c) {
    qc_recipe recipe = c->recipe;
    recipe.name = *c->own_name ? c->own_name : recipe.name;
    recipe.formula = *c->own_formula ? c->own_formula : recipe.formula;
    recipe.layout = short_value(c, "layout", recipe.layout);
    recipe.own_names = c->own_names->key ? c->own_names : NULL;
    return recipe;
}

int64_t case_rows(const test_case *c) {
    int64_t rows = 1;
    for (int i = 0; i + 1 < c->shape.rank; i++)
        rows *= c->shape.dims[i];
    return rows;
}

int64_t case_cols(const test_case *c) {
    return c->shape.dims[c->shape.rank - 1];
}

double case_products(const test_case *c) {
    return c->op->count_products ? c->op->count_products(c) : 0;
}

const char *case_family(const test_case *c) {
    if (c->op->family)
        return c->op->family(c);
    qc_recipe recipe = case_recipe(c);
    return recipe.name ? recipe.name : recipe.layout ? recipe.layout : short_value(c, "element", recipe.element);
}

const char *case_op_name(const test_case *c) {
    return c->op->name;
}
