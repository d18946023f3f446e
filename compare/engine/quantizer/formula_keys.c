/* Choosing a recipe by its name or its text, and the keys that only formulas have. */
#include <stdio.h>

#include "cases/definitions.h"
#include "quantizer/formula.h"

void parse_formula_of(const test_case *c, qc_formula *formula) {
    qc_parse_formula(case_recipe(c).formula, 1, formula, NULL);
}

const char *recipe_name(const op *o, size_t index) {
    size_t by_fields = 0;
    while (qc_recipe_at(by_fields))
        by_fields++;
    if (index < by_fields)
        return qc_recipe_at(index)->recipe.name;
    index -= by_fields;
    size_t extra = 0;
    while (qc_extra_recipe_at(extra))
        extra++;
    if (index < extra)
        return qc_extra_recipe_at(index)->recipe.name;
    const qc_formula_entry *entry = takes_definitions(o, "recipe") ? qc_formula_at(index - extra) : NULL;
    return entry ? entry->name : NULL;
}

static test_case *case_at(const key_site *site) {
    return (test_case *)((char *)site->field - site->key->offset);
}

/* With a formula, a name that is not built in is the user's own. */
static bool parse_recipe(const key_site *site, const char *value) {
    test_case *c = case_at(site);
    bool is_own = !name_kind.parse(site, value);
    if (is_own && !((case_has(c, "formula") && is_plain_name(value)) || strcasecmp(value, UNNAMED_FORMULA) == 0))
        return false;
    snprintf(c->own_name, sizeof c->own_name, "%s", is_own ? value : "");
    lower_case(c->own_name);
    if (is_own)
        c->recipe.name = UNNAMED_FORMULA;
    return true;
}

static void print_recipe(const key_site *site, text *to) {
    const char *name = case_recipe(case_at(site)).name;
    text_add(to, name ? name : "");
}

/* A text that is too long is cut where the parser will refuse it. */
static bool parse_formula(const key_site *site, const char *value) {
    test_case *c = case_at(site);
    char *formula = decode_formula(value);
    bool decoded = formula != NULL;
    snprintf(c->own_formula, sizeof c->own_formula, "%s", decoded ? formula : "");
    free(formula);
    return decoded;
}

static void print_formula(const key_site *site, text *to) {
    const test_case *c = case_at(site);
    char *value = *c->own_name ? formula_in_id(c->own_formula) : NULL;
    text_add(to, value ? value : "");
    free(value);
}

const key_kind recipe_kind = {NULL, parse_recipe, print_recipe};
const key_kind formula_kind = {"a formula, with %XX for special characters", parse_formula, print_formula};

static bool keep_formula(test_case *c, const qc_formula *formula, qc_error *error) {
    char *written = written_formula(formula, false);
    snprintf(c->own_formula, sizeof c->own_formula, "%s", written);
    free(written);
    qc_formula again;
    return qc_parse_formula(c->own_formula, 1, &again, error) == QC_OK ||
           FAIL_WITHIN(error, "the formula, written out with this block");
}

/* The recipe points to no text in the case, which may be copied: case_recipe does that. */
static bool use_formula(test_case *c, const char *name, const char *formula, qc_error *error) {
    if (qc_formula_recipe(name, formula, &c->recipe, error) != QC_OK)
        return false;
    if (*c->own_formula)
        c->recipe.formula = "";
    if (!c->recipe.element)
        c->recipe.element = "f32";
    return true;
}

bool take_formula(test_case *c, qc_error *error) {
    qc_formula formula;
    if (qc_parse_formula(c->own_formula, 1, &formula, error) != QC_OK)
        return FAIL_WITHIN(error, "the formula");
    snprintf(c->own_name, sizeof c->own_name, UNNAMED_FORMULA);
    return keep_formula(c, &formula, error) && use_formula(c, UNNAMED_FORMULA, c->own_formula, error);
}

static bool is_same_formula(const char *a, const char *b) {
    char *forms[] = {formula_in_id(a), formula_in_id(b)};
    bool is_same = same(forms[0], forms[1]);
    free(forms[0]);
    free(forms[1]);
    return is_same;
}

bool take_recipe(test_case *c, qc_error *error) {
    if (*c->own_name)
        return case_has(c, "formula") ||
               FAIL(error, "recipe=formula needs its text, in the metadata `formula` of a vector file or the key");
    const qc_formula_entry *entry = qc_formula_find(c->recipe.name);
    if (case_has(c, "formula") && !(entry && is_same_formula(entry->text, c->own_formula)))
        return FAIL(error, "'%s' is built in, and cannot be redefined; give this formula another name",
                    c->recipe.name);
    case_mark(c, "formula", false);
    *c->own_formula = '\0';
    if (entry)
        return use_formula(c, entry->name, entry->text, error);
    c->recipe = *qc_recipe_find(c->recipe.name);
    return true;
}

static bool take_block(test_case *c, qc_formula *formula, qc_error *error) {
    qc_extent block = {c->recipe.block_rows, c->recipe.block_cols};
    if (*c->own_name) /* the id shows the block in the text */
        case_mark(c, "block", false);
    if (block.rows == formula->block.rows && block.cols == formula->block.cols)
        return true;
    if ((block.rows == QC_WHOLE_AXIS || block.cols == QC_WHOLE_AXIS) && block.rows + block.cols > 1)
        return FAIL(error, "a formula's block is tensor, row, or a size such as 1x128");
    formula->block = block;
    c->recipe.formula = "";
    return keep_formula(c, formula, error);
}

bool finish_formula(test_case *c, qc_error *error) {
    qc_formula formula;
    parse_formula_of(c, &formula);
    bool has_scales = false;
    for (int i = 0; i < formula.symbol_count; i++)
        has_scales |= qc_takes_layout(&formula.symbols[i]);
    if (c->recipe.layout && !has_scales)
        return FAIL(error, "the key 'layout' needs a formula with out.scale, or with a declared in.scale");
    return take_block(c, &formula, error);
}

static const char *weight_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_INPUT);
}

static bool has_usual_weight(const test_case *c) {
    if (!has_formula(c))
        return false;
    qc_formula formula;
    parse_formula_of(c, &formula);
    const qc_symbol *weight = qc_formula_symbol(&formula, "in.weight");
    return weight && !weight->declared;
}

static bool check_counts(test_case *c, qc_error *error) {
    if (!has_formula(c) || !formula_settings_of(c)->has_counts)
        return true;
    if (c->recipe.packing)
        return FAIL(error, "packed weights take no in.counts");
    return c->shape.rank == 3 || FAIL(error, "with in.counts, the shape is experts x rows x columns");
}

// clang-format off
static const key input_keys[] = {
    {"counts", &choice_kind, SETTINGS_FIELD(formula_settings, has_counts),
     "whether in.counts says how many of each expert's rows are judged", NAMES("0", "1"), .applies = has_formula,
     .needs = "a formula"},
    {"weight", &name_kind, SETTINGS_FIELD(formula_settings, weight), "the format of in.weight, if not the input's",
     .name_at = weight_name, .applies = has_usual_weight, .needs = "a formula that uses in.weight"},
};
// clang-format on

const key_table formula_input_keys = {input_keys, COUNT_OF(input_keys), check_counts};

bool infer_formula_keys(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *weight = find_tensor(given, "in.weight");
    if (!infer_from_first_input(c, given, error))
        return false;
    if (weight && weight->format && !same(weight->format->name, c->input) && has_usual_weight(c) &&
        !infer_type(c, "weight", weight, error))
        return false;
    return !find_tensor(given, "in.counts") || case_has(c, "counts") || case_set(c, "counts", "1", error);
}
