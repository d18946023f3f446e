/* The ops with a recipe as formulas, for `explain` to edit. */
#include <quantcheck/formula.h>
#include <stdio.h>

#include "quantizer/quantizer.h"

#define ROOM (QC_FORMULA_MAX_TEXT + 1)

static bool write_recipe(const qc_recipe *recipe, char *written) {
    return !recipe->packing && qc_recipe_formula(recipe, written, &(qc_error){0}) == QC_OK;
}

bool write_quantizer_formula(const test_case *c, bool second_direction, char *written) {
    qc_recipe recipe = case_recipe(c);
    if (recipe.direction == QC_BOTH_DIRECTIONS)
        recipe.direction = second_direction ? QC_COLUMNWISE : QC_ROWWISE;
    else if (second_direction)
        return false;
    /* The operands say where each scale lies. */
    recipe.layout = NULL;
    recipe.pad_rows = 0;
    return write_recipe(&recipe, written);
}

/* Each amax is a block of its own. */
bool write_scale_formula(const test_case *c, bool second_direction, char *written) {
    qc_recipe recipe = c->recipe;
    recipe.block_rows = recipe.block_cols = 1;
    return !second_direction && write_recipe(&recipe, written);
}

bool write_cast_formula(const test_case *c, bool second_direction, char *written) {
    qc_format element = qc_element_format(&c->recipe);
    bool is_integer = qc_encoding_traits_of(element.encoding)->is_integer;
    if (c->recipe.rounding == QC_ROUND_EVEN_CODE) /* the notation has no such mode */
        return false;
    bool is_c_cast = c->recipe.rounding == QC_ROUND_C_CAST;
    char *rounding = is_c_cast ? must_copy(is_integer ? "toward-zero" : "nearest-even") : case_value(c, "rounding");
    char *value = is_integer && !is_c_cast && !c->recipe.full_range
                      ? format_string("max_nan(in.x, -%d)", (int)qc_format_largest(&element))
                      : must_copy("in.x");
    snprintf(written, ROOM, "block=tensor\nout.q = %s(%s, %s%s)\n", element.name, value, rounding,
             c->recipe.overflow == QC_OVERFLOW_NONFINITE ? ", nonfinite" : "");
    free(value);
    free(rounding);
    return !second_direction;
}

/* The codes stand as in.x, and the values as out.q. */
bool write_decoding_formula(const test_case *c, bool second_direction, char *written) {
    operands set;
    if (second_direction || c->recipe.method == QC_METHOD_FORMULA || c->recipe.packing ||
        !describe_operands(c, &set, &(qc_error){0}))
        return false;
    block_grid grid = grid_of(c, &set, false);
    qc_format element = qc_element_format(&c->recipe);
    float unit = qc_encoding_traits_of(element.encoding)->is_integer ? qc_decode(&element, 1) : 1;
    char *codes = unit == 1 ? must_copy("in.x") : format_string("in.x / %d", (int)(1 / unit));
    const char *scaled = find_operand(&set, "in.global_divisor") ? "(in.scale / in.global_divisor)"
                         : find_operand(&set, "in.global_scale") ? "in.scale * in.global_scale"
                                                                 : "in.scale";
    snprintf(written, ROOM, "block=%" PRId64 "x%" PRId64 "\nin.scale: block f32\nout.q = %s(%s * %s, saturate)\n",
             grid.height, grid.width, c->out, codes, scaled);
    free(codes);
    return grid.scales != NULL;
}
