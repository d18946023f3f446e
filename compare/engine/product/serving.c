/* The keys and operands that serving stacks add to a GEMM: zero points, INT4's blocks, and FP8 or i32 outputs. */
#include "product/product.h"

#define FIELD(member) SETTINGS_FIELD(product, member)
#define USUAL_WEIGHT_BLOCK 128

static const char *const zero_point_keys[] = {"zero_point_a", "zero_point_b"};
static const char *const zero_point_names[] = {"in.zero_point_a", "in.zero_point_b"};

static const char *wide_name(const op *unused, size_t index) {
    (void)unused;
    return format_name(index, QC_USE_INPUT);
}

static bool is_wide(const char *name) {
    return qc_format_find(name)->uses & QC_USE_INPUT;
}

static const char *output_name(const op *o, size_t index) {
    const qc_format *format = qc_format_at(index);
    bool is_fp8 = format && qc_encoding_traits_of(format->encoding)->is_float && qc_format_bits(format) == 8;
    return is_fp8 || (format && same(format->name, "i32")) ? format->name : wide_name(o, index);
}

static bool has_plain_output(const test_case *c) {
    return product_of(c)->gemm.epilogue != QC_EPILOGUE_SWIGLU;
}

#define WEIGHTS .applies = has_integer_weights, .needs = "scaling=int4-weights"

// clang-format off
static const key keys[] = {
    {"zero_point_a", &choice_kind, FIELD(zeros[0]), "what an int8 A has a zero point for", NAMES("none", "tensor", "row")},
    {"zero_point_b", &choice_kind, FIELD(zeros[1]), "the same for B; INT4 weights have one for each block",
     NAMES("none", "tensor", "row", "block")},
    {"weight_block", &count_kind, CASE_FIELD(recipe.block_cols), "the INT4 weights under one scale; 0 for 128", WEIGHTS},
    {"weight_scales", &name_kind, FIELD(weight_scales), "the format of their scales", .name_at = wide_name, WEIGHTS},
    {"scale_d", &choice_kind, FIELD(scales_output), "whether in.scale_d multiplies the result", NAMES("0", "1"),
     .applies = writes_fp8, .needs = "an FP8 output"},
};

static const key of_output[] = {
    {"out", &name_kind, CASE_FIELD(out), "the format of the output", .name_at = output_name, .in_wildcard = is_wide,
     .always_shown = true, .applies = has_plain_output, .needs = "an epilogue other than swiglu"},
};
// clang-format on

const key_table serving_keys = {keys, COUNT_OF(keys)};
const key_table gemm_output_keys = {of_output, COUNT_OF(of_output)};

bool is_serving_form(const test_case *c) {
    static const qc_scaling later[] = {QC_SCALING_BLOCK1X128, QC_SCALING_TENSOR_ROW, QC_SCALING_ROW_TENSOR,
                                       QC_SCALING_NVFP4_WEIGHTS, QC_SCALING_INT4_WEIGHTS};
    for (size_t i = 0; i < COUNT_OF(later); i++)
        if (product_of(c)->gemm.scaling == later[i])
            return true;
    return has_integer_factors(c) || writes_fp8(c);
}

bool add_zero_points(operands *set, const test_case *c, qc_error *error) {
    for (int side = 0; side < 2; side++) {
        zero_points kind = product_of(c)->zeros[side];
        if (kind == NO_ZERO_POINTS)
            continue;
        if (side == 1 && (kind == ZERO_POINTS_BY_BLOCK) != has_integer_weights(c))
            return FAIL(error, "zero_point_b is block for int4-weights, and tensor or row for int8");
        qc_tensor shape = {
            .rows = kind == ONE_ZERO_POINT ? 1 : find_operand(set, side ? "in.b" : "in.a")->tensor.rows, .cols = 1};
        if (kind == ZERO_POINTS_BY_BLOCK)
            shape = find_operand(set, "in.scale_b")->tensor;
        if (side)
            ADD_OPERAND(set, in, zero_point_b, ROLE_ZERO_POINTS, "i32", shape.rows, shape.cols);
        else
            ADD_OPERAND(set, in, zero_point_a, ROLE_ZERO_POINTS, "i32", shape.rows, shape.cols);
    }
    return true;
}

/* Libraries take a single scale or one for each row on either side, under one name. */
static bool infer_mixed_scales(test_case *c, const tensor_list *given, const int64_t rows[2], qc_error *error) {
    qc_scaling scaling = product_of(c)->gemm.scaling;
    const stored_tensor *scales[] = {find_tensor(given, "in.scale_a"), find_tensor(given, "in.scale_b")};
    if ((scaling != QC_SCALING_TENSOR && scaling != QC_SCALING_ROW) || !scales[0] || !scales[1])
        return true;
    bool by_row[2];
    for (int side = 0; side < 2; side++) {
        if (scales[side]->elements != 1 && scales[side]->elements != rows[side])
            return true;
        by_row[side] = rows[side] == 1 ? scaling == QC_SCALING_ROW : scales[side]->elements != 1;
    }
    return by_row[0] == by_row[1] || case_set(c, "scaling", by_row[0] ? "row-tensor" : "tensor-row", error);
}

/* The width that gives this many blocks: the usual one, or else a power of two, or else an equal share. */
static int64_t weight_block_for(int64_t k, int64_t blocks) {
    if (blocks < 1 || ceil_div(k, USUAL_WEIGHT_BLOCK) == blocks)
        return 0;
    for (int64_t width = 1; width < 2 * k; width *= 2)
        if (ceil_div(k, width) == blocks)
            return width;
    return k % blocks ? 0 : k / blocks;
}

static bool infer_weight_keys(test_case *c, const stored_tensor *scales, int64_t rows, int64_t k, qc_error *error) {
    if (!case_has(c, "weight_block") && rows > 0) {
        c->recipe.block_cols = weight_block_for(k, scales->elements / rows);
        case_mark(c, "weight_block", c->recipe.block_cols != 0);
    }
    return infer_type(c, "weight_scales", scales, error);
}

bool infer_serving_keys(test_case *c, const tensor_list *given, const int64_t rows[2], int64_t k, qc_error *error) {
    for (int side = 0; side < 2; side++) {
        const stored_tensor *points = find_tensor(given, zero_point_names[side]);
        if (!points || case_has(c, zero_point_keys[side]))
            continue;
        const char *kind = side && has_integer_weights(c) ? "block" : points->elements == 1 ? "tensor" : "row";
        if (!case_set(c, zero_point_keys[side], kind, error))
            return false;
    }
    if (find_tensor(given, "in.scale_d") && writes_fp8(c) && !case_has(c, "scale_d") &&
        !case_set(c, "scale_d", "1", error))
        return false;
    const stored_tensor *scales = find_tensor(given, "in.scale_b");
    return scales && has_integer_weights(c) ? infer_weight_keys(c, scales, rows[1], k, error)
                                            : infer_mixed_scales(c, given, rows, error);
}
