#include "ops/product.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    ADD_OPERAND(set, in, a, c->a, case_rows(c), case_cols(c));
    ADD_OPERAND(set, in, b, c->b, case_rows(c), case_cols(c));
    ADD_OPERAND(set, in, c, "f32", 1, case_rows(c))->optional = true;
    if (!add_factor_scales(set, c, case_rows(c), case_rows(c), case_cols(c), error))
        return false;
    ADD_OPERAND(set, out, d, "f32", 1, case_rows(c));
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    qc_call call = bind_call(c, set);
    return generate_product_inputs(c, &call, 0, error);
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    if (!c->arithmetic.model)
        return FAIL(error, "a dot tests an accumulator, so its case needs a model");
    if (!adopt_product_types(c, file, error))
        return false;
    if (case_has(c, "shape"))
        return true;
    c->shape.rank = 2;
    return adopt_factor_shape(c, file, 0, &c->shape.dims[0], &c->shape.dims[1], error);
}

const op dot_op = {
    .name = "dot",
    .summary = "runs an accumulator on row i of a and row i of b, from c[i]",
    .keys = FACTOR_KEYS MODEL_KEYS DATA_KEYS,
    .first_input = "in.a",
    .default_shapes = "1024x32/64",
    .is_product = true,
    .finish = finish_product,
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
