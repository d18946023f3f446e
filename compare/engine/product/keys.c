/* The keys of a product: its operands' formats, its epilogue, and its arithmetic. */
#include "product/product.h"

#define FIELD(member) SETTINGS_FIELD(product, member)
#define DATAPATH(member) &small_choice_kind, FIELD(arithmetic.datapath.member)
#define CUTS "toward-zero", "down", "up", "nearest-even", "nearest-away", "nearest-zero", "nearest-up", "odd"
#define ARITHMETIC .is_arithmetic = true

static const char *factor_name(const op *unused, size_t index) {
    (void)unused;
    const qc_format *format = qc_format_at(index);
    return format && qc_encoding_traits_of(format->encoding)->is_integer ? format->name
                                                                         : format_name(index, QC_USE_FACTOR);
}

static bool is_float_factor(const char *name) {
    return qc_format_find(name)->uses & QC_USE_FACTOR;
}

static const char *bias_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_INPUT);
}

static const char *model_name(const op *unused, size_t index) {
    (void)unused;
    return qc_model_at(index) ? qc_model_at(index)->name : NULL;
}

/* It also takes the two models that stand for no chip, which `model=*` leaves out. */
static bool parse_model(const key_site *site, const char *value) {
    char *name = lower_case(must_copy(value));
    const qc_model *model = qc_model_find(name);
    free(name);
    if (model)
        *(const char **)site->field = model->name;
    return model != NULL;
}

static void print_model(const key_site *site, text *to) {
    name_kind.print(site, to);
}

static const key_kind model_kind = {NULL, parse_model, print_model};

static bool has_inner_scales(const test_case *c) {
    return qc_scaling_traits_of(product_of(c)->gemm.scaling)->is_microscaled;
}

