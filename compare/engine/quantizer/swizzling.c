#include "quantizer/swizzling.h"

#include "inputs/pattern.h"

bool finish_swizzling(test_case *c, qc_error *error) {
    if (!case_has(c, "pattern"))
        c->pattern = "bits";
    if (!same(c->pattern, "bits") && !same(c->pattern, "file"))
        return FAIL(error, "%s only moves bytes, so its pattern is always bits", c->op->name);
    return c->recipe.layout || FAIL(error, "%s needs a layout; `quantcheck list layouts` shows them", c->op->name);
}

bool describe_swizzling(const test_case *c, bool to_layout, operands *set, qc_error *error) {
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
    if (to_layout) {
        ADD_OPERAND(set, in, scale, ROLE_SCALES, c->input, case_rows(c), case_cols(c))->is_data = true;
        tiled = ADD_OPERAND(set, out, scale, ROLE_SCALES, c->input, set->batches, padded);
    } else {
        tiled = ADD_OPERAND(set, in, scale, ROLE_SCALES, c->input, set->batches, padded);
        ADD_OPERAND(set, out, scale, ROLE_SCALES, c->input, case_rows(c), case_cols(c))->is_data = true;
    }
    tiled->is_laid_out = true;
    tiled->placement = placement;
    return true;
}

bool generate_for_swizzling(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    if (same(c->pattern, "bits"))
        fill_codes(c, main_input(c, set), true);
    return true;
}
