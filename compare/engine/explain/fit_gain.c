/* Whether got/want is constant over a tensor, a band or a block, to within the output's own rounding. */
#include <math.h>

#include "explain/inquiry.h"

#define LEAST_GAIN_SAMPLES 8

typedef enum extent {
    OVER_TENSOR,
    OVER_ROW,
    OVER_COLUMN,
    OVER_BLOCK,
    OVER_GROUP,
    EXTENT_COUNT
} extent;

/* The gains that suit every element so far. */
typedef struct gain_range {
    double low, high;
    double cross, squares; /* for the likeliest of them, by least squares */
    float first;
    int64_t varied; /* elements whose magnitude is not the first's */
    bool started, has_wrong;
} gain_range;

static int64_t part_of(const inquiry *q, const operand *item, const block_grid *grid, extent over, int64_t i) {
    if (over == OVER_GROUP)
        return q->own->group_of ? q->own->group_of(q->c, i) : 0;
    if (over == OVER_BLOCK && grid->scales && item->is_data)
        return block_at(grid, i);
    int64_t row = i / item->tensor.cols;
    int64_t col = i % item->tensor.cols;
    return over == OVER_BLOCK    ? row * ceil_div(item->tensor.cols, 128) + col / 128
           : over == OVER_ROW    ? row
           : over == OVER_COLUMN ? col
                                 : 0;
}

/* Both sides were rounded to the output's format, and twice to f32 before that. */
static bool narrow_range(gain_range *range, const qc_format *format, float want, float got, double slack) {
    double step = ldexp(1, -format->mantissa_bits - 1) + 0x1p-22;
    double floor = ldexp(1, -format->bias - format->mantissa_bits);
    double a = fabs((double)want);
    double b = (double)got * (want < 0 ? -1 : 1);
    if (!isfinite(want) || a >= qc_format_largest(format))
        return true;
    if (a * (1 - step) <= slack + floor)
        return want != 0 || slack > 0 || got == 0 || format->mantissa_bits == 10;
    if (!range->started)
        *range = (gain_range){0, INFINITY, .first = fabsf(want), .started = true, .has_wrong = range->has_wrong};
    range->cross += a * b;
    range->squares += a * a;
    range->low = fmax(range->low, (b * (1 - step) - floor) / (a * (1 + step) + slack + floor));
    range->high = fmin(range->high, (b * (1 + step) + floor) / (a * (1 - step) - slack - floor));
    range->varied += fabsf(want) != range->first;
    return isfinite(got);
}

static bool fits_gain(const inquiry *q, size_t n, extent over, double *gain) {
    const operand *want = &q->want.items[n];
    /* What the epilogue adds is not scaled. */
    const operand *bias = input_with(&q->want, ROLE_BIAS);
    const operand *residual = input_with(&q->want, ROLE_RESIDUAL);
    bias = bias && bias->tensor.cols == want->tensor.cols ? bias : NULL;
    residual = residual && element_count(residual) == element_count(want) ? residual : NULL;
    block_grid grid = grid_of(q->c, &q->want, false);
    int64_t parts = part_of(q, want, &grid, over, element_count(want) - 1) + 1;
    gain_range *ranges = must_allocate((size_t)parts, sizeof *ranges);
    bool fits = true;
    for (int64_t i = 0; fits && i < element_count(want); i++) {
        gain_range *range = &ranges[part_of(q, want, &grid, over, i)];
        float due = value_of(want, i);
        float found = value_of(&q->got->items[n], i);
        float added = (bias ? value_of(bias, i % want->tensor.cols) : 0) + (residual ? value_of(residual, i) : 0);
        double slack = (q->slack ? q->slack[i] : 0) + ldexp(fabs((double)added), 1 - want->format->mantissa_bits);
        fits = narrow_range(range, want->format, due - added, found - added, slack);
        range->has_wrong |= q->wrong[n][i];
    }
    /* A gain must stand clear of what a last bit or an accumulator could do. */
    double clear = fmax(ldexp(1, -want->format->mantissa_bits), 0x1p-9);
    int64_t spare = 0;
    for (int64_t p = 0; fits && p < parts; p++)
        if (ranges[p].has_wrong) {
            fits = ranges[p].started && ranges[p].low > 0 && ranges[p].low <= ranges[p].high &&
                   (ranges[p].low > 1 + clear || ranges[p].high < 1 - clear);
            spare += ranges[p].varied - 1;
            *gain = fmin(fmax(ranges[p].cross / ranges[p].squares, ranges[p].low), ranges[p].high);
        }
    free(ranges);
    return fits && spare >= LEAST_GAIN_SAMPLES;
}

/* E8M0 has no rounding to allow for: every byte must be off by the same number. */
static bool fits_shift(const inquiry *q, size_t n, double *gain) {
    const operand *want = &q->want.items[n];
    uint8_t *padding = padding_mask(want);
    bool fits = q->wrong_count[n] >= LEAST_GAIN_SAMPLES;
    *gain = 0;
    for (int64_t i = 0; fits && i < element_count(want); i++) {
        double ratio = (double)value_of(&q->got->items[n], i) / value_of(want, i);
        if (padding && padding[i % want->tensor.cols]) {
            fits = !q->wrong[n][i];
            continue;
        }
        *gain = *gain == 0 ? ratio : *gain;
        fits = ratio == *gain;
    }
    free(padding);
    return fits;
}

const char *fit_gain(const inquiry *q, text *words) {
    static const char *const parts[] = {"tensor", "row", "column", "block", "group"};
    size_t n = 0;
    while (n + 1 < q->want.count && q->wrong_count[n] == 0)
        n++;
    const operand *item = &q->want.items[n];
    bool is_value = item->role == ROLE_VALUES;
    /* Stored scales have a gain only where the elements show that the right ones were used. */
    const operand *codes = output_with(q->got, ROLE_CODES);
    bool is_own_scale = item == output_with(&q->want, ROLE_SCALES) && codes && codes->tensor.data &&
                        q->wrong_count[n] == q->mismatches;
    if (q->wrong_count[n] == 0 || (!is_value && !is_own_scale))
        return NULL;
    for (extent over = OVER_TENSOR; over < (is_value ? EXTENT_COUNT : OVER_ROW); over++) {
        double gain = 1;
        if (!(item->format->encoding == QC_ENCODING_EXPONENT ? fits_shift(q, n, &gain)
                                                             : fits_gain(q, n, over, &gain)))
            continue;
        if (over == OVER_TENSOR)
            text_printf(words, "%s has a gain of %.4g throughout", item->name, gain);
        else
            text_printf(words, "each wrong %s of %s has one gain throughout", parts[over], item->name);
        return "scale-use";
    }
    return NULL;
}
