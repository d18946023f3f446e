#include "cases/case.h"

#include "cases/keys.h"
#include "inputs/pattern.h"
#include "ops/op.h"

#define MAX_OFFSET 256

bool split_case_id(const char *id, char **op_name, strings *pairs, qc_error *error) {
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

static key_site site_of(const key *k, test_case *c) {
    return (key_site){k, c->op, (char *)c + k->offset};
}

bool case_set(test_case *c, const char *name, const char *value, qc_error *error) {
    const key *k = op_key(c->op, name, error);
    if (!k)
        return false;
    key_site site = site_of(k, c);
    if (!k->kind->parse(&site, value)) {
        if (k->kind->syntax)
            return FAIL(error, "%s must be %s, not '%.100s'", k->name, k->kind->syntax, value);
        strings known = key_values(k, c->op);
        fail_unknown(error, k->name, value, &known);
        strings_free(&known);
        return false;
    }
    if (same(k->name, "recipe"))
        c->recipe = *qc_recipe_find(c->recipe.name);
    c->given |= key_bit(k);
    return true;
}

bool case_has(const test_case *c, const char *name) {
    return c->given & key_bit(key_find(name));
}

void case_forget(test_case *c, const char *name) {
    c->given &= ~key_bit(key_find(name));
}

static bool set_pair(test_case *c, const char *pair, bool recipe_pass, qc_error *error) {
    strings sides = split(pair, '=');
    bool set = true;
    if ((strcasecmp(sides.items[0], "recipe") == 0) == recipe_pass) {
        if (sides.count != 2)
            set = FAIL(error, "'%.100s' has more than one '='; keys are separated by commas", pair);
        else if (key_find(sides.items[0]) && case_has(c, sides.items[0]))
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
        .gemm.size = sizeof(qc_gemm),
        .arithmetic.size = sizeof(qc_arithmetic),
        .a = "e4m3",
        .b = "e4m3",
    };
    bool parsed = c->op != NULL;
    if (parsed) {
        c->input = c->op->default_input;
        c->out = c->op->default_out;
    }
    /* The recipe goes first, since it sets what the other keys override. */
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; parsed && i < pairs.count; i++)
            parsed = set_pair(c, pairs.items[i], pass == 0, error);
    free(op_name);
    strings_free(&pairs);
    return parsed;
}

/* A key that would be ignored is an error: its user believes that it is being tested. */
static bool check_keys(const test_case *c, qc_error *error) {
    if (op_has_key(c->op, "recipe") && !c->recipe.name)
        return FAIL(error, "%s needs a recipe; `quantcheck list recipes` shows them", c->op->name);
    if (c->shape.rank == 0)
        return FAIL(error, "the case has no shape");
    for (size_t i = 0; key_at(i); i++) {
        const key *k = key_at(i);
        if ((c->given & key_bit(k)) && k->applies && !k->applies(c))
            return FAIL(error, "the key '%s' needs %s", k->name, k->needs);
    }
    if (c->offset > MAX_OFFSET)
        return FAIL(error, "offset must be at most %d", MAX_OFFSET);
    return true;
}

/* Backends always get the rowwise form of a block, so block=32x1 becomes block=1x32,direction=columnwise. */
static void turn_column_block(test_case *c) {
    qc_recipe *recipe = &c->recipe;
    if (recipe->block_cols != 1 || recipe->block_rows == 1)
        return;
    recipe->block_cols = recipe->block_rows;
    recipe->block_rows = 1;
    if (recipe->direction == QC_ROWWISE)
        recipe->direction = QC_COLUMNWISE;
    c->given |= key_bit(key_find("direction"));
}

bool case_finish(test_case *c, qc_error *error) {
    if (!check_keys(c, error))
        return false;
    turn_column_block(c);
    if (!pattern_accepts(c, error) || (c->op->finish && !c->op->finish(c, error)))
        return false;
    operands described;
    return describe_operands(c, &described, error) && check_operands(c, &described, error);
}

bool case_from_id(const char *id, test_case *c, qc_error *error) {
    return (case_parse(id, c, error) && case_finish(c, error)) || FAIL_WITHIN(error, "%.300s", id);
}

char *case_value(const test_case *c, const char *name) {
    const key *k = key_find(name);
    text value = {0};
    key_site site = site_of(k, (test_case *)c); /* printing writes nothing */
    k->kind->print(&site, &value);
    return text_release(&value);
}

static char *print_id(const test_case *c, bool every_key) {
    text id = {0};
    text_add(&id, c->op->name);
    const char *separator = ":";
    for (size_t i = 0; key_at(i); i++) {
        const key *k = key_at(i);
        bool shown = (c->given & key_bit(k)) || k->always_shown || every_key;
        if (!shown || !op_has_key(c->op, k->name) || (k->applies && !k->applies(c)))
            continue;
        char *value = case_value(c, k->name);
        if (*value) {
            text_printf(&id, "%s%s=%s", separator, k->name, value);
            separator = ",";
        }
        free(value);
    }
    return text_release(&id);
}

char *case_id(const test_case *c) {
    return print_id(c, false);
}

char *case_full_id(const test_case *c) {
    return print_id(c, true);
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

static const char *scaling_family(const test_case *c) {
    static const char *const families[] = {"unscaled", "tensor", "token", "block", "mx", "nvfp4", "mx-weights"};
    return families[c->gemm.scaling];
}

const char *case_family(const test_case *c) {
    if (c->op->is_product)
        return c->op == &dot_op && c->arithmetic.model ? c->arithmetic.model : scaling_family(c);
    return c->recipe.name ? c->recipe.name : c->recipe.layout ? c->recipe.layout : c->recipe.element;
}

const char *case_op_name(const test_case *c) {
    return c->op->name;
}
