#include "inputs/pattern.h"
#include "quantizer/formula.h"
#include "quantizer/quantizer.h"
#include "quantizer/weights.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (qc_decodes_by_parts(&c->recipe))
        return describe_parts(c, set, error);
    if (qc_check_recipe(&c->recipe, error) != QC_OK)
        return false;
    ADD_OPERAND(set, in, q, ROLE_CODES, c->recipe.element, case_rows(c), case_cols(c))->is_data = true;
    ADD_SCALES(set, in, scale, c, c->recipe.direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE);
    add_global_scale(set, c, true);
    ADD_OPERAND(set, out, x, ROLE_VALUES, c->out, case_rows(c), case_cols(c))->is_data = true;
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    if (qc_decodes_by_parts(&c->recipe))
        return generate_parts(c, set, error);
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
    if (qc_decodes_by_parts(&c->recipe))
        return infer_keys_from_parts(c, given, error);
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

/* Of a recipe that writes both directions for the sake of its transform, the transformed one is meant. */
static bool choose_direction(test_case *c, qc_error *error) {
    (void)error;
    if (c->recipe.hadamard && !case_has(c, "direction"))
        c->recipe.direction = QC_COLUMNWISE;
    return true;
}

static bool rows_are_independent(const test_case *c) {
    return has_formula(c) ? formula_rows_are_independent(c) : !c->recipe.packing && blocks_lie_in_rows(c);
}

static const explainer own_explainer = {.guess_faults = guess_decoding, .write_formula = write_decoding_formula};

const op dequantize_op = {
    .name = "dequantize",
    .summary = "turns codes and scales back into values",
    .keys = KEY_GROUPS({&recipe_keys, .except = "hadamard"}, {&layout_keys},
                       {&data_keys, "out " SHAPE_KEYS STRIDE_KEYS}),
    .first_input = "in.q",
    .element_uses = QC_USE_ELEMENT,
    .default_out = "f32",
    .default_shapes = "@edges",
    .finish = choose_direction,
    .describe = describe,
    .generate = generate,
    .infer_keys = infer_keys,
    .rows_are_independent = rows_are_independent,
    .explainer = &own_explainer,
    .identify = identify_recipe,
};
