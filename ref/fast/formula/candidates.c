#include "fast/formula/candidates.h"

#include <math.h>

fast_candidates fast_candidates_around(qc_sum_range range, float own) {
    return (fast_candidates){range, {own, own}, 0};
}

static bool take(bool *is_left, float value, float *sum) {
    if (!*is_left)
        return false;
    *is_left = false;
    *sum = value;
    return true;
}

static bool step_outward(fast_candidates *candidates, int side, float *sum) {
    const qc_sum_range *range = &candidates->range;
    float direction = side ? -1 : 1;
    float end = candidates->ends[side];
    float next = nextafterf(end, direction * INFINITY);
    if (isfinite(end) && fabs((double)next - end) < range->quantum)
        next = (float)(end + direction * range->quantum);
    if (!range->finite || !isfinite(next) || fabs(next - range->sum) > range->bound)
        return false;
    *sum = candidates->ends[side] = next + 0.0F;
    return true;
}

bool fast_next_candidate(fast_candidates *candidates, float *sum) {
    qc_sum_range *range = &candidates->range;
    int side = candidates->side;
    candidates->side = !side;
    return take(&range->nan, NAN, sum) || take(&range->positive_infinity, INFINITY, sum) ||
           take(&range->negative_infinity, -INFINITY, sum) || step_outward(candidates, side, sum) ||
           step_outward(candidates, !side, sum);
}
