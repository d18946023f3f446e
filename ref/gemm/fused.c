/* The fused block of a tensor core, with every choice that a qc_datapath has. A product has at most 30 bits, so it
 * is exact in a double, and so is a sum of aligned terms. */
#include "gemm/cut.h"
#include "gemm/exact_sum.h"

static bool overflows_to_inf(const qc_datapath *path, qc_cut mode, bool negative) {
    if (path->overflow == QC_SUM_OVERFLOW_IEEE)
        return mode != QC_CUT_ODD && qc_cut_grows(mode, negative, 1, 0.75);
    return path->overflow == QC_SUM_OVERFLOW_INF;
}

/* A finite sum that is not zero, rounded to `bits` fraction bits within the accumulator's range. */
static float round_sum(const qc_problem *p, double sum, int bits, qc_cut mode) {
    const qc_datapath *path = &p->arithmetic.datapath;
    double rounded = qc_cut_to(sum, qc_exponent_of(sum, p->sums.lowest_exponent) - bits, mode);
    if (fabs(rounded) >= power_of_two(p->sums.highest_exponent + 1)) {
        double largest = (2 - power_of_two(-bits)) * power_of_two(p->sums.highest_exponent);
        return (float)copysign(overflows_to_inf(path, mode, sum < 0) ? INFINITY : largest, sum);
    }
    if (rounded == 0 || (path->flush_results && fabs(rounded) < power_of_two(p->sums.lowest_exponent)))
        return path->signed_zeros && sum < 0 ? -0.0F : 0.0F;
    return (float)rounded;
}

static float zero_sum(const qc_problem *p, const qc_factor *terms, int count, qc_cut mode) {
    int negatives = 0;
    for (int i = 0; p->arithmetic.datapath.signed_zeros && i < count; i++)
        negatives += signbit(terms[i].value) != 0;
    return negatives == count || (negatives > 0 && mode == QC_CUT_DOWN) ? -0.0F : 0.0F;
}

static double aligned_sum(const qc_problem *p, const qc_factor *terms, int count) {
    int largest = p->block.lowest_exponent;
    for (int i = 0; i < count; i++)
        largest = (int)max_i64(largest, terms[i].exponent);
    qc_cut mode = p->arithmetic.datapath.align;
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += qc_cut_to(terms[i].value, largest - p->block.fraction_bits, mode);
    return sum;
}

static void show_sum(const qc_problem *p, qc_traced_sum step, int bits, qc_cut mode) {
    step.last_place = qc_exponent_of(step.sum != 0 ? step.sum : 1, p->sums.lowest_exponent) - bits;
    step.is_tiny = step.sum != 0 && fabs(step.sum) < power_of_two(p->sums.lowest_exponent);
    step.overflows = fabs(qc_cut_to(step.sum, step.last_place, mode)) >= power_of_two(p->sums.highest_exponent + 1);
    p->observe(&step, p->observer_context);
}

/* `step` arrives with its terms. An addition that is not fused is exact until it is rounded. */
static float sum_terms(const qc_problem *p, qc_traced_sum step, int bits, qc_cut mode) {
    double plain_sum = 0;
    for (int i = 0; i < step.count; i++)
        plain_sum += step.terms[i].value;
    if (!isfinite(plain_sum))
        return (float)plain_sum;
    bool aligns = step.is_fused && p->arithmetic.datapath.align != QC_CUT_EXACT;
    step.sum = aligns ? aligned_sum(p, step.terms, step.count) : qc_sum_to_odd(step.terms, step.count);
    step.result = step.sum == 0 ? zero_sum(p, step.terms, step.count, mode) : round_sum(p, step.sum, bits, mode);
    if (p->observe)
        show_sum(p, step, bits, mode);
    return step.result;
}

/* c follows the `count` terms, and is summed only `with_c`. */
static float fuse(const qc_problem *p, const qc_factor *terms, int count, bool with_c) {
    return sum_terms(p, (qc_traced_sum){terms, count + with_c, true, with_c}, p->block.result_bits,
                     p->arithmetic.datapath.sum_rounding);
}

static qc_factor as_term(const qc_problem *p, float sum) {
    return (qc_factor){sum, qc_exponent_of(sum, p->sums.lowest_exponent)};
}

