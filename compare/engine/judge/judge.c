#include "judge/judge.h"

#include "files/results.h"
#include "inputs/pattern.h"
#include "inputs/random.h"
#include "judge/bounded.h"
#include "judge/oracle.h"
#include "ops/product.h"

#define LEAST_SAMPLES 256

bool order_is_known(const test_case *c) {
    return c->arithmetic.model && !c->arithmetic.unexplained;
}

judge choose_judge(const test_case *c, bool testing_fast_path) {
    if (!c->op->is_product)
        return JUDGE_EXACT;
    if (!order_is_known(c) || (has_activation(c) && c->arithmetic.approximate))
        return JUDGE_BOUNDED;
    return testing_fast_path && is_too_slow_for_scalar(c) ? JUDGE_SAMPLED : JUDGE_EXACT;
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

static int64_t take_sample(const test_case *c, const operands *want, const operands *got) {
    for (size_t i = 0; i < got->count; i++)
        if (got->items[i].is_output)
            parallel_copy(want->items[i].tensor.data, got->items[i].tensor.data, operand_bytes(&got->items[i]));
    qc_call call = bind_call(c, want);
    if (c->op != &grouped_gemm_op)
        return recompute_sample(&call, data_seed(c, "sample"));
    int64_t count = 0;
    for (qc_group group = {0}; qc_next_group(&call, &group);)
        count += recompute_sample(&group.call, data_seed(c, "sample") + (uint32_t)group.next);
    return count;
}

bool apply_judge(judge which, const test_case *c, const operands *want, const operands *got, leniency how,
                 json_t *result, qc_error *error) {
    static const char *const names[] = {"exact", "bounded", "sampled"};
    put_string(result, "judged", names[which]);
    put_integer(result, "compared", count_compared(got));
    if (which == JUDGE_SAMPLED)
        put_integer(result, "sampled", take_sample(c, want, got));

    json_t *details = json_array();
    int64_t mismatches = which == JUDGE_BOUNDED ? 0 : count_mismatches(c, want, got, how, details);
    /* The fast path must not vouch for itself, so a sampled case is bounded as if its order were unknown. */
    bool judged =
        which == JUDGE_EXACT || mismatches > 0 ||
        count_out_of_bounds(c, got, which == JUDGE_BOUNDED && order_is_known(c), &mismatches, details, error);
    if (mismatches > 0) {
        set_verdict(result, WRONG, NULL);
        put_integer(result, "mismatches", mismatches);
        json_object_set(result, "outputs", details);
    }
    json_decref(details);
    return judged;
}
