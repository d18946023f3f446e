/* Replays with a free parameter. Each must account for every byte, and for more of them than it was fitted to. */
#include <math.h>

#include "explain/regions.h"
#include "ops/product.h"

#define LEAST_GAIN_SAMPLES 8
#define LEAST_MOVED 8

const char *fit_padding(const inquiry *q, text *words) {
    if (!confined_to(q, REGION_PADDING))
        return NULL;
    text_add(words, "every scale is right, and the padding is not zero; these bytes match padding=any");
    return "padding";
}

/* How many elements of the region there are, if they hold one code but for the sign, and otherwise -1. */
static int64_t count_constant(const inquiry *q, size_t n, region which, uint32_t *code) {
    const operand *got = &q->got->items[n];
    uint32_t sign = got->format->encoding <= QC_ENCODING_FINITE ? 1U << (qc_format_bits(got->format) - 1) : 0;
    uint8_t *mask = region_mask(q, n, which);
    int64_t count = 0;
    for (int64_t i = 0; mask && count >= 0 && i < element_count(got); i++)
        if (mask[i]) {
            *code = count ? *code : code_of(got, i);
            count = (code_of(got, i) ^ *code) & ~sign ? -1 : count + 1;
        }
    free(mask);
    return count;
}

static bool fits_region(const inquiry *q, region which, text *words) {
    int64_t inside = 0;
    int64_t all = 0;
    text_printf(words, "%s hold one code throughout, and all else is right:", regions[which].words);
    for (size_t n = 0; n < q->want.count; n++) {
        uint32_t code = 0;
        int64_t count = q->wrong_count[n] ? count_constant(q, n, which, &code) : 0;
        if (count < 0)
            return false;
        if (count > 0)
            text_printf(words, "%s 0x%02" PRIX32 " in %s", inside ? "," : "", code, q->want.items[n].name);
        inside += count;
        all += count > 0 ? element_count(&q->want.items[n]) : 0;
    }
    return inside > 1 && inside < all;
}

const char *fit_constant(const inquiry *q, text *words) {
    for (region which = REGION_ZERO_BLOCKS; which < REGION_COUNT; which++) {
        if (confined_to(q, which) && fits_region(q, which, words))
            return regions[which].class_name;
        text_free(words);
    }
    return NULL;
}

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
    float first;
    int64_t varied; /* elements whose magnitude is not the first's */
    bool started, has_wrong;
} gain_range;

static int64_t part_of(const inquiry *q, const operand *item, const block_grid *grid, extent over, int64_t i) {
    if (over == OVER_GROUP) {
        int64_t g = 0;
        for (; g + 1 < q->c->groups && (i -= (int64_t)q->c->group_sizes[g][0] * q->c->group_sizes[g][1]) >= 0; g++)
            continue;
        return g;
    }
    if (over == OVER_BLOCK && grid->scales && item->is_data)
        return block_at(grid, i);
    int64_t row = i / item->tensor.cols;
    int64_t col = i % item->tensor.cols;
    return over == OVER_BLOCK ? row * divide_up(item->tensor.cols, 128) + col / 128 : over == OVER_ROW ? row : over == OVER_COLUMN ? col : 0;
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
        *range = (gain_range){0, INFINITY, fabsf(want), 0, true, range->has_wrong};
    range->low = fmax(range->low, (b * (1 - step) - floor) / (a * (1 + step) + slack + floor));
    range->high = fmin(range->high, (b * (1 + step) + floor) / (a * (1 - step) - slack - floor));
    range->varied += fabsf(want) != range->first;
    return isfinite(got);
}

static bool fits_gain(const inquiry *q, size_t n, extent over, double *gain) {
    const operand *want = &q->want.items[n];
    block_grid grid = grid_of(q->c, &q->want, false);
    int64_t parts = part_of(q, want, &grid, over, element_count(want) - 1) + 1;
    gain_range *ranges = must_allocate((size_t)parts, sizeof *ranges);
    bool fits = true;
    for (int64_t i = 0; fits && i < element_count(want); i++) {
        gain_range *range = &ranges[part_of(q, want, &grid, over, i)];
        fits = narrow_range(range, want->format, value_of(want, i), value_of(&q->got->items[n], i), q->slack ? q->slack[i] : 0);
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
            *gain = (ranges[p].low + ranges[p].high) / 2;
        }
    free(ranges);
    return fits && spare >= LEAST_GAIN_SAMPLES;
}

const char *fit_gain(const inquiry *q, text *words) {
    static const char *const parts[] = {"tensor", "row", "column", "block", "group"};
    size_t n = q->want.count - 1;
    const operand *item = &q->want.items[n];
    if (!q->wrong_count[n] || (!same(item->name, "out.x") && !same(item->name, "out.d")))
        return NULL;
    for (extent over = OVER_TENSOR; over < EXTENT_COUNT; over++) {
        double gain = 1;
        if (!fits_gain(q, n, over, &gain))
            continue;
        if (over == OVER_TENSOR)
            text_printf(words, "%s is %.4g times what is due, throughout", item->name, gain);
        else
            text_printf(words, "each wrong %s of %s is what is due times a factor of its own", parts[over], item->name);
        return "scale-use";
    }
    return NULL;
}

static int compare_codes(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_permuted(const inquiry *q, size_t n) {
    size_t count = (size_t)q->wrong_count[n];
    uint32_t *codes = must_allocate(2 * count, sizeof *codes);
    size_t at = 0;
    for (int64_t i = 0; i < element_count(&q->want.items[n]); i++)
        if (q->wrong[n][i]) {
            codes[at] = code_of(&q->want.items[n], i);
            codes[count + at++] = code_of(&q->got->items[n], i);
        }
    qsort(codes, count, sizeof *codes, compare_codes);
    qsort(codes + count, count, sizeof *codes, compare_codes);
    int64_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += codes[i] != codes[i - 1];
    bool permuted = count >= LEAST_MOVED && distinct > 2 && memcmp(codes, codes + count, count * sizeof *codes) == 0;
    free(codes);
    return permuted;
}

const char *fit_permutation(const inquiry *q, text *words) {
    const char *moved = NULL;
    for (size_t n = 0; n < q->want.count; n++) {
        if (q->wrong_count[n] && !is_permuted(q, n))
            return NULL;
        moved = q->wrong_count[n] ? q->want.items[n].name : moved;
    }
    if (moved)
        text_printf(words, "%s holds the right values in the wrong places, in no order that has a name here", moved);
    return moved ? "layout" : NULL;
}
