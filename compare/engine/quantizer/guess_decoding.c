/* Guesses about dequantizing. */
#include <math.h>

#include "quantizer/quantizer.h"

/* Shifting the byte into an f32's exponent makes 0 of byte 0, and Inf of byte 255. The variant is a bit for each.
 */
static bool decode_by_shift(replay *r, const guess *g) {
    block_grid grid = grid_of(&r->c, &r->set, false);
    const operand *x = main_output(&r->set);
    qc_format element = qc_element_format(&r->c.recipe);
    for (int64_t i = 0; grid.scales && i < element_count(x); i++) {
        uint32_t byte = code_of(grid.scales, scale_at(&grid, i));
        if ((byte == 0 && g->variant & 1) || (byte == 255 && g->variant & 2))
            put_code_at(x, i,
                        nearest_code(x->format, qc_decode(&element, code_of(input_with(&r->set, ROLE_CODES), i)) *
                                                    float_of(byte << 23)));
    }
    return grid.scales != NULL;
}

static const struct {
    const char *class_name, *words;
    qc_rounding rounding;
    bool saturates;
} endings[] = {
    {"rounding", "the output was cut toward zero, not rounded to nearest", QC_ROUND_TOWARD_ZERO, true},
    {"rounding", "the output's ties went away from zero", QC_ROUND_NEAREST_AWAY, true},
    {"overflow", "outputs beyond the range become Inf, and should saturate", QC_ROUND_NEAREST_EVEN, false},
};

static bool round_otherwise(replay *r, const guess *g) {
    const operand *x = main_output(&r->set);
    operand wide = compute_unrounded(r, r->c);
    if (!wide.tensor.data)
        return false;
    for (int64_t i = 0; i < element_count(x); i++) {
        float value = value_of(&wide, i);
        bool saturates = endings[g->variant].saturates && !isinf(value);
        put_code_at(x, i,
                    qc_encode(x->format, value, endings[g->variant].rounding,
                              saturates ? QC_OVERFLOW_SATURATE : QC_OVERFLOW_NONFINITE, 0));
    }
    free(wide.tensor.data);
    return true;
}

void guess_decoding(const inquiry *q, guesses *list) {
    static const char *const ends[] = {"", "byte 0 as zero", "byte 255 as Inf", "byte 0 as zero, and 255 as Inf"};
    for (int variant = 3; variant && q->c->recipe.method == QC_METHOD_RULE; variant--) {
        guess *g = add_guess(list, "subnormal", "E8M0 is decoded by a shift, which reads %s", ends[variant]);
        g->after = decode_by_shift;
        g->variant = variant;
    }
    /* Scales of the output's type would not be the same scales in a case that has f32 outputs. */
    const operand *scales = input_with(q->got, ROLE_SCALES);
    bool can_widen = !same(q->c->out, "f32") && !(scales && scales->format == qc_format_find(q->c->out));
    for (size_t i = 0; i < COUNT_OF(endings) && can_widen; i++) {
        guess *g = add_guess(list, endings[i].class_name, "%s", endings[i].words);
        g->compute = round_otherwise;
        g->variant = (int)i;
    }
}
