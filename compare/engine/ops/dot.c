#include "product/coverage.h"
#include "product/product.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    ADD_OPERAND(set, in, a, ROLE_FACTOR, product_of(c)->a, case_rows(c), case_cols(c));
    ADD_OPERAND(set, in, b, ROLE_FACTOR, product_of(c)->b, case_rows(c), case_cols(c));
    ADD_OPERAND(set, in, c, ROLE_RESIDUAL, "f32", 1, case_rows(c))->optional = true;
    if (!add_factor_scales(set, c, case_rows(c), case_rows(c), case_cols(c), error))
        return false;
    ADD_OPERAND(set, out, d, ROLE_VALUES, "f32", 1, case_rows(c));
    return true;
}

static bool finish(test_case *c, qc_error *error) {
    return c->shape.rank == 2 ? finish_accumulator(c, error) : FAIL(error, "the shape of dot is COUNTxK");
}

static const char *family(const test_case *c) {
    return product_of(c)->arithmetic.model ? product_of(c)->arithmetic.model : scaling_family(c);
}

static double count_products(const test_case *c) {
    return (double)case_rows(c) * (double)case_cols(c);
}

static qc_status declare(const backend *b, const qc_call *call, test_case *c, qc_result *result, qc_error *error) {
    qc_status status = take_declaration(b, call, c, result, error);
    if (status != QC_OK || !b || product_of(c)->arithmetic.model)
        return status;
    set_error(error, "a dot tests an accumulator, and neither the case nor the backend names a model");
    return QC_UNSUPPORTED;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    if (!infer_product_types(c, given, error))
        return false;
    if (case_has(c, "shape"))
        return true;
    c->shape.rank = 2;
    return infer_factor_shape(c, given, 0, &c->shape.dims[0], &c->shape.dims[1], error);
}

static const explainer own_explainer = {.guess_keys = guess_product_keys};

const op dot_op = {
    .name = "dot",
    .summary = "runs an accumulator on row i of a and row i of b, from c[i]",
    .keys = KEY_GROUPS({&product_keys, "a b scaling model scale_at " BLOCK_KEYS},
                       {&layout_keys, .except = "direction"}, {&data_keys, SHAPE_KEYS}),
    PRODUCT_FIELDS,
    .default_shapes = "1024x32/64",
    .finish = finish,
    .family = family,
    .describe = describe,
    .generate = generate_product,
    .infer_keys = infer_keys,
    .bind = bind_product,
    .count_products = count_products,
    .declare = declare,
    .needs_declaring = true,
    .judge = judge_dot,
    .cover = cover_product,
    .explainer = &own_explainer,
    .prober = &dot_prober,
};
