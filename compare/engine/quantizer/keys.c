/* The keys of a recipe. */
#include "quantizer/formula.h"
#include "quantizer/quantizer.h"
#include "quantizer/weights.h"

#define DETERMINISTIC "nearest-even", "nearest-away", "nearest-zero", "toward-zero", "up", "down"

static const char *element_name(const op *o, size_t index) {
    return format_name(index, o->element_uses);
}

static bool has_fields(const test_case *c) {
    return !has_formula(c) && !c->recipe.packing;
}

static bool is_dynamic(const test_case *c) {
    return has_fields(c) && c->recipe.method != QC_METHOD_GIVEN;
}

static bool divides_amax(const test_case *c) {
    return is_dynamic(c) && c->recipe.method != QC_METHOD_RULE;
}

static bool uses_rule(const test_case *c) {
    return c->recipe.method == QC_METHOD_RULE;
}

static bool uses_quotient(const test_case *c) {
    return c->recipe.method == QC_METHOD_QUOTIENT;
}

static bool uses_inverse(const test_case *c) {
    return c->recipe.method == QC_METHOD_INVERSE;
}

static bool uses_f32_scales(const test_case *c) {
    return uses_quotient(c) || uses_inverse(c);
}

static bool uses_e4m3_scales(const test_case *c) {
    return qc_method_traits_of(c->recipe.method)->two_level;
}

static bool floors_scales(const test_case *c) {
    return uses_quotient(c) || uses_e4m3_scales(c);
}

static bool is_delayed(const test_case *c) {
    return c->recipe.method == QC_METHOD_DELAYED;
}

static bool has_signed_integers(const test_case *c) {
    const qc_format *element = qc_format_find(c->recipe.element);
    return has_fields(c) && element && element->encoding == QC_ENCODING_INTEGER;
}

static bool has_other_scale_type(const test_case *c) {
    return qc_method_traits_of(c->recipe.method)->other_scale_type != NULL;
}

static const char *scale_type_name(const op *unused, size_t index) {
    (void)unused;
    static const char *const names[] = {"f32", "e8m0", "e4m3", "e4m3fnuz"};
    return index < COUNT_OF(names) ? names[index] : NULL;
}

static bool has_dynamic_columns(const test_case *c) {
    return has_fields(c) && qc_method_traits_of(c->recipe.method)->from_amax && c->recipe.direction != QC_ROWWISE;
}

#define BY_FIELDS .applies = has_fields, .needs = "a recipe that is not a formula, nor packed"
#define DYNAMIC .applies = is_dynamic, .needs = "scales that come from the data, and no formula"
#define RULE .applies = uses_rule, .needs = "E8M0 scales"
#define E4M3 .applies = uses_e4m3_scales, .needs = "E4M3 scales"
#define DELAYED .applies = is_delayed, .needs = "delayed scaling"

