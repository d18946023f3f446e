/* Which judge a GEMM gets. */
#include <math.h>

#include "inputs/pattern.h"
#include "inputs/random.h"
#include "product/bounded.h"
#include "product/product.h"

#define LEAST_SAMPLES 256
#define STEEPEST_GELU 1.13
#define APPROXIMATION 0x1p-10 /* of tanh.approx, the coarsest in use */

static bool is_open(const test_case *c) {
    return !order_is_known(c) || (has_activation(c) && product_of(c)->arithmetic.approximate);
}

/* Overwrites a sample of the outputs with the scalar code's: at least one in every row and in every column. */
static int64_t recompute_sample(const qc_call *call, uint32_t seed) {
    const qc_tensor *output = call->out_d ? call->out_d : call->out_q;
    int64_t unit = call->out_d ? 1 : QC_SWIGLU_BLOCK;
    int64_t across = output->cols / unit;
    if (output->rows == 0 || across == 0)
        return 0;
    int64_t per_row = min_i64(ceil_div(max_i64(across, LEAST_SAMPLES / unit), output->rows), across);
    int64_t shift = scramble(seed) % across;
#pragma omp parallel for collapse(2) schedule(dynamic, 8)
    for (int64_t row = 0; row < output->rows; row++)
        for (int64_t i = 0; i < per_row; i++)
            qc_multiply_part(call, row, (shift + row * per_row + i) % across * unit, unit, NULL);
    return output->rows * per_row * unit;
}

static int64_t solve_sample(const test_case *c, const operands *want, const operands *got) {
    for (size_t i = 0; i < got->count; i++)
        if (got->items[i].is_output)
            parallel_copy(want->items[i].tensor.data, got->items[i].tensor.data, operand_bytes(&got->items[i]));
    qc_call call = bind_call(c, want);
    int64_t count = 0;
    for (gemm_walk w = {&call}; next_gemm(&w);)
        count += recompute_sample(w.call, data_seed(c, "sample") + (uint32_t)w.group.next);
    return count;
}

static bool judge_within_bounds(judgement *j, bool sums_are_known, qc_error *error) {
    qc_wrong_output outside;
    if (!count_out_of_bounds(j->c, j->got, sums_are_known, &outside, error))
        return false;
    add_wrong_output(j->result, &outside);
    return true;
}

/* The fast path must not vouch for itself, so the rest is bounded as if the order were unknown. */
static bool judge_sample(judgement *j, qc_error *error) {
    j->result->judged = QC_JUDGED_SAMPLED;
    j->result->sampled = solve_sample(j->c, j->want, j->got);
    return count_mismatches(j->c, j->want, j->got, j->how, j->result) > 0 || judge_within_bounds(j, false, error);
}

bool judge_gemm(judgement *j, qc_error *error) {
    if (!is_open(j->c))
        return j->testing_fast_path && is_too_slow_for_scalar(j->c) ? judge_sample(j, error)
                                                                    : judge_exactly(j, error);
    /* The bound on an approximate GELU is wider than the gap between its tanh and erf forms. */
    if (j->earlier_runs == 0 && order_is_known(j->c) && is_erf_gelu(j->c, j->got)) {
        edit_product(j->c)->arithmetic.approximate = 0;
        give_verdict(j->result, WRONG, "the outputs lie within the bounds, but they are another function's");
        return judge_exactly(j, error);
    }
    j->result->judged = QC_JUDGED_BOUNDED;
    return judge_within_bounds(j, order_is_known(j->c), error);
}

/* A bound on ordinary inputs is loose. On these it is no wider than the output's rounding. */
bool follow_up_gemm(const test_case *declared, const qc_result *so_far, size_t index, test_case *next) {
    return index == 0 && so_far->judged == QC_JUDGED_BOUNDED && !order_is_known(declared) &&
           !same(next->pattern, "integers") && case_set(next, "pattern", "integers", &(qc_error){0});
}

static void take_as_exact(test_case *c) {
    qc_arithmetic *order = &edit_product(c)->arithmetic;
    if (!order->model)
        *order = (qc_arithmetic){sizeof *order, "exact", .promote = order->promote};
}

static bool count_outside(const test_case *c, const operands *got, int64_t *outside, qc_error *error) {
    qc_wrong_output found;
    bool counted = count_out_of_bounds(c, got, order_is_known(c), &found, error);
    *outside = found.mismatches;
    return counted;
}

static float *find_slack(const test_case *c, const operands *want) {
    const operand *d = output_with(want, ROLE_VALUES);
    if (!d || input_with(want, ROLE_SIZES))
        return NULL;
    qc_call call = bind_call(c, want);
    qc_enclosure *sums = allocate_data(element_count(d) * (int64_t)sizeof *sums, &(qc_error){0});
    float *slack = allocate_data(element_count(d) * (int64_t)sizeof *slack, &(qc_error){0});
    bool found = sums && slack && qc_fast_enclose(&call, 0, d->tensor.rows, sums, NULL) == QC_OK;
    for (int64_t i = 0; found && i < element_count(d); i++)
        slack[i] = (float)((order_is_known(c) ? 0 : STEEPEST_GELU * sums[i].radius) +
                           (has_activation(c) ? APPROXIMATION * fabs(sums[i].value) : 0) +
                           ldexp(fabs((double)value_of(d, i)), -d->format->mantissa_bits));
    free(sums);
    if (!found)
        free(slack);
    return found ? slack : NULL;
}

const open_bound gemm_bound = {is_open, take_as_exact, count_outside, find_slack};
