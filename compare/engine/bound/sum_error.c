/* Every loss is a share of a partial sum, and `peak` stands for the largest. A term is cut toward zero, so terms of
 * opposite signs lose in opposite directions, and only the excess of one sign adds up. */
#include "bound/sum_error.h"

#include <math.h>
#include <quantcheck/traits.h>

#define F32_UNIT 0x1p-24
#define SCALE_STEPS 4 /* the fp32 products that apply scales, to the inputs or to the sum */

/* By Hoeffding's inequality, n independent errors, each in a range of one unit, exceed 4 sqrt(n) units with a
 * chance below 3e-14. */
#define DEVIATIONS 4

/* Before a verdict of wrong, the errors may all conspire, as far as this share of the peak. */
#define MOST_CONSPIRACY 0x1p-5

/* Split-K with narrow partial sums is assumed to have no more parts than this, and none shorter than this. */
#define MOST_NARROW_PARTS 16
#define SHORTEST_PART 64

/* A group of FP4 products takes its scales' exponent, which can be 2^8 times its own size. */
#define GROUP_SLACK_BITS 8

/* Volta's is the coarsest way of summing in fp32: it cuts where others round. */
static const accumulator_limits any_fp32 = {4, F32_FRACTION_BITS, F32_FRACTION_BITS};

static void admit_model(accumulator_limits *limits, const qc_call *call, const qc_arithmetic *order) {
    qc_call tried = *call;
    tried.arithmetic = order;
    qc_fused_block block;
    if (qc_resolve_block(&tried, &block, NULL) != QC_OK || block.length == 0)
        return;
    accumulator_limits own = {block.length, block.fraction_bits - (block.group > 1 ? GROUP_SLACK_BITS : 0),
                              block.result_bits};
    bool leaks_more = ldexp(1 / own.length, -(int)min_i64(own.term_bits, own.result_bits)) >
                      ldexp(1 / limits->length, -(int)min_i64(limits->term_bits, limits->result_bits));
    limits->length = leaks_more ? own.length : limits->length;
    limits->term_bits = (int)min_i64(limits->term_bits, own.term_bits);
    limits->result_bits = (int)min_i64(limits->result_bits, own.result_bits);
}

static int narrow_output_bits(const qc_call *call) {
    const qc_format *out = call->out_d ? qc_format_find(call->out_d->type) : NULL;
    return out && !sums_integers(call) && qc_format_bits(out) == 16 ? out->mantissa_bits + 1 : 0;
}

accumulator_limits passing_limits(const qc_call *call, named_keys named) {
    const qc_arithmetic *order = call->arithmetic;
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    accumulator_limits limits = any_fp32;
    if (order->model)
        admit_model(&limits, call, order);
    limits.chain = order->model && named.promote && order->promote ? (double)order->promote : INFINITY;
    if (scaling->has_blocks && !scaling->is_microscaled)
        limits.chain =
            fmin(limits.chain, (double)qc_gemm_side_recipe(call->recipe, call->gemm->scaling, 1).block_cols);
    limits.partial_bits = order->narrow_partials ? narrow_output_bits(call) : 0;
    limits.k = (double)call->in_a->cols;
    limits.assumes_luck = true;
    return limits;
}

accumulator_limits legitimate_limits(const qc_call *call, named_keys named) {
    accumulator_limits limits = passing_limits(call, named);
    limits.assumes_luck = false;
    limits.partial_bits = named.partials ? limits.partial_bits : narrow_output_bits(call);
    /* Every model takes block scales on its chains, and has its narrowest block there. */
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    if (scaling->integer_weights && !named.scale_at)
        limits.weight_bits = qc_format_find(call->in_a->type)->mantissa_bits + 1;
    qc_arithmetic order = {sizeof order};
    order.scale_at = named.scale_at ? call->arithmetic->scale_at : QC_SCALE_CHAINS;
    order.promote = scaling->has_blocks ? qc_gemm_side_recipe(call->recipe, call->gemm->scaling, 1).block_cols : 0;
    for (size_t i = 0; !call->arithmetic->model && qc_model_at(i); i++) {
        order.model = qc_model_at(i)->name;
        admit_model(&limits, call, &order);
    }
    if (call->arithmetic->model && !named.scale_at) {
        order.model = call->arithmetic->model;
        admit_model(&limits, call, &order);
    }
    return limits;
}

int exact_bits(const accumulator_limits *limits) {
    return (int)min_i64(limits->term_bits, limits->result_bits) + 1;
}

static bool fits_bits(const qc_sum_profile *of, int bits) {
    double one_signs_total = (of->magnitude + fabs(of->sum)) / 2;
    return of->lowest_bit >= -126 && one_signs_total < ldexp(1, of->lowest_bit + bits);
}

