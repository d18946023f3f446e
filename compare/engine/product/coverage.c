/* A corner counts only where it can show in the result: a NaN or an Inf must be the only one in its sum, and an
 * element must meet a partner that is not zero, in a sum that stays finite. */
#include "product/coverage.h"

#include <math.h>

#include "inputs/factor_canvas.h"

enum {
    FROM_A,
    FROM_B,
    FROM_C,
    FROM_SCALE_A,
    FROM_SCALE_B,
    SOURCES,
    INF_TIMES_ZERO = SOURCES,
    INF_MINUS_INF
};
static const char *const source_names[] = {"a", "b", "c", "scale_a", "scale_b", "Inf times 0", "Inf minus Inf"};

enum {
    ZERO,
    SUBNORMAL,
    LARGEST
};
static const char *const class_labels[] = {"zero", "subnormal", "largest"};

typedef struct counter {
    bin_set *to;
    const qc_call *call;
    factor_canvas sides[2];
    size_t nans, infs, classes[3], codes[2], scales[2];
    sum_counter sums;
} counter;

/* What one sum takes. Each bit of `nans` and `infs` is a source. */
typedef struct specials {
    unsigned nans, infs, signs_of_inf;
} specials;

static bool has_inf(const qc_format *format) {
    return qc_encoding_traits_of(format->encoding)->has_inf;
}

static bool has_block_scales(const factor_canvas *side) {
    return side->scales && qc_format_bits(side->scale_format) == 8;
}

static void add_bins(counter *n) {
    static const char *const class_groups[] = {"elements of a", "elements of b", "c"};
    const factor_canvas *sides = n->sides;
    bool has_c = n->call->in_c != NULL;
    bool infs[] = {has_inf(sides[0].format), has_inf(sides[1].format), has_c};
    bool nans[] = {qc_format_has_nan(sides[0].format),
                   qc_format_has_nan(sides[1].format),
                   has_c,
                   has_block_scales(&sides[0]),
                   has_block_scales(&sides[1]),
                   infs[0] || infs[1],
                   infs[0] || infs[1]};
    n->nans = n->to->count;
    for (size_t i = 0; i < COUNT_OF(nans); i++)
        add_bin(n->to, "NaN from", nans[i], "%s", source_names[i]);
    n->infs = n->to->count;
    for (size_t i = 0; i < 2 * COUNT_OF(infs); i++)
        add_bin(n->to, "Inf from", infs[i / 2], "%c %s", i % 2 ? '-' : '+', source_names[i / 2]);
    for (int i = 0; i < 3; i++)
        n->classes[i] =
            add_named_bins(n->to, class_groups[i], i < 2 || has_c, class_labels, COUNT_OF(class_labels));
    for (int side = 0; side < 2; side++) {
        if (qc_format_bits(sides[side].format) <= 8)
            n->codes[side] = add_code_bins(n->to, side ? "codes of b" : "codes of a", true, sides[side].format);
        n->scales[side] =
            add_bin(n->to, "extreme scales", nans[FROM_SCALE_A + side], "least of %s", source_names[side]);
        add_bin(n->to, "extreme scales", nans[FROM_SCALE_A + side], "largest of %s", source_names[side]);
    }
    n->sums = add_sum_bins(n->to, n->call);
}

static uint32_t code_at(const factor_canvas *side, int64_t row, int64_t k) {
    return qc_load(side->data, side->format, row, k);
}

static float scale_at(const factor_canvas *side, int64_t row, int64_t k) {
    if (!has_block_scales(side))
        return 1;
    int64_t offset = qc_offset(&side->placement, row / side->height, k / side->width);
    return qc_decode(side->scale_format, qc_load(side->scales, side->scale_format, 0, offset));
}

static void note_special(specials *found, int source, float value) {
    found->nans |= isnan(value) ? 1U << source : 0;
    found->infs |= isinf(value) ? 1U << source : 0;
}

