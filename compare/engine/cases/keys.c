#include "cases/keys.h"

#include "inputs/pattern.h"
#include "ops/product.h"

#define FIELD(member) offsetof(test_case, member)
#define NAMES(...)                                                                                                 \
    (const char *const[]) {                                                                                        \
        __VA_ARGS__, NULL                                                                                          \
    }
#define DETERMINISTIC "nearest-even", "nearest-away", "nearest-zero", "toward-zero", "up", "down"

static const char *recipe_name(const op *unused, size_t index) {
    (void)unused;
    return qc_recipe_at(index) ? qc_recipe_at(index)->recipe.name : NULL;
}

static const char *format_name(size_t index, unsigned uses) {
    const qc_format *format = qc_format_at(index);
    return !format ? NULL : format->uses & uses ? format->name : "";
}

static const char *element_name(const op *o, size_t index) {
    return format_name(index, o->element_uses);
}

static const char *input_name(const op *o, size_t index) {
    return format_name(index, o->input_uses);
}

static const char *output_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_INPUT);
}

static const char *factor_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_FACTOR);
}

static const char *model_name(const op *unused, size_t index) {
    (void)unused;
    return qc_model_at(index) ? qc_model_at(index)->name : NULL;
}

static const char *layout_name(const op *unused, size_t index) {
    (void)unused;
    return qc_layout_at(index) ? qc_layout_at(index)->name : NULL;
}

static const char *pattern_name(const op *unused, size_t index) {
    (void)unused;
    return pattern_at(index) ? pattern_at(index)->name : NULL;
}

static bool is_dynamic(const test_case *c) {
    return c->recipe.method != QC_METHOD_GIVEN;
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
    return c->recipe.method >= QC_METHOD_NV_TE;
}

static bool floors_scales(const test_case *c) {
    return uses_quotient(c) || uses_e4m3_scales(c);
}

static bool is_delayed(const test_case *c) {
    return c->recipe.method == QC_METHOD_DELAYED;
}

static bool has_layout(const test_case *c) {
    return c->recipe.layout != NULL;
}

static bool has_warps(const test_case *c) {
    return has_layout(c) && qc_layout_has_warps(qc_layout_find(c->recipe.layout));
}

static bool has_chunks(const test_case *c) {
    return pattern_find(c->pattern)->chunk_count != NULL;
}

static bool has_plain_output(const test_case *c) {
    return c->gemm.epilogue != QC_EPILOGUE_SWIGLU;
}

static bool has_inner_scales(const test_case *c) {
    return c->gemm.scaling > QC_SCALING_BLOCK128;
}

#define ARITHMETIC .is_arithmetic = true
#define DYNAMIC .applies = is_dynamic, .needs = "scales that come from the data"
#define RULE .applies = uses_rule, .needs = "E8M0 scales"
#define E4M3 .applies = uses_e4m3_scales, .needs = "E4M3 scales"
#define DELAYED .applies = is_delayed, .needs = "delayed scaling"
#define LAYOUT .applies = has_layout, .needs = "a layout"

