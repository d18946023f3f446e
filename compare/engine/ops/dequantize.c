#include "inputs/pattern.h"
#include "quantizer/quantizer.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (qc_check_recipe(&c->recipe, error) != QC_OK)
        return false;
    ADD_OPERAND(set, in, q, ROLE_CODES, c->recipe.element, case_rows(c), case_cols(c))->is_data = true;
    ADD_SCALES(set, in, scale, c, c->recipe.direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE);
    add_global_scale(set, c, true);
    ADD_OPERAND(set, out, x, ROLE_VALUES, c->out, case_rows(c), case_cols(c))->is_data = true;
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    operands source = {0};
    bool made = quantize_pattern(c, &c->recipe, &source, error);
    if (made) {
        generate_global_scale(c, set);
        copy_operand(&source, "out.q", set, "in.q");
        copy_operand(&source, c->recipe.method == QC_METHOD_GIVEN ? "in.scale" : "out.scale", set, "in.scale");
        copy_operand(&source, "out.global_scale", set, "in.global_scale");
    }
    /* Any code under any scale, which no quantizer would give. */
    if (made && same(c->pattern, "bits")) {
        fill_codes(c, input_with(set, ROLE_CODES), true);
        fill_codes(c, input_with(set, ROLE_SCALES), true);
        generate_global_scale(c, set);
    }
    free_operands(&source, false);
    free_operands(&source, true);
    return made;
}

static bool infer_keys(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *codes = required_tensor(given, "in.q", error);
    const stored_tensor *values = find_tensor(given, "out.x");
    if (!codes || (values && !infer_type(c, "out", values, error)))
        return false;
    infer_shape(c, values ? values : codes);
    bool packed_in_bytes = qc_format_storage_bits(qc_format_find(c->recipe.element)) < codes->bits;
    if (!values && packed_in_bytes && !case_has(c, "shape"))
        c->shape.dims[c->shape.rank - 1] *= 2;
    return infer_global(c, given, error);
}

static const explainer own_explainer = {.guess_faults = guess_decoding};

const op dequantize_op = {
    .name = "dequantize",
    .summary = "turns codes and scales back into values",
    .keys = KEY_GROUPS({&recipe_keys, .except = "formula"}, {&layout_keys},
                       {&data_keys, "out " SHAPE_KEYS STRIDE_KEYS}),
    .first_input = "in.q",
    .element_uses = QC_USE_ELEMENT,
    .default_out = "f32",
    .default_shapes = "@edges",
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .rows_are_independent = blocks_lie_in_rows,
    .explainer = &own_explainer,
    .identify = identify_recipe,
};
