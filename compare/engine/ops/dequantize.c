#include "inputs/pattern.h"
#include "ops/quantized.h"

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (qc_check_recipe(&c->recipe, error) != QC_OK)
        return false;
    ADD_OPERAND(set, in, q, c->recipe.element, case_rows(c), case_cols(c))->is_data = true;
    ADD_SCALES(set, in, scale, c, c->recipe.direction == QC_COLUMNWISE ? QC_COLUMNWISE : QC_ROWWISE);
    add_global_scale(set, c, true);
    ADD_OPERAND(set, out, x, c->out, case_rows(c), case_cols(c))->is_data = true;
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
        fill_codes(c, &set->items[0], true);
        fill_codes(c, &set->items[1], true);
        generate_global_scale(c, set);
    }
    free_operands(&source, false);
    free_operands(&source, true);
    return made;
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    const stored_tensor *codes = required_tensor(file, "in.q", error);
    const stored_tensor *values = tensor_file_find(file, "out.x");
    if (!codes || (values && !adopt_type(c, "out", values, error)))
        return false;
    adopt_shape(c, values ? values : codes);
    bool packed_in_bytes = qc_format_storage_bits(qc_format_find(c->recipe.element)) < codes->bits;
    if (!values && packed_in_bytes && !case_has(c, "shape"))
        c->shape.dims[c->shape.rank - 1] *= 2;
    return adopt_global(c, file, error);
}

const op dequantize_op = {
    .name = "dequantize",
    .summary = "turns codes and scales back into values",
    .keys = RECIPE_KEYS "out " DATA_KEYS STRIDE_KEYS,
    .first_input = "in.q",
    .element_uses = QC_USE_ELEMENT,
    .default_out = "f32",
    .default_shapes = "@edges",
    .describe = describe,
    .generate = generate,
    .adopt = adopt,
};
