/* Where the search cannot try every sum, a code can still be too far off for any. Over a range this narrow, a value
 * that the sum scales or shifts stays between those at the range's ends, give or take a rounding and what another
 * row's sum does to a shared scale. */
#include <stdlib.h>

#include "fast/formula/search.h"

#define NARROW 0x1p-8 /* a bound, over its sum */
#define LOW 1
#define HIGH 2
#define OF_ANOTHER_KIND 4 /* one of the two is NaN */

static bool is_narrow(const qc_sum_range *range) {
    bool only_finite = range->finite && !range->nan && !range->positive_infinity && !range->negative_infinity;
    return only_finite ? range->bound <= NARROW * fabs(range->sum) : !range->finite;
}

static uint8_t side_of(const qc_format *format, uint32_t expected_code, uint32_t observed_code) {
    double expected = qc_value_of(format, expected_code);
    double observed = qc_value_of(format, observed_code);
    if (isnan(expected) || isnan(observed))
        return !isnan(expected) != !isnan(observed) ? OF_ANOTHER_KIND : 0;
    bool is_integer = qc_integer_range(format, &(double){0}, &(double){0});
    double step = is_integer ? 1 : fmax(ldexp(fabs(expected), -format->mantissa_bits), qc_decode(format, 1));
    double margin = step + 2 * NARROW * fabs(expected);
    return observed < expected - margin ? LOW : observed > expected + margin ? HIGH : 0;
}

/* Keeps in `sides` those on which each code has lain so far, and returns whether one is left. */
static bool narrow_sides(const fast_search *search, int symbol, uint8_t *sides) {
    const qc_bound_operand *expected = &search->work->binding.operands[symbol];
    const qc_grid *grid = &expected->grid;
    bool any = false;
    for (int64_t i = 0; i < grid->down; i++) {
        bool differs =
            qc_any_row_counts(&search->observed, grid, i) && fast_count_differences(search, symbol, i, 1);
        for (int64_t j = 0; j < grid->across; j++) {
            uint8_t *side = &sides[i * grid->across + j];
            *side &= differs && *side ? side_of(expected->format, qc_load_cell(expected, i, j),
                                                qc_load_cell(&search->observed.operands[symbol], i, j))
                                      : 0;
            any |= *side != 0;
        }
    }
    return any;
}

static qc_status look_at_output(fast_search *search, int symbol, uint8_t *sides, bool *found, qc_error *error) {
    static const int ends[] = {-1, 1, 0};
    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        for (int64_t i = 0; i < search->observed.rows; i++) {
            const fast_row *row = &search->rows[i];
            search->sums[i] =
                ends[end] && row->range.finite ? (float)(row->range.sum + ends[end] * row->range.bound) : row->own;
        }
        TRY(fast_run_formula(search->work, error));
        *found = narrow_sides(search, symbol, sides);
    }
    return QC_OK;
}

qc_status fast_find_far_code(fast_search *search, bool *found, qc_error *error) {
    const qc_formula *formula = &search->work->formula;
    *found = false;
    for (int64_t row = 0; row < search->observed.rows; row++)
        if (qc_row_counts(&search->observed, row) && !is_narrow(&search->rows[row].range))
            return QC_OK;
    qc_status status = QC_OK;
    for (int s = 0; s < formula->symbol_count && status == QC_OK && !*found; s++) {
        if (formula->symbols[s].role != QC_SYMBOL_OUTPUT)
            continue;
        const qc_grid *grid = &search->observed.operands[s].grid;
        size_t count = (size_t)(grid->down * grid->across);
        uint8_t *sides = malloc(count);
        status = sides ? look_at_output(search, s, memset(sides, LOW | HIGH | OF_ANOTHER_KIND, count), found, error)
                       : qc_no_memory(error);
        free(sides);
    }
    return status;
}
