#include "inputs/pattern.h"
#include "quantizer/coverage.h"
#include "quantizer/quantizer.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    (void)error;
    ADD_OPERAND(set, in, x, ROLE_VALUES, c->input, case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, out, q, ROLE_CODES, c->recipe.element, case_rows(c), case_cols(c))->is_data = true;
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    fill_values(c, &main_input(c, set)->tensor);
    return true;
}

static const explainer own_explainer = {guess_recipe_keys, .write_formula = write_cast_formula};

const op cast_op = {
    .name = "cast",
    .summary = "converts each value to a narrow format, with no scale",
    .keys = KEY_GROUPS({&recipe_keys, "element rounding overflow range"}, {&data_keys, .except = "out"}),
    .first_input = "in.x",
    .element_uses = QC_USE_CAST,
    .input_uses = QC_USE_INPUT,
    .default_input = "f32",
    .default_shapes = "@few",
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_from_first_input,
    .rows_are_independent = values_stand_alone,
    .mark_exempt = mark_undefined_codes,
    .cover = cover_codes,
    .explainer = &own_explainer,
    .prober = &cast_prober,
};
