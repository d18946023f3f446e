#include "inputs/pattern.h"
#include "ops/op.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    (void)error;
    ADD_OPERAND(set, in, x, c->input, case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, out, q, c->recipe.element, case_rows(c), case_cols(c))->is_data = true;
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    fill_values(c, &set->items[0].tensor);
    return true;
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    return adopt_shape_and_input(c, file, "in.x", error);
}

const op cast_op = {
    .name = "cast",
    .summary = "converts each value to a narrow format, with no scale",
    .keys = CAST_KEYS "input " DATA_KEYS STRIDE_KEYS "chunk tensor ",
    .first_input = "in.x",
    .element_uses = QC_USE_CAST,
    .input_uses = QC_USE_INPUT,
    .default_input = "f32",
    .default_shapes = "@few",
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