static float add(const qc_problem *p, float x, float y) {
    const qc_datapath *path = &p->arithmetic.datapath;
    return sum_terms(p, (qc_traced_sum){(qc_factor[]){{x}, {y}}, 2}, p->sums.fraction_bits,
                     path->joins_like_sums ? path->sum_rounding : QC_CUT_NEAREST_EVEN);
}

static float join_tree(const qc_problem *p, const float *sums, int count) {
    int left = (int)qc_first_subtree(count);
    return count == 1 ? sums[0] : add(p, join_tree(p, sums, left), join_tree(p, sums + left, count - left));
}

static float join(const qc_problem *p, float *sums, int count, float c) {
    const qc_datapath *path = &p->arithmetic.datapath;
    if (path->join == QC_JOIN_FUSED) {
        qc_factor terms[MAX_FUSED_LENGTH + 1];
        for (int i = 0; i < count; i++)
            terms[i] = as_term(p, sums[i]);
        terms[count] = as_term(p, c);
        return fuse(p, terms, count, path->c_at == QC_C_FIRST);
    }
    if (path->c_at == QC_C_FIRST)
        sums[0] = add(p, c, sums[0]);
    if (path->join == QC_JOIN_TREE)
        return join_tree(p, sums, count);
    for (int i = 1; path->join == QC_JOIN_SERIAL && i < count; i++)
        sums[0] = add(p, sums[0], sums[i]);
    for (; path->join == QC_JOIN_HALVES && count > 1; count = (count + 1) / 2)
        for (int i = 0; i < count / 2; i++)
            sums[i] = add(p, sums[i], sums[i + (count + 1) / 2]);
    return sums[0];
}

/* The term that starts at product `first`. Only block-scaled FP4 has several products in one. */
static qc_factor term_at(const qc_problem *p, const qc_factor *a, const qc_factor *b, int first) {
    qc_factor term = qc_product(a[first], b[first]);
    for (int i = first + 1; i < first + p->block.group; i++)
        term = (qc_factor){term.value + a[i].value * b[i].value,
                           (int)max_i64(term.exponent, a[i].exponent + b[i].exponent)};
    if (p->arithmetic.datapath.normalized)
        term.exponent = qc_exponent_of(term.value, ZERO_EXPONENT);
    return term;
}

/* The c of a dot may lie outside the accumulator's own numbers. */
static float admit(const qc_problem *p, float c) {
    const qc_datapath *path = &p->arithmetic.datapath;
    bool may_change = (path->sum_type != QC_SUM_F32 || path->flush_results) && isfinite(c) && c != 0;
    return may_change ? round_sum(p, c, p->sums.fraction_bits, QC_CUT_NEAREST_EVEN) : c;
}

float qc_step_fused(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c) {
    const qc_datapath *path = &p->arithmetic.datapath;
    int groups = path->group_length ? p->block.length / path->group_length : 1;
    int count = p->block.length / p->block.group / groups;
    float sums[MAX_FUSED_LENGTH] = {0};
    c = admit(p, c);
    for (int g = 0; g < groups; g++) {
        qc_factor terms[MAX_FUSED_LENGTH + 1];
        for (int i = 0; i < count; i++)
            terms[i] = term_at(p, a, b, (path->interleaved ? i * groups + g : g * count + i) * p->block.group);
        terms[count] = as_term(p, c);
        sums[g] = fuse(p, terms, count, g == 0 && path->c_at == QC_C_AMONG_TERMS);
    }
    float joined = join(p, sums, groups, c);
    return path->c_at == QC_C_LAST ? add(p, joined, c) : joined;
}

/* Two 16-bit blocks, the first with the k whose k % 4 < 2. */
float qc_step_as_f16(const qc_problem *p, const qc_factor *a, const qc_factor *b, float c) {
    for (int half = 0; half < 2; half++) {
        qc_factor terms[MMA_SYNC_STEP / 2 + 1];
        for (int i = 0; i < MMA_SYNC_STEP / 2; i++) {
            int k = i / 2 * 4 + 2 * half + i % 2;
            terms[i] = qc_product(a[k], b[k]);
        }
        terms[MMA_SYNC_STEP / 2] = as_term(p, c);
        c = fuse(p, terms, MMA_SYNC_STEP / 2, true);
    }
    return c;
}
