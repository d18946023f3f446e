#include "ops/product.h"

#define FP8_PROMOTION 128

bool has_bias(const test_case *c) {
    qc_epilogue epilogue = c->gemm.epilogue;
    return epilogue == QC_EPILOGUE_BIAS || epilogue == QC_EPILOGUE_BIAS_RESIDUAL ||
           epilogue == QC_EPILOGUE_BIAS_GELU;
}

bool has_residual(const test_case *c) {
    return c->gemm.epilogue == QC_EPILOGUE_RESIDUAL || c->gemm.epilogue == QC_EPILOGUE_BIAS_RESIDUAL;
}

bool has_activation(const test_case *c) {
    return c->gemm.epilogue == QC_EPILOGUE_BIAS_GELU || c->gemm.epilogue == QC_EPILOGUE_SWIGLU;
}

double count_products(const test_case *c) {
    double products = 0;
    for (int64_t i = 0; i < c->groups; i++)
        products += (double)c->group_sizes[i][0] * c->group_sizes[i][1] * c->group_sizes[i][2];
    return c->groups
               ? products
               : (double)case_rows(c) * (double)case_cols(c) * (c->gemm.epilogue == QC_EPILOGUE_SWIGLU ? 2 : 1);
}

static void default_formats(test_case *c) {
    qc_scaling scaling = c->gemm.scaling;
    bool a_given = case_has(c, "a");
    if (!a_given)
        c->a = scaling == QC_SCALING_NVFP4 ? "e2m1" : scaling == QC_SCALING_MX_WEIGHTS ? "bf16" : "e4m3";
    if (!case_has(c, "b"))
        c->b = scaling == QC_SCALING_MX_WEIGHTS ? "e2m1" : c->a;
    if (!case_has(c, "bias_type"))
        c->bias_type = same(c->out, "f16") ? "f16" : "bf16";
}

static void default_order(test_case *c) {
    qc_arithmetic *order = &c->arithmetic;
    qc_scaling scaling = c->gemm.scaling;
    const qc_model *model = qc_model_find(order->model);
    bool is_ideal = model && (model->kind == QC_MODEL_EXACT || model->kind == QC_MODEL_FMA);
    bool is_narrow = qc_format_bits(qc_format_find(c->a)) <= 8 && qc_format_bits(qc_format_find(c->b)) <= 8;
    if (!case_has(c, "scale_at"))
        order->scale_at = scaling <= QC_SCALING_BLOCK128 || !model || is_ideal || (model->fp4.length && is_narrow)
                              ? QC_SCALE_PRODUCTS
                              : QC_SCALE_INPUTS;
    if (case_has(c, "promote") || c->op == &dot_op)
        return;
    if (scaling == QC_SCALING_BLOCK128 || order->scale_at == QC_SCALE_CHAINS)
        order->promote = qc_gemm_side_recipe(&c->recipe, scaling, 1).block_cols;
    else
        order->promote = scaling < QC_SCALING_BLOCK128 && is_narrow && !is_ideal ? FP8_PROMOTION : 0;
}

bool finish_product(test_case *c, qc_error *error) {
    int rank = c->op == &dot_op ? 2 : 3;
    if (c->shape.rank != rank)
        return FAIL(error, "the shape of %s is %s", c->op->name, rank == 2 ? "COUNTxK" : "MxNxK");
    const qc_arithmetic *order = &c->arithmetic;
    if (!order->model && (order->block_length || order->fraction_bits || order->result_bits))
        return FAIL(error, "L, F and P change a model, so name the one to start from, such as model=hopper");
    default_formats(c);
    default_order(c);
    return true;
}

bool add_factor_scales(operands *set, const test_case *c, int64_t a_rows, int64_t b_rows, int64_t k,
                       qc_error *error) {
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    for (int side = 0; side < 2; side++) {
        int64_t rows = side ? b_rows : a_rows;
        qc_tensor shape = qc_gemm_scale_tensor(&c->recipe, c->gemm.scaling, side, rows, k);
        if (!shape.type)
            continue;
        operand *scales = side ? ADD_OPERAND(set, in, scale_b, shape.type, shape.rows, shape.cols)
                               : ADD_OPERAND(set, in, scale_a, shape.type, shape.rows, shape.cols);
        qc_recipe quantizer = qc_gemm_side_recipe(&c->recipe, c->gemm.scaling, side);
        scales->is_laid_out = quantizer.layout != NULL;
        scales->placement = qc_scale_placement(&quantizer, QC_ROWWISE, rows, k);
        /* A kernel with one alpha has only scale_a. */
        scales->optional = side == 1 && c->gemm.scaling == QC_SCALING_TENSOR;
        scales->fallback = 1;
    }
    return true;
}

static bool adopt_factor_type(test_case *c, const char *key, const stored_tensor *tensor, qc_error *error) {
    /* Under these scalings, plain bytes can only be pairs of FP4. */
    bool implied = c->gemm.scaling == QC_SCALING_NVFP4 || c->gemm.scaling == QC_SCALING_MX_WEIGHTS;
    if (implied && same(tensor->dtype, "U8") && !case_has(c, key))
        return case_set(c, key, "e2m1", error);
    return adopt_type(c, key, tensor, error);
}

bool adopt_product_types(test_case *c, const tensor_file *file, qc_error *error) {
    const stored_tensor *a = required_tensor(file, "in.a", error);
    const stored_tensor *b = a ? required_tensor(file, "in.b", error) : NULL;
    const stored_tensor *d = op_has_key(c->op, "out") ? tensor_file_find(file, "out.d") : NULL;
    const stored_tensor *bias = has_bias(c) ? tensor_file_find(file, "in.bias") : NULL;
    return b && adopt_factor_type(c, "a", a, error) && adopt_factor_type(c, "b", b, error) &&
           (!d || adopt_type(c, "out", d, error)) && (!bias || adopt_type(c, "bias_type", bias, error));
}

bool adopt_factor_shape(const test_case *c, const tensor_file *file, int side, int64_t *rows, int64_t *k,
                        qc_error *error) {
    const stored_tensor *tensor = required_tensor(file, side ? "in.b" : "in.a", error);
    if (!tensor)
        return false;
    qc_shape shape = stored_shape(tensor);
    bool packed = qc_format_storage_bits(qc_format_find(side ? c->b : c->a)) == 4 && tensor->bits == 8;
    *k = shape.dims[shape.rank - 1] * (packed ? 2 : 1);
    *rows = 1;
    for (int i = 0; i + 1 < shape.rank; i++)
        *rows *= shape.dims[i];
    return true;
}
