/* The reference's outputs beside the given ones, and which elements differ. */
#include "explain/inquiry.h"

#include <math.h>
#include <quantcheck/fast.h>

#include "judge/bounded.h"
#include "judge/judge.h"
#include "ops/product.h"

#define STEEPEST_GELU 1.13
#define APPROXIMATION 0x1p-10 /* of tanh.approx, the coarsest in use */

bool compute_reference(const test_case *c, const operands *set) {
    qc_call call = bind_call(c, set);
    qc_arithmetic exact = {sizeof exact, "exact", .promote = c->arithmetic.promote};
    if (c->op->is_product && !c->arithmetic.model)
        call.arithmetic = &exact;
    return qc_fast_run(&call, qc_best_isa(), NULL) == QC_OK;
}

/* Only for a picture and for fitting. The verdict on a bounded case is always the judge's. */
static float *find_slack(const inquiry *q) {
    const operand *d = find_operand(&q->want, "out.d");
    if (q->c->op != &gemm_op || !d)
        return NULL;
    qc_call call = bind_call(q->c, &q->want);
    qc_enclosure *sums = allocate_data(element_count(d) * (int64_t)sizeof *sums, &(qc_error){0});
    float *slack = allocate_data(element_count(d) * (int64_t)sizeof *slack, &(qc_error){0});
    bool found = sums && slack && qc_fast_enclose(&call, 0, d->tensor.rows, sums, NULL) == QC_OK;
    for (int64_t i = 0; found && i < element_count(d); i++)
        slack[i] = (float)((order_is_known(q->c) ? 0 : STEEPEST_GELU * sums[i].radius) +
                           (has_activation(q->c) ? APPROXIMATION * fabs(sums[i].value) : 0) +
                           ldexp(fabs((double)value_of(d, i)), -d->format->mantissa_bits));
    free(sums);
    if (!found)
        free(slack);
    return found ? slack : NULL;
}

static bool differs(const inquiry *q, const operand *want, const operand *got, int64_t i) {
    if (code_of(want, i) == code_of(got, i))
        return false;
    if (q->how == LENIENT && !q->c->op->moves_bits && isnan(value_of(want, i)) && isnan(value_of(got, i)))
        return false;
    return !q->slack || !(fabsf(value_of(want, i) - value_of(got, i)) <= q->slack[i]);
}

static bool mark_wrong(inquiry *q, size_t index) {
    const operand *want = &q->want.items[index];
    uint8_t *wrong = q->wrong[index] = allocate_data(element_count(want), &(qc_error){0});
    if (!wrong)
        return false;
    memset(wrong, 0, (size_t)element_count(want));
    if (q->how == LENIENT && q->c->recipe.rounding == QC_ROUND_C_CAST && starts_with(want->name, "out.q")) {
        qc_call call = bind_call(q->c, &q->want);
        qc_mark_undefined(&call, same(want->name, "out.q_columnwise"), wrong, NULL);
    }
    uint8_t *free_padding = q->c->padding == PADDING_ANY ? padding_mask(want) : NULL;
    for (int64_t i = 0; i < element_count(want); i++) {
        bool excused = wrong[i] || (free_padding && free_padding[i % want->tensor.cols]);
        wrong[i] = !excused && differs(q, want, &q->got->items[index], i);
        q->wrong_count[index] += wrong[i];
    }
    free(free_padding);
    return true;
}

bool inquiry_open(inquiry *q, const test_case *c, const operands *got, leniency how) {
    *q = (inquiry){c, got, how, choose_judge(c, false) == JUDGE_BOUNDED};
    qc_error error;
    if (!fork_outputs(got, &q->want, &error) || !compute_reference(c, &q->want))
        return false;
    if (!q->bounded)
        q->mismatches = count_mismatches(c, &q->want, got, how, NULL);
    json_t *details = json_array();
    bool opened = !q->bounded || count_out_of_bounds(c, got, order_is_known(c), &q->mismatches, details, &error);
    json_decref(details);
    q->slack = q->bounded ? find_slack(q) : NULL;
    for (size_t i = 0; opened && i < got->count; i++)
        if (got->items[i].is_output && got->items[i].tensor.data && (!q->bounded || q->slack))
            opened = mark_wrong(q, i);
    return opened;
}

void inquiry_close(inquiry *q) {
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        free(q->wrong[i]);
    free(q->slack);
    free_operands(&q->want, true);
}
