#include "ops/product.h"

static void add_outputs(operands *set, const test_case *c, int64_t m, int64_t n) {
    if (has_bias(c))
        ADD_OPERAND(set, in, bias, c->bias_type, 1, n);
    if (has_residual(c)) {
        operand *residual = ADD_OPERAND(set, in, residual, c->out, m, n);
        residual->is_data = residual->overwritten = c->gemm.in_place;
    }
    if (c->gemm.epilogue == QC_EPILOGUE_SWIGLU) {
        ADD_OPERAND(set, out, q, "e4m3", m, n)->is_data = true;
        ADD_OPERAND(set, out, scale, "f32", m, n / QC_SWIGLU_BLOCK);
    } else {
        ADD_OPERAND(set, out, d, c->out, m, n)->is_data = true;
    }
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    int64_t m = c->shape.dims[0];
    int64_t n = c->shape.dims[1];
    int64_t k = c->shape.dims[2];
    int64_t b_rows = c->gemm.epilogue == QC_EPILOGUE_SWIGLU ? 2 * n : n;
    ADD_OPERAND(set, in, a, c->a, m, k)->is_data = true;
    ADD_OPERAND(set, in, b, c->b, b_rows, k)->is_data = true;
    if (!add_factor_scales(set, c, m, b_rows, k, error))
        return false;
    if (c->gemm.scaling == QC_SCALING_NVFP4) {
        operand *alpha = ADD_OPERAND(set, in, alpha, "f32", 1, 1);
        alpha->optional = true;
        alpha->fallback = 1;
    }
    add_outputs(set, c, m, n);
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    return generate_product_inputs(c, &call, 0, error);
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    int64_t rows[2];
    int64_t k[2];
    if (!adopt_product_types(c, file, error) || !adopt_factor_shape(c, file, 0, &rows[0], &k[0], error) ||
        !adopt_factor_shape(c, file, 1, &rows[1], &k[1], error))
        return false;
    if (case_has(c, "shape"))
        return true;
    if (k[0] != k[1])
        return FAIL(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", k[0], k[1]);
    char *shape = format_string("%" PRId64 "x%" PRId64 "x%" PRId64, rows[0],
                                c->gemm.epilogue == QC_EPILOGUE_SWIGLU ? rows[1] / 2 : rows[1], k[0]);
    bool set = case_set(c, "shape", shape, error);
    free(shape);
    return set;
}

const op gemm_op = {
    .name = "gemm",
    .summary = "multiplies A [M,K] by the transpose of B [N,K], with scales and an epilogue",
    .keys = GEMM_KEYS STRIDE_KEYS "in_place activation ",
    .first_input = "in.a",
    .default_out = "bf16",
    .default_shapes = "@gemm_few",
    .is_product = true,
    .finish = finish_product,
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