static specials find_specials(const counter *n, const int64_t *rows, float c) {
    specials found = {.signs_of_inf = isinf(c) ? 1U << (c < 0) : 0};
    note_special(&found, FROM_C, c);
    for (int64_t k = 0; k < n->call->in_a->cols; k++) {
        float values[2];
        for (int side = 0; side < 2; side++) {
            values[side] = qc_decode(n->sides[side].format, code_at(&n->sides[side], rows[side], k));
            note_special(&found, FROM_A + side, values[side]);
            note_special(&found, FROM_SCALE_A + side, scale_at(&n->sides[side], rows[side], k));
        }
        double product = (double)values[0] * values[1];
        found.signs_of_inf |= isinf(product) ? 1U << (product < 0) : 0;
        found.nans |= isnan(product) && !isnan(values[0]) && !isnan(values[1]) ? 1U << INF_TIMES_ZERO : 0;
    }
    found.nans |= found.signs_of_inf == 3 ? 1U << INF_MINUS_INF : 0;
    return found;
}

static void count_class(const counter *n, int source, const qc_format *format, float value) {
    bin *bins = n->to->bins + n->classes[source];
    bins[ZERO].hits += value == 0;
    bins[SUBNORMAL].hits += value != 0 && fabsf(value) < ldexpf(1, 1 - format->bias);
    bins[LARGEST].hits += fabsf(value) == qc_format_largest(format);
}

static void count_elements(const counter *n, int side, const int64_t *rows, bool is_finite, bool is_sole_source) {
    const factor_canvas *own = &n->sides[side];
    const factor_canvas *other = &n->sides[!side];
    for (int64_t k = 0; k < own->data->cols; k++) {
        uint32_t code = code_at(own, rows[side], k);
        float value = qc_decode(own->format, code);
        if (qc_decode(other->format, code_at(other, rows[!side], k)) == 0 ||
            !(isfinite(value) ? is_finite : is_sole_source))
            continue;
        count_class(n, side, own->format, value);
        if (n->codes[side])
            n->to->bins[n->codes[side] + code].hits++;
        if (!has_block_scales(own) || value == 0)
            continue;
        float scale = fabsf(scale_at(own, rows[side], k));
        n->to->bins[n->scales[side]].hits +=
            scale == qc_decode(own->scale_format, own->scale_format->mantissa_bits > 0);
        n->to->bins[n->scales[side] + 1].hits += scale == qc_format_largest(own->scale_format);
    }
}

static void count_output(counter *n, int64_t row, int64_t col) {
    const qc_format *f32 = qc_format_find("f32");
    const int64_t rows[] = {row, col};
    float c = n->call->in_c ? qc_decode(f32, qc_load(n->call->in_c, f32, 0, row)) : 0;
    specials found = find_specials(n, rows, c);
    unsigned sources = found.nans ? found.nans : found.infs;
    if (__builtin_popcount(sources) == 1) {
        size_t source = (size_t)__builtin_ctz(sources);
        n->to->bins[found.nans ? n->nans + source : n->infs + 2 * source + (found.signs_of_inf == 2)].hits++;
    }
    float sum = 0;
    if (!sources && n->call->arithmetic->model)
        qc_trace_sum(n->call, row, col, n->sums.is_counting ? count_sum : NULL, &n->sums, &sum, NULL);
    bool is_finite = !sources && isfinite(sum);
    for (int side = 0; side < 2; side++)
        count_elements(n, side, rows, is_finite, sources == 1U << side);
    if (n->call->in_c && is_finite)
        count_class(n, FROM_C, f32, c);
    n->to->transactions++;
}

void cover_product(const test_case *c, const operands *solved, bin_set *reached) {
    qc_call call = bind_call(c, solved);
    counter n = {reached, &call, {side_canvas(&call, 0, 0), side_canvas(&call, 1, 0)}};
    if (!qc_encoding_traits_of(n.sides[1].format->encoding)->is_float)
        return;
    add_bins(&n);
    int64_t m = call.in_a->rows;
    int64_t across = call.in_b->rows;
    for (int64_t i = 0; m > 0 && across > 0 && i < max_i64(m, across); i++)
        count_output(&n, i % m, i % across);
}
