/* The accumulators. A product has at most 30 bits, so it is exact in a double, and so is every sum below. */
#include <math.h>

#include "bits.h"
#include "gemm/exact_sum.h"
#include "gemm/problem.h"

#define F32_LOWEST_EXPONENT (-126)

static int f32_exponent(double value) {
    return value == 0 ? ZERO_EXPONENT : (int)max_i64(ilogb(value), F32_LOWEST_EXPONENT);
}

static double cut_toward_zero(double value, int exponent) {
    return (double)(int64_t)(value * power_of_two(-exponent)) * power_of_two(exponent);
}

/* One fused block of a tensor core. */
static float fuse(const qc_fused_block *block, const qc_factor *terms, int count, float c) {
    double plain_sum = c;
    for (int i = 0; i < count; i++)
        plain_sum += terms[i].value;
    if (!isfinite(plain_sum))
        return (float)plain_sum;

    int largest = (int)max_i64(f32_exponent(c), block->lowest_exponent);
    for (int i = 0; i < count; i++)
        largest = (int)max_i64(largest, terms[i].exponent);
    double sum = cut_toward_zero(c, largest - block->fraction_bits);
    for (int i = 0; i < count; i++)
        sum += cut_toward_zero(terms[i].value, largest - block->fraction_bits);

    if (sum == 0)
        return 0;
    if (fabs(sum) >= 0x1p128)
        return sum < 0 ? -INFINITY : INFINITY;
    return (float)cut_toward_zero(sum, f32_exponent(sum) - block->result_bits);
}

static float step_tensor_core(const qc_fused_block *block, const qc_factor *products, float c) {
    qc_factor terms[MAX_FUSED_LENGTH];
    int count = block->length / block->group;
    for (int t = 0; t < count; t++) {
        terms[t] = (qc_factor){0, ZERO_EXPONENT};
        for (int i = t * block->group; i < (t + 1) * block->group; i++)
            terms[t] = (qc_factor){terms[t].value + products[i].value,
                                   (int)max_i64(terms[t].exponent, products[i].exponent)};
    }
    return fuse(block, terms, count, c);
}

/* Two 16-bit blocks, the first with the k whose k % 4 < 2. */
static float step_as_f16(const qc_fused_block *block, const qc_factor *products, float sum) {
    for (int half = 0; half < 2; half++) {
        qc_factor terms[MMA_SYNC_STEP / 2];
        for (int i = 0; i < MMA_SYNC_STEP / 2; i++)
            terms[i] = products[i / 2 * 4 + 2 * half + i % 2];
        sum = fuse(block, terms, MMA_SYNC_STEP / 2, sum);
    }
    return sum;
}

float qc_run_chain(const qc_problem *p, int64_t row, int64_t col, int64_t lane, qc_span positions, float c) {
    qc_factor a[MAX_FUSED_LENGTH];
    qc_factor b[MAX_FUSED_LENGTH];
    qc_factor products[MAX_FUSED_LENGTH] = {{0}};
    bool is_exact = p->kind == QC_MODEL_EXACT;
    int step = is_exact || p->kind == QC_MODEL_FMA ? MAX_FUSED_LENGTH : p->step;
    qc_exact_sum sum = {{0}, 0};
    qc_exact_add(&sum, c);
    for (int64_t at = positions.begin; at < positions.end; at += step) {
        int count = (int)min_i64(step, positions.end - at);
        qc_load_factors(p, &p->a, row, lane, (qc_span){at, at + count}, a);
        qc_load_factors(p, &p->b, col, lane, (qc_span){at, at + count}, b);
        for (int i = 0; i < step; i++)
            products[i] = i < count ? (qc_factor){a[i].value * b[i].value, a[i].exponent + b[i].exponent}
                                    : (qc_factor){0, ZERO_EXPONENT};

        if (p->kind == QC_MODEL_TENSOR_CORE)
            c = step_tensor_core(&p->block, products, c);
        else if (p->kind == QC_MODEL_MMA_SYNC)
            c += step_as_f16(&p->block, products, 0);
        else if (p->kind == QC_MODEL_MMA_CHAIN)
            c = step_as_f16(&p->block, products, c);
        else
            for (int i = 0; i < count; i++)
                if (is_exact)
                    qc_exact_add(&sum, products[i].value);
                else
                    c = fmaf((float)a[i].value, (float)b[i].value, c);
    }
    return is_exact ? qc_exact_round(&sum) : c;
}

static float sum_lane(const qc_problem *p, int64_t row, int64_t col, int64_t lane) {
    int64_t length = qc_lane_length(p, lane);
    int64_t promote = p->arithmetic.promote;
    if (promote == 0)
        return qc_run_chain(p, row, col, lane, (qc_span){0, length}, 0);
    float total = 0;
    for (int64_t at = 0; at < length; at += promote) {
        float chain = qc_run_chain(p, row, col, lane, (qc_span){at, min_i64(at + promote, length)}, 0);
        int64_t k = qc_lane_k(p, lane, at);
        float scale = 1;
        if (p->scales_chains)
            qc_last_product(p->arithmetic.chain_scale, &chain, qc_side_scale(&p->a, row, k),
                            qc_side_scale(&p->b, col, k), &scale);
        total = fmaf(chain, scale, total);
    }
    return total;
}

static float sum_lanes(const qc_problem *p, int64_t row, int64_t col, int64_t first, int64_t count) {
    if (p->arithmetic.reduce == QC_REDUCE_TREE && count > 1) {
        int64_t left = qc_first_subtree(count);
        return sum_lanes(p, row, col, first, left) + sum_lanes(p, row, col, first + left, count - left);
    }
    float sum = qc_hold_partial(p, sum_lane(p, row, col, first));
    for (int64_t lane = first + 1; lane < first + count; lane++)
        sum += qc_hold_partial(p, sum_lane(p, row, col, lane));
    return sum;
}

float qc_accumulate(const qc_problem *p, int64_t row, int64_t col) {
    return sum_lanes(p, row, col, 0, p->lanes);
}
