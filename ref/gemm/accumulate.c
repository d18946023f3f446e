/* Chains of blocks, and how chains and lanes are added. */
#include <math.h>

#include "bits.h"
#include "gemm/exact_sum.h"
#include "gemm/problem.h"

static float step_block(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c) {
    switch (p->kind) {
    case QC_MODEL_MMA_SYNC:
        return c + qc_step_as_f16(p, a, b, 0);
    case QC_MODEL_MMA_CHAIN:
        return qc_step_as_f16(p, a, b, c);
    case QC_MODEL_CDNA2:
        return qc_step_cdna2(p, a, b, c);
    case QC_MODEL_CDNA3:
        return qc_step_cdna3(p, a, b, c);
    case QC_MODEL_OWN:
        return p->arithmetic.datapath.step(a, b, p->step, c);
    default:
        return qc_step_fused(p, a, b, c);
    }
}

/* Returns how many of the `room` factors are real. The rest are zeros. */
static int load_block(const qc_problem *p, int64_t row, int64_t col, int64_t lane, qc_span positions, int room,
                      qc_factor *a, qc_factor *b) {
    positions.end = min_i64(positions.end, positions.begin + room);
    qc_load_factors(p, &p->a, row, lane, positions, a);
    qc_load_factors(p, &p->b, col, lane, positions, b);
    int count = (int)(positions.end - positions.begin);
    for (int i = count; i < room; i++)
        a[i] = b[i] = (qc_factor){0, ZERO_EXPONENT};
    return count;
}

static float run_exact_chain(const qc_problem *p, int64_t row, int64_t col, int64_t lane, qc_span positions,
                             float c) {
    qc_factor a[MAX_FUSED_LENGTH];
    qc_factor b[MAX_FUSED_LENGTH];
    qc_exact_sum sum = {{0}, 0};
    qc_exact_add(&sum, c);
    for (; positions.begin < positions.end; positions.begin += MAX_FUSED_LENGTH)
        for (int i = load_block(p, row, col, lane, positions, MAX_FUSED_LENGTH, a, b) - 1; i >= 0; i--)
            qc_exact_add(&sum, a[i].value * b[i].value);
    return (float)qc_exact_to_odd(&sum);
}

float qc_run_chain(const qc_problem *p, int64_t row, int64_t col, int64_t lane, qc_span positions, float c) {
    if (p->kind == QC_MODEL_EXACT)
        return run_exact_chain(p, row, col, lane, positions, c);
    qc_factor a[MAX_FUSED_LENGTH];
    qc_factor b[MAX_FUSED_LENGTH];
    int step = p->kind == QC_MODEL_FMA ? MAX_FUSED_LENGTH : p->step;
    for (; positions.begin < positions.end; positions.begin += step) {
        int count = load_block(p, row, col, lane, positions, step, a, b);
        if (p->kind != QC_MODEL_FMA)
            c = step_block(p, a, b, c);
        for (int i = 0; p->kind == QC_MODEL_FMA && i < count; i++)
            c = fmaf((float)a[i].value, (float)b[i].value, c);
    }
    return c;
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