// clang-format off
static const key keys[] = {
    {"a", &name_kind, FIELD(a), "the format of A", .name_at = factor_name, .in_wildcard = is_float_factor,
     .always_shown = true},
    {"b", &name_kind, FIELD(b), "the format of B", .name_at = factor_name, .in_wildcard = is_float_factor,
     .always_shown = true},
    {"scaling", &choice_kind, FIELD(gemm.scaling), "of a GEMM's products",
     NAMES("none", "tensor", "row", "block128", "mx", "nvfp4", "mx-weights", "block1x128", "tensor-row", "row-tensor",
           "nvfp4-weights", "int4-weights"), .always_shown = true},
    {"epilogue", &choice_kind, FIELD(gemm.epilogue), "what follows the sum",
     NAMES("none", "bias", "residual", "bias-residual", "bias-gelu", "swiglu")},
    {"bias_type", &name_kind, FIELD(bias_type), "the format of the bias", .name_at = bias_name,
     .applies = has_bias, .needs = "an epilogue with a bias"},
    {"in_place", &choice_kind, FIELD(gemm.in_place), "whether the output overwrites the residual", NAMES("0", "1"),
     .applies = has_residual, .needs = "an epilogue with a residual"},
    {"model", &model_kind, FIELD(arithmetic.model), "the accumulator; also custom, or own with --step", .name_at = model_name, ARITHMETIC},
    {"L", &int32_kind, FIELD(arithmetic.block_length), "the products in one fused block", ARITHMETIC},
    {"F", &int32_kind, FIELD(arithmetic.fraction_bits), "the fraction bits that each term keeps", ARITHMETIC},
    {"P", &int32_kind, FIELD(arithmetic.result_bits), "the fraction bits that a block's sum keeps", ARITHMETIC},
    {"align", DATAPATH(align), "how a term loses the bits below F", NAMES(CUTS, "exact"), ARITHMETIC},
    {"sum_rounding", DATAPATH(sum_rounding), "how a fused sum is rounded to P bits", NAMES(CUTS), ARITHMETIC},
    {"exponent", DATAPATH(normalized), "whose exponent a product is aligned by", NAMES("factors", "product"), ARITHMETIC},
    {"G", &int32_kind, FIELD(arithmetic.datapath.group_length), "the products in one group of a block", ARITHMETIC},
    {"grouping", DATAPATH(interleaved), "which products share a group", NAMES("runs", "interleaved"), ARITHMETIC},
    {"join", DATAPATH(join), "how the groups' sums are added", NAMES("tree", "serial", "halves", "fused"), ARITHMETIC},
    {"join_rounding", DATAPATH(joins_like_sums), "how those additions round", NAMES("nearest-even", "as-sums"),
     ARITHMETIC},
    {"c_at", DATAPATH(c_at), "where the running sum enters a block", NAMES("terms", "first", "last"), ARITHMETIC},
    {"sum_type", DATAPATH(sum_type), "what a block holds its sums in", NAMES("f32", "f16", "bf16"), ARITHMETIC},
    {"flush_inputs", DATAPATH(flush_inputs), "whether subnormal factors count as zero", NAMES("0", "1"), ARITHMETIC},
    {"flush_results", DATAPATH(flush_results), "whether subnormal sums become zero", NAMES("0", "1"), ARITHMETIC},
    {"zero_sign", DATAPATH(signed_zeros), "the sign of a sum that is zero", NAMES("positive", "ieee"), ARITHMETIC},
    {"sum_overflow", DATAPATH(overflow), "what a sum beyond the range becomes", NAMES("inf", "saturate", "ieee"),
     ARITHMETIC},
    {"scale_at", &choice_kind, FIELD(arithmetic.scale_at), "where block scales come in",
     NAMES("products", "inputs", "chains"), .applies = has_inner_scales, .needs = "MX, NVFP4 or INT4 scaling", ARITHMETIC},
    {"promote", &count_kind, FIELD(arithmetic.promote), "the elements in one chain; 0 for all", ARITHMETIC},
    {"split", &count_kind, FIELD(arithmetic.split), "the length of the runs that K is cut into", ARITHMETIC},
    {"lanes", &count_kind, FIELD(arithmetic.lanes), "how many sums take the runs in turn", ARITHMETIC},
    {"reduce", &choice_kind, FIELD(arithmetic.reduce), "how those sums are added", NAMES("serial", "tree"), ARITHMETIC},
    {"alpha", &choice_kind, FIELD(arithmetic.alpha), "how tensor and row scales are applied",
     NAMES("product", "a-first", "b-first"), ARITHMETIC},
    {"chain_scale", &choice_kind, FIELD(arithmetic.chain_scale), "how a chain meets its two block scales",
     NAMES("product", "a-first", "b-first"), ARITHMETIC},
    {"addends", &choice_kind, FIELD(arithmetic.addends), "the order of bias and residual",
     NAMES("bias-first", "residual-first", "summed", "rounded", "each-rounded"), ARITHMETIC},
    {"fused", &choice_kind, FIELD(arithmetic.fused), "whether scale and addend go in one fma", NAMES("0", "1"), ARITHMETIC},
    {"activation", &choice_kind, FIELD(arithmetic.approximate), "whether GELU or SiLU is the reference's own",
     NAMES("exact", "approximate"), .applies = has_activation, .needs = "GELU or SwiGLU", ARITHMETIC},
    {"order", &choice_kind, FIELD(arithmetic.unexplained), "whether the keys describe the order of the sums",
     NAMES("known", "unexplained"), ARITHMETIC},
    {"partials", &choice_kind, FIELD(arithmetic.narrow_partials), "what split-K's sums are held in",
     NAMES("f32", "out"), ARITHMETIC},
    {"variant", &variant_kind, FIELD(gemm.variant), "the backend's kernel to use"},
    {"sm_margin", &count_kind, FIELD(gemm.sm_margin), "how many multiprocessors to leave free"},
};
// clang-format on

const key_table product_keys = {keys, COUNT_OF(keys)};
