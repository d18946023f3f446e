#include "inputs/pattern.h"
#include "quantizer/quantizer.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    (void)error;
    ADD_OPERAND(set, in, amax, ROLE_AMAXES, c->input, case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, out, scale, ROLE_SCALES, qc_scale_format(&c->recipe)->name, case_rows(c), case_cols(c))
        ->is_data = true;
    add_global_scale(set, c, false);
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    /* Each value stands for a block. */
    test_case single = *c;
    single.recipe.block_rows = single.recipe.block_cols = 1;
    fill_values(&single, &main_input(c, set)->tensor);
    generate_global_scale(c, set);
    return true;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    return infer_from_first_input(c, given, error) && infer_global(c, given, error);
}

static const explainer own_explainer = {guess_recipe_keys, .write_formula = write_scale_formula};

const op scale_op = {
    .name = "scale",
    .summary = "gives each amax the scale that a block with that amax gets",
    .keys = KEY_GROUPS({&recipe_keys,
                        "recipe element method rule pow2 global scale_rounding nan scale_order limit amax_floor "
                        "scale_floor zero_scale cap carry scale_type"},
                       {&data_keys, "input " SHAPE_KEYS OWN_INPUT_KEYS}),
    .first_input = "in.amax",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_INPUT,
    .default_input = "f32",
    .default_shapes = "@few",
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .count_input_reads = count_amax_reads,
    .rows_are_independent = values_stand_alone,
    .explainer = &own_explainer,
    .identify = identify_recipe,
    .prober = &rule_prober,
};