/* For a sum that is not negative: how far below and above it the accumulator may end. */
static interval accumulator_error(const accumulator_limits *limits, const qc_sum_profile *of, double peak) {
    double term_unit = ldexp(1, -limits->term_bits);
    double chain = fmin(of->terms, limits->chain);
    /* Blocks of zeros leave the running sum as it is, so sparse terms may have a block each. */
    double blocks = fmin(chain, ceil(fmin(limits->k, limits->chain) / limits->length) + 1);
    double leak = blocks * ldexp(1, 1 - exact_bits(limits));
    double excess[2] = {of->sign_rise, of->sign_fall};
    double noise = DEVIATIONS * (sqrt(chain) * term_unit + sqrt((double)of->terms) * F32_UNIT) +
                   fmax(excess[0], excess[1]) * F32_UNIT;
    /* The losses shrink the partial sums that cause them, so a sum's own size never consumes it. */
    double shrink = noise + fmin(excess[0], chain) * term_unit + leak / 2;
    double left = of->sum - shrink * (peak - of->sum);
    double below = of->sum - (left > 0 ? left / (1 + shrink) : left);
    double above = (noise + fmin(excess[1], chain) * term_unit) * peak + leak / 2 * (of->fall + of->norm);

    double worst = (chain + blocks) * term_unit + leak + of->terms * F32_UNIT;
    double least = limits->assumes_luck ? 0 : fmin(worst, MOST_CONSPIRACY) * peak;
    return (interval){fmin(fmax(below, least), worst * of->magnitude),
                      fmin(fmax(above, least), worst * of->magnitude)};
}

static double partials_error(const accumulator_limits *limits, const qc_sum_profile *of, double peak) {
    double parts = fmin(ceil(limits->k / SHORTEST_PART), MOST_NARROW_PARTS);
    if (!limits->partial_bits || parts < 2 || fits_bits(of, limits->partial_bits))
        return 0;
    return ldexp(limits->assumes_luck ? peak : (1 + sqrt(parts)) * peak, -limits->partial_bits);
}

/* On the way to the result, the sum times one scale, or the two scales' product, may leave fp32's range. */
static double scaling_error(const qc_sum_profile *of, double size) {
    if (of->scale == 0 || !isfinite(of->scale) || of->least_scale == 1 || of->largest_scale == 1)
        return 0;
    if (fmax(size * of->largest_scale, fabs(of->scale)) >= 0x1p128)
        return INFINITY;
    return (size * of->least_scale < 0x1p-126 ? 0x1p-150 / of->least_scale : 0) +
           (fabs(of->scale) < 0x1p-126 ? size * fmin(0x1p-150 / fabs(of->scale), 1) : 0);
}

static qc_sum_profile mirrored(const qc_sum_profile *of) {
    qc_sum_profile mirror = *of;
    mirror.sum = -of->sum;
    mirror.rise = of->fall;
    mirror.fall = of->rise;
    mirror.sign_rise = of->sign_fall;
    mirror.sign_fall = of->sign_rise;
    return mirror;
}

interval enclose_sum(const accumulator_limits *limits, const qc_sum_profile *of) {
    const interval anything = {-INFINITY, INFINITY};
    if (!isfinite(of->sum) || of->magnitude == 0)
        return around(of->sum * of->scale, 0);
    qc_sum_profile upright = of->sum < 0 ? mirrored(of) : *of;
    double peak = fmin(fmax(upright.sum, fmaxf(of->rise, of->fall)) + of->norm, of->magnitude);
    interval error =
        fits_bits(of, exact_bits(limits)) ? (interval){0, 0} : accumulator_error(limits, &upright, peak);
    double rest = partials_error(limits, of, peak);
    rest += limits->weight_bits ? ldexp(of->magnitude, -limits->weight_bits) : 0;
    int exponent;
    if (error.high > 0 || fabs(frexp(of->scale, &exponent)) != 0.5)
        rest += SCALE_STEPS * F32_UNIT * of->magnitude + of->terms * 0x1p-126;
    rest += limits->assumes_luck ? 0 : scaling_error(of, upright.sum + error.high);
    /* Where a partial sum may overflow, or a scaled factor leave bf16's range, anything may come out. */
    if (of->magnitude + error.high + rest >= 0x1p128 || (of->leaves_bf16 && !limits->assumes_luck))
        return anything;
    interval range = {upright.sum - error.low - rest, upright.sum + error.high + rest};
    if (!isfinite(of->scale))
        return range.low > 0 || isnan(of->scale) ? around(of->sum * of->scale, 0) : anything;
    return multiply_intervals(range, around(of->sum < 0 ? -of->scale : of->scale, 0));
}
