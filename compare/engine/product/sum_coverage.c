/* What is reachable follows from the formats and the block. A bin that is hit counts as reachable in any case. */
#include <math.h>

#include "product/coverage.h"

#define HEAVY_CANCELLATION 8 /* bits */

enum {
    TOTAL_CANCELLATION,
    PARTIAL_CANCELLATION,
    TINY,
    POSITIVE_OVERFLOW,
    NEGATIVE_OVERFLOW
};

static int exponent_span(const qc_tensor *factor) {
    const qc_format *format = qc_format_find(factor->type);
    return ilogbf(qc_format_largest(format)) - (1 - format->bias);
}

static void add_shift_bins(sum_counter *n, bool of_c, int longest_reachable) {
    n->shifts[of_c] = n->to->count;
    for (int shift = 0; shift <= n->longest_shift; shift++)
        add_bin(n->to, of_c ? "alignment shift of c" : "alignment shift of a product", shift <= longest_reachable,
                "%d%s", shift, shift == n->longest_shift ? " or more" : "");
}

sum_counter add_sum_bins(bin_set *to, const qc_call *call) {
    const qc_datapath *path = &call->arithmetic->datapath;
    const qc_model *model = qc_model_find(call->arithmetic->model);
    qc_fused_block block;
    sum_counter n = {to};
    if (!model || qc_resolve_block(call, &block, NULL) != QC_OK)
        return n;
    n.is_counting = model->kind == QC_MODEL_TENSOR_CORE || model->kind == QC_MODEL_MMA_SYNC ||
                    model->kind == QC_MODEL_MMA_CHAIN;
    if (!n.is_counting)
        return n;

    bool is_exact = path->align == QC_CUT_EXACT;
    int span = exponent_span(call->in_a) + exponent_span(call->in_b);
    bool has_wide_scales = call->in_scale_b && same(call->in_scale_b->type, "e8m0");
    bool reaches_ends = has_wide_scales || span > 126 || path->sum_type == QC_SUM_F16;
    bool has_free_c = call->in_c != NULL;
    bool fuses_c = path->c_at == QC_C_AMONG_TERMS && model->kind != QC_MODEL_MMA_SYNC;
    n.outcomes = add_bin(to, "sum", true, "cancels to zero");
    add_bin(to, "sum", span >= HEAVY_CANCELLATION || has_free_c, "cancels %d bits or more", HEAVY_CANCELLATION);
    add_bin(to, "sum", reaches_ends || (has_free_c && !path->flush_results), "subnormal");
    add_bin(to, "sum", reaches_ends, "+ overflow");
    add_bin(to, "sum", reaches_ends, "- overflow");

    bool adds = !fuses_c || path->group_length;
    int grown_bits = block.fraction_bits + 1 + ilogb(path->group_length ? path->group_length : block.length);
    bool can_carry = (adds && !path->joins_like_sums) ||
                     (path->sum_rounding != QC_CUT_TOWARD_ZERO && path->sum_rounding != QC_CUT_ODD);
    n.rounding = add_rounding_bins(to, is_exact || adds || grown_bits > block.result_bits + 1, can_carry);
    n.longest_shift = 2 + (is_exact ? block.result_bits : block.fraction_bits);
    add_shift_bins(&n, false, has_free_c && fuses_c ? n.longest_shift : span);
    add_shift_bins(&n, true, !fuses_c ? -1 : has_free_c ? n.longest_shift : span);
    return n;
}

void count_sum(const qc_traced_sum *step, void *counter) {
    const sum_counter *n = counter;
    bin *bins = n->to->bins;
    int largest = INT32_MIN;
    int nonzero = 0;
    double peak = 0;
    for (int i = 0; i < step->count; i++)
        if (step->terms[i].value != 0) {
            largest = (int)max_i64(largest, step->terms[i].exponent);
            peak = fmax(peak, fabs(step->terms[i].value));
            nonzero++;
        }
    for (int i = 0; step->is_fused && nonzero > 1 && !step->overflows && i < step->count; i++)
        if (step->terms[i].value != 0)
            bins[n->shifts[step->ends_with_c && i + 1 == step->count] +
                 (size_t)min_i64(largest - step->terms[i].exponent, n->longest_shift)]
                .hits++;
    bins[n->outcomes + TOTAL_CANCELLATION].hits += nonzero > 1 && step->sum == 0;
    bins[n->outcomes + PARTIAL_CANCELLATION].hits +=
        step->sum != 0 && ldexp(fabs(step->sum), HEAVY_CANCELLATION) <= peak;
    bins[n->outcomes + TINY].hits += step->is_tiny;
    bins[n->outcomes + (step->sum < 0 ? NEGATIVE_OVERFLOW : POSITIVE_OVERFLOW)].hits += step->overflows;
    double units = ldexp(fabs(step->sum), -step->last_place);
    if (!step->overflows)
        count_rounding(n->to, n->rounding, step->sum, units - floor(units), fmod(floor(units), 2) == 1,
                       step->result);
}