// clang-format off
static const key keys[] = {
    {"recipe", &recipe_kind, CASE_FIELD(recipe.name), "the defaults of every other key", .name_at = recipe_name,
     .set_defaults = take_recipe, .always_shown = true},
    {"formula", &formula_kind, CASE_FIELD(own_formula), "the text of a recipe of your own; --recipes fills it in",
     .set_defaults = take_formula, .defines = true},
    {"element", &name_kind, CASE_FIELD(recipe.element), "the format of the codes", .name_at = element_name,
     BY_FIELDS, .always_shown = true},
    {"method", &choice_kind, CASE_FIELD(recipe.method), "how an amax becomes a scale",
     NAMES("given", "quotient", "inverse", "delayed", "rule", "nv-te", "nv-torchao", "nv-aiter", "nv-flashinfer"), BY_FIELDS},
    {"rule", &choice_kind, CASE_FIELD(recipe.rule), "how an E8M0 scale is chosen",
     NAMES("floor", "ceil", "even", "rceil", "aiter", "up", "down"), RULE},
    {"block", &block_kind, CASE_FIELD(recipe), "the elements that share a scale"},
    {"pow2", &choice_kind, CASE_FIELD(recipe.pow2), "whether f32 scales are powers of two", NAMES("0", "1"),
     .applies = uses_f32_scales, .needs = "dynamic f32 scales"},
    {"global", &choice_kind, CASE_FIELD(recipe.global), "the second level of scaling",
     NAMES("none", "dynamic", "given", "divisor"), E4M3},
    {"rounding", &choice_kind, CASE_FIELD(recipe.rounding), "of elements", NAMES(DETERMINISTIC, "stochastic", "c-cast", "even-code"),
     BY_FIELDS},
    {"overflow", &choice_kind, CASE_FIELD(recipe.overflow), "of elements", NAMES("saturate", "nonfinite"), BY_FIELDS},
    {"scale_rounding", &choice_kind, CASE_FIELD(recipe.scale_rounding), "of E4M3 scales", NAMES(DETERMINISTIC), E4M3},
    {"nan", &choice_kind, CASE_FIELD(recipe.nan), "what a NaN does to an amax", NAMES("propagate", "skip"), DYNAMIC},
    {"scale_order", &choice_kind, CASE_FIELD(recipe.scale_order), "how amax and limit are divided",
     NAMES("reciprocal", "divide"), .applies = divides_amax, .needs = "dynamic f32 or E4M3 scales"},
    {"element_order", &choice_kind, CASE_FIELD(recipe.element_order), "how an element is divided by its scale",
     NAMES("reciprocal", "divide"), BY_FIELDS},
    {"limit", &float_kind, CASE_FIELD(recipe.limit), "the value that amax maps to; 0 is the element's largest", DYNAMIC},
    {"amax_floor", &float_kind, CASE_FIELD(recipe.amax_floor), "the least amax", DYNAMIC},
    {"scale_floor", &float_kind, CASE_FIELD(recipe.scale_floor), "the least scale", .applies = floors_scales,
     .needs = "method=quotient or E4M3 scales"},
    {"zero_scale", &float_kind, CASE_FIELD(recipe.zero_scale), "the scale of an all-zero block; 0 for no special case",
     .applies = uses_quotient, .needs = "method=quotient"},
    {"cap", &choice_kind, CASE_FIELD(recipe.cap_at_input), "whose largest value replaces an infinite multiplier",
     NAMES("f32", "input"), .applies = uses_inverse, .needs = "method=inverse"},
    {"carry", &choice_kind, CASE_FIELD(recipe.carry_nan), "what rule even stores when a finite amax rounds to 2^128",
     NAMES("finite", "nan"), RULE},
    {"steps", &count_kind, CASE_FIELD(recipe.steps), "how many tensors the rows hold, one for each step", DELAYED},
    {"history", &count_kind, CASE_FIELD(recipe.history), "how many amaxes are kept", DELAYED},
    {"margin", &int32_kind, CASE_FIELD(recipe.margin), "binades of headroom", DELAYED},
    {"amax", &choice_kind, CASE_FIELD(recipe.most_recent), "which amax of the history is used",
     NAMES("max", "most_recent"), DELAYED},
    {"zero_amax", &choice_kind, CASE_FIELD(recipe.hold_at_zero), "what a step whose amax is 0 does to the history",
     NAMES("shift", "hold"), DELAYED},
    {"range", &choice_kind, CASE_FIELD(recipe.full_range), "whether an integer may take its lowest code, as -128",
     NAMES("symmetric", "full"), .applies = has_signed_integers, .needs = "int8 or int4 elements, and no formula"},
    {"scale_type", &name_kind, CASE_FIELD(recipe.scale_type), "what scales are stored as, if not as the method's own",
     .name_at = scale_type_name, .applies = has_other_scale_type, .needs = "dynamic f32 or E4M3 scales"},
    {"hadamard", &choice_kind, CASE_FIELD(recipe.hadamard), "whether columnwise blocks hold a Hadamard transform",
     NAMES("0", "1"), .applies = has_dynamic_columns, .needs = "dynamic scales, and direction=columnwise or both"},
    {"packing", &packing_kind, CASE_FIELD(recipe.packing), "how 4-bit integers lie in 32-bit words",
     .name_at = packing_name, .applies = may_be_packed, .needs = "a formula with int4 or uint4 codes"},
};
// clang-format on

/* Backends always get the rowwise form of a block, so block=32x1 becomes block=1x32,direction=columnwise. */
static bool settle_block(test_case *c, qc_error *error) {
    if (has_formula(c))
        return finish_formula(c, error);
    qc_recipe *recipe = &c->recipe;
    if (recipe->block_cols != 1 || recipe->block_rows == 1)
        return true;
    recipe->block_cols = recipe->block_rows;
    recipe->block_rows = 1;
    if (recipe->direction == QC_ROWWISE)
        recipe->direction = QC_COLUMNWISE;
    case_mark(c, "direction", true);
    return true;
}

const key_table recipe_keys = {keys, COUNT_OF(keys), settle_block};
