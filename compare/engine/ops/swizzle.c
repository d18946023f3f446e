/* swizzle and unswizzle. The case's shape is that of the logical scales; dimensions before the last two are
 * batches. */
#include "inputs/pattern.h"
#include "ops/op.h"

static bool finish(test_case *c, qc_error *error) {
    if (!case_has(c, "pattern"))
        c->pattern = "bits";
    if (!same(c->pattern, "bits") && !same(c->pattern, "file"))
        return FAIL(error, "%s only moves bytes, so its pattern is always bits", c->op->name);
    return c->recipe.layout || FAIL(error, "%s needs a layout; `quantcheck list layouts` shows them", c->op->name);
}

static bool describe(const test_case *c, operands *set, qc_error *error) {
    if (qc_check_layout(&c->recipe, error) != QC_OK)
        return false;
    for (int i = 0; i + 2 < c->shape.rank; i++)
        set->batches *= c->shape.dims[i];
    set->batches = max_i64(set->batches, 1);
    int64_t down = case_rows(c) / set->batches;
    qc_placement placement = c->recipe.direction == QC_COLUMNWISE
                                 ? qc_place(&c->recipe, QC_COLUMNWISE, case_cols(c), down)
                                 : qc_place(&c->recipe, QC_ROWWISE, down, case_cols(c));
    int64_t padded = placement.padded_rows * placement.padded_cols;
    operand *tiled;
    if (c->op == &swizzle_op) {
        ADD_OPERAND(set, in, scale, c->input, case_rows(c), case_cols(c))->is_data = true;
        tiled = ADD_OPERAND(set, out, scale, c->input, set->batches, padded);
    } else {
        tiled = ADD_OPERAND(set, in, scale, c->input, set->batches, padded);
        ADD_OPERAND(set, out, scale, c->input, case_rows(c), case_cols(c))->is_data = true;
    }
    tiled->is_laid_out = true;
    tiled->placement = placement;
    return true;
}

static bool generate(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    if (same(c->pattern, "bits"))
        fill_codes(c, &set->items[0], true);
    return true;
}

static bool adopt(test_case *c, const tensor_file *file, qc_error *error) {
    if (c->op == &swizzle_op)
        return adopt_shape_and_input(c, file, "in.scale", error);
    return adopt_shape_and_input(c, file, case_has(c, "shape") ? "in.scale" : "out.scale", error);
}

#define SWIZZLE_FIELDS                                                                                             \
    .keys = LAYOUT_KEYS "input " DATA_KEYS, .first_input = "in.scale", .input_uses = QC_USE_SCALE,                 \
    .default_input = "u8", .default_shapes = "@scale_edges", .moves_bits = true, .finish = finish,                 \
    .describe = describe, .generate = generate, .adopt = adopt

const op swizzle_op = {.name = "swizzle", .summary = "puts logical scales into a layout", SWIZZLE_FIELDS};
const op unswizzle_op = {.name = "unswizzle", .summary = "takes scales out of a layout", SWIZZLE_FIELDS};
