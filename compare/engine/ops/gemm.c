#include "product/coverage.h"
#include "product/product.h"

static void add_outputs(operands *set, const test_case *c, int64_t m, int64_t n) {
    if (has_bias(c))
        ADD_OPERAND(set, in, bias, ROLE_BIAS, product_of(c)->bias_type, 1, n);
    if (has_residual(c)) {
        operand *residual = ADD_OPERAND(set, in, residual, ROLE_RESIDUAL, c->out, m, n);
        residual->is_data = residual->overwritten = product_of(c)->gemm.in_place;
    }
    if (product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU) {
        ADD_OPERAND(set, out, q, ROLE_CODES, "e4m3", m, n)->is_data = true;
        ADD_OPERAND(set, out, scale, ROLE_SCALES, "f32", m, n / QC_SWIGLU_BLOCK);
    } else {
        ADD_OPERAND(set, out, d, ROLE_VALUES, c->out, m, n)->is_data = true;
    }
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    int64_t m = c->shape.dims[0];
    int64_t n = c->shape.dims[1];
    int64_t k = c->shape.dims[2];
    int64_t b_rows = product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU ? 2 * n : n;
    ADD_OPERAND(set, in, a, ROLE_FACTOR, product_of(c)->a, m, k)->is_data = true;
    ADD_OPERAND(set, in, b, ROLE_FACTOR, product_of(c)->b, b_rows, k)->is_data = true;
    if (!add_factor_scales(set, c, m, b_rows, k, error))
        return false;
    if (qc_scaling_traits_of(product_of(c)->gemm.scaling)->has_alpha) {
        operand *alpha = ADD_OPERAND(set, in, alpha, ROLE_GLOBAL_SCALE, "f32", 1, 1);
        alpha->optional = true;
        alpha->fallback = 1;
    }
    if (!add_zero_points(set, c, error))
        return false;
    if (product_of(c)->scales_output)
        ADD_OPERAND(set, in, scale_d, ROLE_GLOBAL_SCALE, "f32", 1, 1);
    add_outputs(set, c, m, n);
    return true;
}

static bool quantizes_output(const test_case *c) {
    return product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU;
}

static double count_products(const test_case *c) {
    return (double)case_rows(c) * (double)case_cols(c) * (quantizes_output(c) ? 2 : 1);
}

static void mark_empty(const test_case *c, bool after_empty_group, uint8_t *mask) {
    if (!after_empty_group && case_cols(c) == 0)
        memset(mask, 1, (size_t)case_rows(c));
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    int64_t rows[2];
    int64_t k[2];
    if (!infer_product_types(c, given, error) || !infer_factor_shape(c, given, 0, &rows[0], &k[0], error) ||
        !infer_factor_shape(c, given, 1, &rows[1], &k[1], error) ||
        !infer_serving_keys(c, given, rows, k[1], error))
        return false;
    if (case_has(c, "shape"))
        return true;
    if (k[0] != k[1])
        return FAIL(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", k[0], k[1]);
    char *shape = format_string("%" PRId64 "x%" PRId64 "x%" PRId64, rows[0],
                                product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU ? rows[1] / 2 : rows[1], k[0]);
    bool set = case_set(c, "shape", shape, error);
    free(shape);
    return set;
}

static const explainer own_explainer = {guess_product_keys, guess_gemm_faults, .mark_empty = mark_empty,
                                        .fit = fit_gemm_scales};

const op gemm_op = {
    .name = "gemm",
    .summary = "multiplies A [M,K] by the transpose of B [N,K], with scales and an epilogue",
    .keys = KEY_GROUPS({&product_keys}, {&serving_keys}, {&layout_keys, .except = "direction"}, {&gemm_output_keys},
                       {&data_keys, SHAPE_KEYS STRIDE_KEYS}),
    PRODUCT_FIELDS,
    .default_out = "bf16",
    .default_shapes = "@gemm_few",
    .axes = "MNK",
    .finish = finish_gemm,
    .fixes_output_type = quantizes_output,
    .family = scaling_family,
    .describe = describe,
    .generate = generate_product,
    .infer_keys = infer_keys,
    .bind = bind_product,
    .count_products = count_products,
    .slicer = &gemm_slicer,
    .declare = take_declaration,
    .judge = judge_gemm,
    .bound = &gemm_bound,
    .follow_up = follow_up_gemm,
    .measure_error = measure_kernel_error,
    .cover = cover_product,
    .explainer = &own_explainer,
    .prober = &accumulator_prober,
};
