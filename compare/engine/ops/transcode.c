#include "inputs/pattern.h"
#include "quantizer/quantizer.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    ADD_OPERAND(set, in, q, ROLE_CODES, c->input, case_rows(c), case_cols(c))->is_data = true;
    ADD_OPERAND(set, in, scale, ROLE_SCALES, "f32", case_rows(c), ceil_div(case_cols(c), QC_TRANSCODE_BLOCK));
    return add_quantizer_operands(set, c, error);
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    qc_recipe blockwise = *qc_recipe_find("block");
    blockwise.element = c->input;
    blockwise.nan = QC_NAN_SKIP;
    blockwise.seed = c->recipe.seed;
    operands source = {0};
    bool made = quantize_pattern(c, &blockwise, &source, error);
    if (made) {
        copy_operand(&source, "out.q", set, "in.q");
        copy_operand(&source, "out.scale", set, "in.scale");
        generate_global_scale(c, set);
    }
    if (made && same(c->pattern, "bits")) {
        fill_codes(c, input_with(set, ROLE_CODES), true);
        fill_codes(c, input_with(set, ROLE_SCALES), true);
    }
    free_operands(&source, false);
    free_operands(&source, true);
    return made;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *codes = required_tensor(given, "in.q", error);
    if (!codes)
        return false;
    infer_shape(c, codes);
    /* Plain bytes hold the default, e4m3fnuz. */
    return (same(codes->dtype, "U8") || infer_type(c, "input", codes, error)) && infer_global(c, given, error);
}

static const explainer own_explainer = {.guess_keys = guess_recipe_keys};

const op transcode_op = {
    .name = "transcode",
    .summary = "requantizes 8-bit codes that have an f32 scale for each 1x128 block",
    .keys = KEY_GROUPS({&recipe_keys, .except = "formula"}, {&layout_keys},
                       {&data_keys, "input " SHAPE_KEYS STRIDE_KEYS}),
    .first_input = "in.q",
    .element_uses = QC_USE_ELEMENT,
    .input_uses = QC_USE_ELEMENT,
    .default_input = "e4m3fnuz",
    .default_shapes = "@edges",
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .count_input_reads = count_amax_reads,
    .rows_are_independent = blocks_lie_in_rows,
    .mark_exempt = mark_undefined_codes,
    .explainer = &own_explainer,
    .identify = identify_recipe,
};
