#include "product/product.h"

#define FP8_PROMOTION 128

_Static_assert(sizeof(product) <= OP_SETTINGS_BYTES, "a case has room for its op's settings");

void start_product(test_case *c) {
    *edit_product(c) = (product){{sizeof(qc_gemm)}, {sizeof(qc_arithmetic)}, "e4m3", "e4m3"};
    c->padding = PADDING_ANY;
}

void bind_product(const test_case *c, qc_call *call) {
    call->gemm = &product_of(c)->gemm;
    call->arithmetic = &product_of(c)->arithmetic;
}

const char *scaling_family(const test_case *c) {
    static const char *const as_recipes[][2] = {{"none", "unscaled"}, {"row", "token"}, {"block128", "block"}};
    const char *name = find_key(c->op, "scaling").key->choices[product_of(c)->gemm.scaling];
    for (size_t i = 0; i < COUNT_OF(as_recipes); i++)
        if (same(as_recipes[i][0], name))
            return as_recipes[i][1];
    return name;
}

bool has_bias(const test_case *c) {
    return qc_epilogue_traits_of(product_of(c)->gemm.epilogue)->has_bias;
}

bool has_residual(const test_case *c) {
    return qc_epilogue_traits_of(product_of(c)->gemm.epilogue)->has_residual;
}

bool has_activation(const test_case *c) {
    return product_of(c)->gemm.epilogue == QC_EPILOGUE_BIAS_GELU ||
           product_of(c)->gemm.epilogue == QC_EPILOGUE_SWIGLU;
}

bool order_is_known(const test_case *c) {
    return product_of(c)->arithmetic.model && !product_of(c)->arithmetic.unexplained;
}

bool has_integer_factors(const test_case *c) {
    return qc_encoding_traits_of(qc_format_find(product_of(c)->a)->encoding)->is_integer;
}

bool has_integer_weights(const test_case *c) {
    return qc_scaling_traits_of(product_of(c)->gemm.scaling)->integer_weights;
}

bool writes_fp8(const test_case *c) {
    return c->out && qc_format_bits(qc_format_find(c->out)) == 8;
}

qc_fused_block resolve_block(const test_case *c, const qc_arithmetic *order) {
    operands set;
    qc_fused_block block = {0};
    if (!describe_operands(c, &set, &(qc_error){0}))
        return block;
    set = with_stand_in_data(c, &set);
    qc_call call = bind_call(c, &set);
    call.arithmetic = order;
    return qc_resolve_block(&call, &block, NULL) == QC_OK ? block : (qc_fused_block){0};
}

bool next_gemm(gemm_walk *w) {
    if (!w->whole->in_groups && !w->whole->in_counts && !w->whole->in_row_groups) {
        w->call = w->call ? NULL : w->whole;
        w->flat_start = -1;
        return w->call != NULL;
    }
    w->flat_start = w->whole->in_groups ? w->flat_start + w->group.d.rows * w->group.d.cols : -1;
    w->call = &w->group.call;
    return qc_next_group(w->whole, &w->group);
}

static void default_formats(test_case *c) {
    product *p = edit_product(c);
    const qc_scaling_traits *scaling = qc_scaling_traits_of(p->gemm.scaling);
    if (!case_has(c, "a"))
        p->a = scaling->usual_a ? scaling->usual_a : same(c->out, "i32") ? "int8" : "e4m3";
    if (!case_has(c, "b"))
        p->b = scaling->scales_b && !scaling->scales_a ? scaling->usual_b : p->a;
    if (!case_has(c, "weight_scales"))
        p->weight_scales = qc_format_bits(qc_format_find(p->a)) == 16 ? p->a : "f32";
    if (!case_has(c, "bias_type"))
        p->bias_type = same(c->out, "f16") ? "f16" : "bf16";
}

static bool is_ideal(const qc_model *model) {
    return model && (model->kind == QC_MODEL_EXACT || model->kind == QC_MODEL_FMA);
}

static bool is_narrow(const product *p) {
    return qc_format_bits(qc_format_find(p->a)) <= 8 && qc_format_bits(qc_format_find(p->b)) <= 8;
}

bool finish_accumulator(test_case *c, qc_error *error) {
    product *p = edit_product(c);
    qc_arithmetic *order = &p->arithmetic;
    const qc_model *model = qc_model_find(order->model);
    if (!model && (order->block_length || order->fraction_bits || order->result_bits))
        return FAIL(error, "L, F and P change a model, so name the one to start from, such as model=hopper");
    default_formats(c);
    bool must_widen = qc_scaling_traits_of(p->gemm.scaling)->is_microscaled && model && !is_ideal(model) &&
                      !(model->fp4.length && is_narrow(p));
    must_widen |= has_integer_weights(c) && !model;
    if (!case_has(c, "scale_at"))
        order->scale_at = must_widen ? QC_SCALE_INPUTS : QC_SCALE_PRODUCTS;
    return true;
}