// clang-format off
static const key keys[] = {
    {"recipe", &name_kind, FIELD(recipe.name), "the defaults of every other key", .name_at = recipe_name,
     .always_shown = true},
    {"element", &name_kind, FIELD(recipe.element), "the format of the codes", .name_at = element_name,
     .always_shown = true},
    {"method", &choice_kind, FIELD(recipe.method), "how an amax becomes a scale",
     NAMES("given", "quotient", "inverse", "delayed", "rule", "nv-te", "nv-torchao", "nv-aiter", "nv-flashinfer")},
    {"rule", &choice_kind, FIELD(recipe.rule), "how an E8M0 scale is chosen",
     NAMES("floor", "ceil", "even", "rceil", "aiter", "up", "down"), RULE},
    {"block", &block_kind, FIELD(recipe), "the elements that share a scale"},
    {"pow2", &choice_kind, FIELD(recipe.pow2), "whether f32 scales are powers of two", NAMES("0", "1"),
     .applies = uses_f32_scales, .needs = "dynamic f32 scales"},
    {"global", &choice_kind, FIELD(recipe.global), "the second level of scaling",
     NAMES("none", "dynamic", "given", "divisor"), E4M3},
    {"rounding", &choice_kind, FIELD(recipe.rounding), "of elements", NAMES(DETERMINISTIC, "stochastic", "c-cast")},
    {"overflow", &choice_kind, FIELD(recipe.overflow), "of elements", NAMES("saturate", "nonfinite")},
    {"scale_rounding", &choice_kind, FIELD(recipe.scale_rounding), "of E4M3 scales", NAMES(DETERMINISTIC), E4M3},
    {"nan", &choice_kind, FIELD(recipe.nan), "what a NaN does to an amax", NAMES("propagate", "skip"), DYNAMIC},
    {"scale_order", &choice_kind, FIELD(recipe.scale_order), "how amax and limit are divided",
     NAMES("reciprocal", "divide"), .applies = divides_amax, .needs = "dynamic f32 or E4M3 scales"},
    {"element_order", &choice_kind, FIELD(recipe.element_order), "how an element is divided by its scale",
     NAMES("reciprocal", "divide")},
    {"limit", &float_kind, FIELD(recipe.limit), "the value that amax maps to; 0 is the element's largest", DYNAMIC},
    {"amax_floor", &float_kind, FIELD(recipe.amax_floor), "the least amax", DYNAMIC},
    {"scale_floor", &float_kind, FIELD(recipe.scale_floor), "the least scale", .applies = floors_scales,
     .needs = "method=quotient or E4M3 scales"},
    {"zero_scale", &float_kind, FIELD(recipe.zero_scale), "the scale of an all-zero block; 0 for no special case",
     .applies = uses_quotient, .needs = "method=quotient"},
    {"cap", &choice_kind, FIELD(recipe.cap_at_input), "whose largest value replaces an infinite multiplier",
     NAMES("f32", "input"), .applies = uses_inverse, .needs = "method=inverse"},
    {"carry", &choice_kind, FIELD(recipe.carry_nan), "what rule even stores when a finite amax rounds to 2^128",
     NAMES("finite", "nan"), RULE},
    {"steps", &count_kind, FIELD(recipe.steps), "how many tensors the rows hold, one for each step", DELAYED},
    {"history", &count_kind, FIELD(recipe.history), "how many amaxes are kept", DELAYED},
    {"margin", &int32_kind, FIELD(recipe.margin), "binades of headroom", DELAYED},
    {"amax", &choice_kind, FIELD(recipe.most_recent), "which amax of the history is used",
     NAMES("max", "most_recent"), DELAYED},

    {"a", &name_kind, FIELD(a), "the format of A", .name_at = factor_name, .always_shown = true},
    {"b", &name_kind, FIELD(b), "the format of B", .name_at = factor_name, .always_shown = true},
    {"scaling", &choice_kind, FIELD(gemm.scaling), "of a GEMM's products",
     NAMES("none", "tensor", "row", "block128", "mx", "nvfp4", "mx-weights"), .always_shown = true},
    {"epilogue", &choice_kind, FIELD(gemm.epilogue), "what follows the sum",
     NAMES("none", "bias", "residual", "bias-residual", "bias-gelu", "swiglu")},
    {"bias_type", &name_kind, FIELD(bias_type), "the format of the bias", .name_at = output_name,
     .applies = has_bias, .needs = "an epilogue with a bias"},
    {"in_place", &choice_kind, FIELD(gemm.in_place), "whether the output overwrites the residual", NAMES("0", "1"),
     .applies = has_residual, .needs = "an epilogue with a residual"},
    {"model", &name_kind, FIELD(arithmetic.model), "the accumulator", .name_at = model_name, ARITHMETIC},
    {"L", &int32_kind, FIELD(arithmetic.block_length), "the products in one fused block", ARITHMETIC},
    {"F", &int32_kind, FIELD(arithmetic.fraction_bits), "the fraction bits that each term keeps", ARITHMETIC},
    {"P", &int32_kind, FIELD(arithmetic.result_bits), "the fraction bits that a block's sum keeps", ARITHMETIC},
    {"scale_at", &choice_kind, FIELD(arithmetic.scale_at), "where block scales come in",
     NAMES("products", "inputs", "chains"), .applies = has_inner_scales, .needs = "MX or NVFP4 scaling", ARITHMETIC},
    {"promote", &count_kind, FIELD(arithmetic.promote), "the elements in one chain; 0 for all", ARITHMETIC},
    {"split", &count_kind, FIELD(arithmetic.split), "the length of the runs that K is cut into", ARITHMETIC},
    {"lanes", &count_kind, FIELD(arithmetic.lanes), "how many sums take the runs in turn", ARITHMETIC},
    {"reduce", &choice_kind, FIELD(arithmetic.reduce), "how those sums are added", NAMES("serial", "tree"), ARITHMETIC},
    {"alpha", &choice_kind, FIELD(arithmetic.alpha), "how tensor and row scales are applied",
     NAMES("product", "a-first", "b-first"), ARITHMETIC},
    {"addends", &choice_kind, FIELD(arithmetic.addends), "the order of bias and residual",
     NAMES("bias-first", "residual-first", "summed", "rounded", "each-rounded"), ARITHMETIC},
    {"fused", &choice_kind, FIELD(arithmetic.fused), "whether scale and addend go in one fma", NAMES("0", "1"), ARITHMETIC},
    {"activation", &choice_kind, FIELD(arithmetic.approximate), "whether GELU or SiLU is the reference's own",
     NAMES("exact", "approximate"), .applies = has_activation, .needs = "GELU or SwiGLU", ARITHMETIC},
    {"order", &choice_kind, FIELD(arithmetic.unexplained), "whether the keys describe the order of the sums",
     NAMES("known", "unexplained"), ARITHMETIC},
    {"variant", &variant_kind, FIELD(gemm.variant), "the backend's kernel to use"},
    {"sm_margin", &count_kind, FIELD(gemm.sm_margin), "how many multiprocessors to leave free"},
    {"groups", &count_kind, FIELD(groups), "how many groups there are", .always_shown = true},
    {"group_m", &size_list_kind, FIELD(group_lists[0]), "each group's m"},
    {"group_n", &size_list_kind, FIELD(group_lists[1]), "each group's n"},
    {"group_k", &size_list_kind, FIELD(group_lists[2]), "each group's k"},

    {"direction", &choice_kind, FIELD(recipe.direction), "the quantized axis", NAMES("rowwise", "columnwise", "both")},
    {"layout", &name_kind, FIELD(recipe.layout), "of the scales; without it they are logical and unpadded",
     .name_at = layout_name},
    {"warps", &int32_kind, FIELD(recipe.warps), "of the hopper layout", .applies = has_warps, .needs = "layout=hopper"},
    {"pad_rows", &count_kind, FIELD(recipe.pad_rows), "also pad the layout's rows to a multiple of this", LAYOUT},
    {"padding", &choice_kind, FIELD(padding), "what a layout's padding may hold", NAMES("zero", "any"), LAYOUT},
    {"input", &name_kind, FIELD(input), "the format of the input", .name_at = input_name, .always_shown = true},
    {"out", &name_kind, FIELD(out), "the format of the output", .name_at = output_name, .always_shown = true,
     .applies = has_plain_output, .needs = "an epilogue other than swiglu"},
    {"shape", &shape_kind, FIELD(shape), "of the data", .always_shown = true},
    {"stride", &stride_kind, FIELD(stride), "of the input's rows, in elements"},
    {"out_stride", &stride_kind, FIELD(out_stride), "of the output's rows, in elements"},
    {"offset", &count_kind, FIELD(offset), "how many elements past an aligned address the data starts"},
    {"pattern", &name_kind, FIELD(pattern), "of the input's values", .name_at = pattern_name, .always_shown = true},
    {"chunk", &count_kind, FIELD(chunk), "one part of an exhaustive pattern", .applies = has_chunks,
     .needs = "an exhaustive pattern"},
    {"tensor", &tensor_name_kind, FIELD(tensor), "the tensor of the --input file that is the input"},
    {"seed", &seed_kind, FIELD(recipe.seed), "of the input and of stochastic rounding"},
};
// clang-format on

_Static_assert(COUNT_OF(keys) <= 8 * sizeof(key_set), "test_case.given has a bit for each key");

const key *key_at(size_t index) {
    return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

const key *key_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcasecmp(keys[i].name, name) == 0)
            return &keys[i];
    return NULL;
}

key_set key_bit(const key *k) {
    return (key_set)1 << (k - keys);
}

strings key_values(const key *k, const op *o) {
    strings values = {0};
    for (size_t i = 0; k->choices && k->choices[i]; i++)
        strings_add(&values, k->choices[i]);
    for (size_t i = 0; k->name_at && k->name_at(o, i); i++)
        if (*k->name_at(o, i))
            strings_add(&values, k->name_at(o, i));
    return values;
}
