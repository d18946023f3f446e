/* A bin counts as reachable if the reference reaches it on witnesses: every 16-bit value, or one beside it. */
#include "quantizer/coverage.h"

#include <math.h>
#include <quantcheck/flags.h>

#include "cases/elements.h"
#include "cases/op.h"
#include "judge/oracle.h"

#define WITNESS_ROWS (INT64_C(2) << 16)

enum {
    POSITIVE_ZERO,
    NEGATIVE_ZERO,
    SUBNORMAL_INPUT,
    NAN_INPUT,
    POSITIVE_INF,
    NEGATIVE_INF
};
static const char *const input_labels[] = {"+0", "-0", "subnormal", "NaN", "+Inf", "-Inf"};

enum {
    EXACT,
    SUBNORMAL_RESULT,
    UNDERFLOW_TO_ZERO,
    POSITIVE_OVERFLOW,
    NEGATIVE_OVERFLOW
};
static const char *const result_labels[] = {"exact", "subnormal", "underflow to zero", "+ overflow", "- overflow"};

typedef struct counter {
    bin_set *to;
    size_t inputs, results, rounding, codes, scales;
    const qc_recipe *recipe;
    const qc_format *f32;
    qc_format element;
} counter;

static void count_input(const counter *n, const qc_format *input, float x) {
    bin *bins = n->to->bins + n->inputs;
    if (x == 0)
        bins[signbit(x) ? NEGATIVE_ZERO : POSITIVE_ZERO].hits++;
    else if (!isfinite(x))
        bins[isnan(x) ? NAN_INPUT : x < 0 ? NEGATIVE_INF : POSITIVE_INF].hits++;
    else
        bins[SUBNORMAL_INPUT].hits += ilogbf(x) < 1 - input->bias;
}

static void count_result(const counter *n, float value, uint32_t code) {
    const qc_format *element = &n->element;
    bin *bins = n->to->bins + n->results;
    float result = qc_decode(element, code);
    unsigned flags = qc_cast_flags(n->f32, bits_of(value), element, n->recipe->rounding, n->recipe->overflow, 0);
    bins[EXACT].hits += result == value;
    bins[SUBNORMAL_RESULT].hits += result != 0 && ilogbf(fabsf(result)) < 1 - element->bias;
    bins[UNDERFLOW_TO_ZERO].hits += result == 0;
    bins[value < 0 ? NEGATIVE_OVERFLOW : POSITIVE_OVERFLOW].hits += (flags & QC_FLAG_OVERFLOW) != 0;
    uint32_t lower = qc_encode(element, fabsf(value), QC_ROUND_TOWARD_ZERO, QC_OVERFLOW_SATURATE, 0);
    double below = qc_decode(element, lower);
    if (!(flags & QC_FLAG_INVALID) && lower < qc_format_largest_code(element) && below < fabsf(value))
        count_rounding(n->to, n->rounding, value, (fabsf(value) - below) / (qc_decode(element, lower + 1) - below),
                       lower % 2, result);
}

static void count_codes(const test_case *c, const operands *solved, bin_set *to) {
    const operand *x = main_input(c, solved);
    const operand *q = main_output(solved);
    const operand *scales = output_with(solved, ROLE_SCALES);
    counter n = {to, .recipe = &c->recipe, .f32 = qc_format_find("f32"), .element = qc_element_format(&c->recipe)};
    n.inputs = add_named_bins(to, "input", false, input_labels, COUNT_OF(input_labels));
    n.results = add_named_bins(to, "result", false, result_labels, COUNT_OF(result_labels));
    n.rounding = add_rounding_bins(to, false, false);
    n.codes = add_code_bins(to, "codes of out.q", false, q->format);
    n.scales = scales ? add_code_bins(to, "codes of out.scale", false, scales->format) : 0;
    int64_t cols = x->tensor.cols;
    int64_t width = !scales ? 1 : c->recipe.block_cols ? c->recipe.block_cols : cols;
    qc_placement placement =
        scales ? qc_scale_placement(&c->recipe, QC_ROWWISE, x->tensor.rows, cols) : (qc_placement){0};
    for (int64_t i = 0; i < element_count(x); i++) {
        uint32_t scale = scales ? code_of(scales, qc_offset(&placement, i / cols, i % cols / width)) : 0;
        float value = value_of(x, i) / (scales ? qc_decode(scales->format, scale) : 1);
        bool starts_block = i % cols % width == 0;
        to->transactions += starts_block;
        to->bins[n.scales + scale].hits += scales && starts_block;
        to->bins[n.codes + code_of(q, i)].hits++;
        count_input(&n, x->format, value_of(x, i));
        if (isfinite(value) && value != 0)
            count_result(&n, value, code_of(q, i));
    }
}

/* Under scales, each value comes once alone and once beside a larger one. */
static void fill_witnesses(const operand *x) {
    int spare_bits = qc_format_bits(x->format) - 16;
    for (int64_t row = 0; row < WITNESS_ROWS; row++) {
        uint32_t code = (uint32_t)(row / 2) << spare_bits;
        bool is_second = row % 2;
        put_code_at(x, 2 * row, code | (is_second && spare_bits));
        put_code_at(x, 2 * row + 1, is_second ? nearest_code(x->format, 1.75F) : code);
    }
}

static void mark_reachable(const test_case *c, bin_set *reached) {
    test_case wide = *c;
    wide.shape = (qc_shape){2, {WITNESS_ROWS, 2}};
    operands set = {0};
    bin_set witnessed = {0};
    qc_error error;
    if (describe_operands(&wide, &set, &error) && allocate_operands(&set, false, &error) &&
        allocate_operands(&set, true, &error)) {
        fill_witnesses(main_input(&wide, &set));
        if (consult_oracle(quickest_oracle(&set), &wide, &set, &error))
            count_codes(&wide, &set, &witnessed);
    }
    /* Without witnesses, no hole may be hidden. */
    for (size_t i = 0; i < reached->count; i++)
        reached->bins[i].is_reachable = !witnessed.count || witnessed.bins[i].hits > 0;
    free(witnessed.bins);
    free_operands(&set, true);
    free_operands(&set, false);
}

void cover_codes(const test_case *c, const operands *solved, bin_set *reached) {
    const qc_recipe *recipe = &c->recipe;
    if (output_with(solved, ROLE_SCALES) ? recipe->method != QC_METHOD_RULE || recipe->block_rows != 1 ||
                                               recipe->direction != QC_ROWWISE || recipe->global != QC_GLOBAL_NONE
                                         : recipe->name != NULL)
        return;
    count_codes(c, solved, reached);
    mark_reachable(c, reached);
}