bool finish_gemm(test_case *c, qc_error *error) {
    if (c->shape.rank != 3)
        return FAIL(error, "the shape of %s is MxNxK", c->op->name);
    if (!finish_accumulator(c, error))
        return false;
    product *p = edit_product(c);
    qc_arithmetic *order = &p->arithmetic;
    const qc_scaling_traits *scaling = qc_scaling_traits_of(p->gemm.scaling);
    /* A sum that is stored as it is leaves a kernel nothing to choose. */
    if (same(c->out, "i32") && !order->model)
        order->model = "exact";
    if (case_has(c, "promote"))
        return true;
    if ((scaling->has_blocks && !scaling->is_microscaled) || order->scale_at == QC_SCALE_CHAINS)
        order->promote = qc_gemm_side_recipe(&c->recipe, p->gemm.scaling, 1).block_cols;
    else
        order->promote = !scaling->has_blocks && is_narrow(p) && !has_integer_factors(c) &&
                                 !is_ideal(qc_model_find(order->model))
                             ? FP8_PROMOTION
                             : 0;
    return true;
}

bool add_factor_scales(operands *set, const test_case *c, int64_t a_rows, int64_t b_rows, int64_t k,
                       qc_error *error) {
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    for (int side = 0; side < 2; side++) {
        int64_t rows = side ? b_rows : a_rows;
        qc_tensor shape = qc_gemm_scale_tensor(&c->recipe, product_of(c)->gemm.scaling, side, rows, k);
        if (!shape.type)
            continue;
        if (has_integer_weights(c))
            shape.type = product_of(c)->weight_scales;
        operand *scales = side ? ADD_OPERAND(set, in, scale_b, ROLE_SCALES, shape.type, shape.rows, shape.cols)
                               : ADD_OPERAND(set, in, scale_a, ROLE_SCALES, shape.type, shape.rows, shape.cols);
        qc_recipe quantizer = qc_gemm_side_recipe(&c->recipe, product_of(c)->gemm.scaling, side);
        scales->is_laid_out = quantizer.layout != NULL;
        scales->placement = qc_scale_placement(&quantizer, QC_ROWWISE, rows, k);
        /* A kernel with one alpha has only scale_a. */
        scales->optional = side == 1 && product_of(c)->gemm.scaling == QC_SCALING_TENSOR;
        scales->fallback = 1;
    }
    return true;
}

static bool infer_factor_type(test_case *c, const char *name, const stored_tensor *tensor, qc_error *error) {
    /* Under these scalings, plain bytes can only be pairs of FP4. */
    bool implied = same(qc_scaling_traits_of(product_of(c)->gemm.scaling)->usual_b, "e2m1");
    if (implied && same(tensor->dtype, "U8") && !case_has(c, name))
        return case_set(c, name, "e2m1", error);
    return infer_type(c, name, tensor, error);
}

bool infer_product_types(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *a = required_tensor(given, "in.a", error);
    const stored_tensor *b = a ? required_tensor(given, "in.b", error) : NULL;
    const stored_tensor *d = op_has_key(c->op, "out") ? find_tensor(given, "out.d") : NULL;
    const stored_tensor *bias = has_bias(c) ? find_tensor(given, "in.bias") : NULL;
    return b && infer_factor_type(c, "a", a, error) && infer_factor_type(c, "b", b, error) &&
           (!d || infer_type(c, "out", d, error)) && (!bias || infer_type(c, "bias_type", bias, error));
}

bool infer_factor_shape(const test_case *c, const tensor_list *given, int side, int64_t *rows, int64_t *k,
                        qc_error *error) {
    const stored_tensor *tensor = required_tensor(given, side ? "in.b" : "in.a", error);
    if (!tensor)
        return false;
    qc_shape shape = stored_shape(tensor);
    bool packed = qc_format_storage_bits(qc_format_find(side ? product_of(c)->b : product_of(c)->a)) == 4 &&
                  tensor->bits == 8;
    *k = shape.dims[shape.rank - 1] * (packed ? 2 : 1);
    *rows = 1;
    for (int i = 0; i + 1 < shape.rank; i++)
        *rows *= shape.dims[i];
    return true;
}
