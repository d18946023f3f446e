/* Which judge a GEMM gets. */
#include <math.h>

#include "bound/sum_error.h"
#include "inputs/agreeing.h"
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "product/findings.h"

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

static bool inspect(const test_case *c, const operands *got, sum_source source, inspection *seen, qc_error *error) {
    qc_call call = bind_call(c, got);
    return inspect_outputs(&call, keys_named_in(c), source, seen, error);
}

/* The fast path must not vouch for itself, so the rest is bounded as if the order were unknown. */
static bool judge_sample(judgement *j, qc_error *error) {
    j->result->judged = QC_JUDGED_SAMPLED;
    j->result->sampled = solve_sample(j->c, j->want, j->got);
    if (count_mismatches(j->c, j->want, j->got, j->how, j->result) > 0)
        return true;
    inspection seen;
    if (!inspect(j->c, j->got, SUMS_SCREENED, &seen, error))
        return false;
    report_impossible(j->got, &seen, j->result);
    return true;
}

/* The bound on an approximate GELU is wider than the gap between its tanh and erf forms. */
static bool judge_as_erf(judgement *j, const test_case *known, qc_error *error) {
    *j->c = *known;
    edit_product(j->c)->arithmetic.approximate = 0;
    give_verdict(j->result, WRONG, "the outputs lie within the bounds, but they are another function's");
    return judge_exactly(j, error);
}

static bool judge_agreed(judgement *j, qc_error *error) {
    inspection seen;
    if (!inspect(j->c, j->got, SUMS_AGREED, &seen, error))
        return false;
    j->result->judged = QC_JUDGED_BOUNDED;
    bool may_be_partials =
        pattern_find(j->c->pattern)->agreeing == &agreeing_partials && may_have_narrow_partials(j->c);
    if (seen.impossible > 0 && may_be_partials) {
        if (!inspect(j->c, j->got, SUMS_SCREENED, &seen, error))
            return false;
        if (seen.impossible == 0)
            give_verdict(j->result, INCONCLUSIVE,
                         "small terms are lost across K, as when split-K's sums are held in the output's type; "
                         "partials=out allows that, and partials=f32 makes it wrong");
    }
    if (!report_impossible(j->got, &seen, j->result) && j->result->verdict == PASS)
        j->result->bound_share = seen.largest_share;
    return true;
}

static bool judge_approximate(judgement *j, qc_error *error) {
    if (j->earlier_runs == 0 && is_erf_gelu(j->c, j->got))
        return judge_as_erf(j, j->c, error);
    product_finding found = {0};
    if (!inspect(j->c, j->got, SUMS_KNOWN, &found.seen, error))
        return false;
    /* Where the bound is too wide to mean anything, the reference's own bits still pass. */
    if (!found.seen.impossible && !earns_pass(&found.seen)) {
        if (!j->is_solved && !consult_oracle(j->oracle, j->c, j->want, error))
            return false;
        j->is_solved = true;
        if (count_mismatches(j->c, j->want, j->got, j->how, NULL) == 0)
            return judge_exactly(j, error);
    }
    report_bound(j, &found);
    return true;
}

static bool judge_unnamed(judgement *j, qc_error *error) {
    qc_call call = bind_call(j->c, j->got);
    product_finding found;
    if (!examine_unnamed(&call, keys_named_in(j->c), &found, error))
        return false;
    if (found.match.found) {
        found.match.arithmetic.approximate = !found.identified;
        for (size_t i = 0; i < found.match.alternative_count; i++)
            found.match.alternatives[i].approximate = 0;
        test_case known = pinned_case(j->c, &found.match.arithmetic);
        if (!found.identified && is_erf_gelu(&known, j->got))
            return judge_as_erf(j, &known, error);
        report_match(j->c, &found.match, j->result);
    }
    if (found.identified)
        j->result->judged = QC_JUDGED_IDENTIFIED;
    else
        report_bound(j, &found);
    return true;
}

/* The bound that backs a sample holds for the named models alone. */
static bool may_be_sampled(const test_case *c) {
    return is_too_slow_for_scalar(c) && !qc_has_datapath(&product_of(c)->arithmetic);
}

bool judge_gemm(judgement *j, qc_error *error) {
    if (!is_open(j->c))
        return j->testing_fast_path && may_be_sampled(j->c) ? judge_sample(j, error) : judge_exactly(j, error);
    if (repeats_first_run(j))
        return true;
    if (has_agreeing_inputs(j))
        return judge_agreed(j, error);
    return order_is_known(j->c) ? judge_approximate(j, error) : judge_unnamed(j, error);
}

bool judge_dot(judgement *j, qc_error *error) {
    if (order_is_known(j->c))
        return judge_exactly(j, error);
    qc_call call = bind_call(j->c, j->got);
    product_match match = {0};
    if (count_distinct_outputs(&call) >= LEAST_DISTINCT_OUTPUTS &&
        !search_product(&call, keys_named_in(j->c), K_WHOLE, NULL, &match, error))
        return false;
    if (match.found) {
        j->result->judged = QC_JUDGED_IDENTIFIED;
        report_match(j->c, &match, j->result);
    } else {
        give_verdict(j->result, INCONCLUSIVE,
                     "a dot tests an accumulator, and these outputs identify none; a case that names a model would "
                     "settle it");
    }
    return true;
}

static void take_as_exact(test_case *c) {
    qc_arithmetic *order = &edit_product(c)->arithmetic;
    if (!order->model)
        *order = (qc_arithmetic){sizeof *order, "exact", .promote = order->promote,
                                 .scale_at = has_integer_weights(c) ? order->scale_at : QC_SCALE_PRODUCTS};
}

static bool count_outside(const test_case *c, const operands *got, int64_t *outside, qc_error *error) {
    sum_source source = order_is_known(c)                    ? SUMS_KNOWN
                        : pattern_find(c->pattern)->agreeing ? SUMS_AGREED
                                                             : SUMS_SCREENED;
    inspection seen;
    bool counted = inspect(c, got, source, &seen, error);
    *outside = seen.impossible;
    return counted;
}

static float *find_slack(const test_case *c, const operands *want) {
    const operand *d = output_with(want, ROLE_VALUES);
    if (!d || input_with(want, ROLE_SIZES))
        return NULL;
    qc_call call = bind_call(c, want);
    qc_sum_profile *sums = allocate_data(element_count(d) * (int64_t)sizeof *sums, &(qc_error){0});
    float *slack = allocate_data(element_count(d) * (int64_t)sizeof *slack, &(qc_error){0});
    bool found = sums && slack && qc_fast_profile(&call, 0, d->tensor.rows, sums, NULL) == QC_OK;
    accumulator_limits limits = legitimate_limits(&call, keys_named_in(c));
    bool sums_are_known = order_is_known(c) || pattern_find(c->pattern)->agreeing;
    for (int64_t i = 0; found && i < element_count(d); i++) {
        double sum = sums[i].sum * sums[i].scale;
        interval range = sums_are_known ? around(sum, 0) : enclose_sum(&limits, &sums[i]);
        slack[i] = (float)(STEEPEST_GELU * fmax(range.high - sum, sum - range.low) +
                           (has_activation(c) ? APPROXIMATION * fabs(sum) : 0) +
                           ldexp(fabs((double)value_of(d, i)), -d->format->mantissa_bits));
    }
    free(sums);
    if (!found)
        free(slack);
    return found ? slack : NULL;
}

const open_bound gemm_bound = {is_open, take_as_exact, count_outside, find_slack};
