/* The inputs of a formula. */
#include <math.h>

#include "inputs/pattern.h"
#include "inputs/random.h"
#include "quantizer/formula.h"
#include "quantizer/quantizer.h"

static void set_value(const operand *item, int64_t row, int64_t col, float value) {
    bool is_raw = item->format->encoding == QC_ENCODING_BITS;
    qc_store(&item->tensor, item->format, row, col,
             is_raw ? (uint32_t)fminf(fabsf(value), UINT8_MAX)
                    : qc_encode(item->format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
}

/* The patterns know a recipe by its fields. */
static void fill_matrix(const test_case *c, const operand *item, uint64_t number) {
    test_case by_fields = *c;
    const qc_format *element = qc_format_find(c->recipe.element);
    by_fields.recipe.method = QC_METHOD_GIVEN;
    by_fields.recipe.element = element->uses & QC_USE_ELEMENT ? element->name : "int8";
    by_fields.recipe.seed += number << 48;
    if (number && (same(c->pattern, "file") || pattern_find(c->pattern)->chunk_count))
        by_fields.pattern = "normal";
    fill_values(&by_fields, &item->tensor);
}

/* Near 1, so that a product with it keeps in.x's size. Ties survive only values with few bits, and of those 7
 * has the least exact reciprocal. */
static void fill_factors(const test_case *c, const operand *item, bool positive, float gain) {
    uint32_t seed = data_seed(c, item->name);
    bool is_integer =
        qc_encoding_traits_of(item->format->encoding)->is_integer || item->format->encoding == QC_ENCODING_BITS;
    parallel_fill(item->tensor.data, 0, operand_bytes(item));
    for (int64_t row = 0; row < item->tensor.rows; row++)
        for (int64_t col = 0; col < item->tensor.cols; col++) {
            uint32_t random = random_at(seed, (uint64_t)(row * item->tensor.cols + col));
            float size = is_integer                 ? (float)(1 + random % 7)
                         : same(c->pattern, "ties") ? (float)(7 - 2 * (row + col ? random % 4 : 0)) / 4
                                                    : 0.75F + unit_interval(random) / 2;
            set_value(item, row, col, (!positive && scramble(random) % 8 == 0 ? -size : size) * gain);
        }
}

static float finite_amax(const float *values, int64_t count) {
    float amax = 0;
    for (int64_t i = 0; values && i < count; i++)
        amax = isfinite(values[i]) && fabsf(values[i]) > amax ? fabsf(values[i]) : amax;
    return amax;
}

/* The amax of what is rounded to make the elements, before any clamp. */
static float unclamped_amax(const test_case *c, const operands *set, const qc_formula *formula) {
    int rounding = find_rounding(formula);
    float *values = rounding < 0
                        ? NULL
                        : evaluate_node(c, set, formula, unclamped(formula, formula->nodes[rounding].arguments[0]));
    float amax = finite_amax(values, case_rows(c) * codes_per_row(c, formula));
    free(values);
    return amax;
}

/* A given scale that clips the largest values a little, whether the formula divides by it or multiplies. */
static void fit_scale(const test_case *c, const operands *set, const qc_formula *formula, const operand *scale) {
    float amaxes[2];
    for (int i = 0; i < 2; i++) {
        fill_factors(c, scale, true, i ? 4 : 2);
        amaxes[i] = unclamped_amax(c, set, formula);
    }
    float excess = amaxes[0] / largest_element(formula);
    float gain = amaxes[1] < amaxes[0] ? 2 * excess * 0.87F : amaxes[1] > amaxes[0] ? 2 / excess / 0.87F : 0;
    if (same(c->pattern, "ties"))
        gain = float_of(bits_of(gain) & F32_INF);
    fill_factors(c, scale, true, isnormal(gain) ? gain : 0.0123F);
}

/* The middle row's amax, which about half of the rows pass. */
static void fit_bound(const test_case *c, const operands *set, const operand *bound) {
    const operand *x = main_input(c, set);
    float amax = 0;
    for (int64_t col = 0; x->tensor.rows > 0 && col < x->tensor.cols; col++) {
        float value = fabsf(qc_decode(x->format, qc_load(&x->tensor, x->format, x->tensor.rows / 2, col)));
        amax = isfinite(value) && value > amax ? value : amax;
    }
    set_value(bound, 0, 0, isnormal(amax) ? amax * (same(c->pattern, "ties") ? 1 : 0.97F) : 1);
}

/* Full, empty and partly filled experts. The rows past a count hold what would spoil any reduction that took them.
 */
static void fill_counts(const test_case *c, const operands *set) {
    const operand *counts = find_operand(set, "in.counts");
    const operand *x = main_input(c, set);
    uint32_t seed = data_seed(c, counts->name);
    int64_t room = c->shape.dims[1];
    for (int64_t expert = 0; expert < counts->tensor.cols; expert++) {
        int64_t some = room ? 1 + random_at(seed, (uint64_t)expert) % room : 0;
        qc_store(&counts->tensor, counts->format, 0, expert,
                 (uint32_t)(expert % 4 == 1   ? room
                            : expert % 4 == 2 ? 0
                                              : some));
    }
    for (int64_t row = 0; row < x->tensor.rows && !same(c->pattern, "file"); row++)
        for (int64_t col = 0; !row_is_counted(c, set, row) && col < x->tensor.cols; col++)
            set_value(x, row, col, (row + col) % 2 ? NAN : INFINITY);
}

static void fill_input(const test_case *c, const operands *set, const qc_symbol *symbol, uint64_t number) {
    const operand *item = find_operand(set, symbol->name);
    bool is_like_x = item->is_data && (item->format->uses & QC_USE_INPUT) && !symbol->positive;
    if (is_like_x && number && (same(c->pattern, "ties") || same(c->pattern, "steps")))
        fill_factors(c, item, false, 0);
    else if (is_like_x)
        fill_matrix(c, item, number);
    else if (item->role == ROLE_GLOBAL_SCALE)
        fill_factors(c, item, true, ends_with(item->name, "divisor") ? 0x1p9F : 0x1p-9F);
    else
        fill_factors(c, item, symbol->positive, 1);
}

bool generate_for_formula(const test_case *c, const operands *set, qc_error *error) {
    (void)error;
    qc_formula formula;
    parse_formula_of(c, &formula);
    for (int i = 0; i < formula.symbol_count; i++)
        if (formula.symbols[i].role == QC_SYMBOL_INPUT)
            fill_input(c, set, &formula.symbols[i], (uint64_t)i);
    if (same(c->pattern, "ties"))
        spread_scales(c, set);
    const qc_symbol *bound = qc_formula_symbol(&formula, "in.bound");
    if (bound && !bound->declared)
        fit_bound(c, set, find_operand(set, "in.bound"));
    if (formula_settings_of(c)->has_counts)
        fill_counts(c, set);
    if (find_operand(set, "in.scale"))
        fit_scale(c, set, &formula, find_operand(set, "in.scale"));
    if (same(c->pattern, "ties"))
        move_to_ties(c, set, &formula);
    if (same(c->pattern, "steps"))
        move_to_edges(c, set, &formula);
    return true;
}
