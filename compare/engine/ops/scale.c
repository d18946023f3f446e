#include "inputs/pattern.h"
#include "ops/quantized.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    (void)error;
    ADD_OPERAND(set, in, amax, c->input, case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, out, scale, qc_scale_format(&c->recipe)->name, case_rows(c), case_cols(c))->is_data = true;
    add_global_scale(set, c, false);
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    /* Each value stands for a block. */
    test_case single = *c;
    single.recipe.block_rows = single.recipe.block_cols = 1;
    fill_values(&single, &set->items[0].tensor);
    generate_global_scale(c, set);
    return true;
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    return adopt_shape_and_input(c, file, "in.amax", error) && adopt_global(c, file, error);
}

const op scale_op = {
    .name = "scale",
    .summary = "gives each amax the scale that a block with that amax gets",
    .keys = SCALE_KEYS "input " DATA_KEYS "chunk tensor ",
    .first_input = "in.amax",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_INPUT,
    .default_input = "f32",
    .default_shapes = "@few",
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
