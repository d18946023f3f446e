/* The reference's outputs beside the given ones, and which elements differ. */
#include "explain/inquiry.h"

#include <math.h>
#include <quantcheck/row_sums.h>

#include "judge/judge.h"

bool compute_reference(const test_case *c, const operands *set) {
    test_case closed = *c;
    if (c->op->bound)
        c->op->bound->close(&closed);
    qc_call call = bind_call(&closed, set);
    return qc_fast_run(&call, qc_best_isa(), NULL) == QC_OK;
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
    uint8_t *exempt = exempt_mask(q->c, &q->want, want, q->how);
    uint8_t *free_padding = q->c->padding == PADDING_ANY ? padding_mask(want) : NULL;
    for (int64_t i = 0; i < element_count(want); i++) {
        bool excused = (exempt && exempt[i]) || (free_padding && free_padding[i % want->tensor.cols]);
        wrong[i] = !excused && differs(q, want, &q->got->items[index], i);
        q->wrong_count[index] += wrong[i];
    }
    free(free_padding);
    free(exempt);
    return true;
}

/* A kernel may sum in any order, so each row is compared under the sum that suits it best. */
static void take_witnesses(const inquiry *q) {
    const char *formula = case_recipe(q->c).formula;
    float *sums = formula && strstr(formula, "row_sum") ? allocate_data(case_rows(q->c) * 4, &(qc_error){0}) : NULL;
    qc_call expected = bind_call(q->c, &q->want);
    qc_call observed = bind_call(q->c, q->got);
    if (sums && qc_find_row_sums(&expected, &observed, sums, &(qc_witnesses){0}, NULL) != QC_OK)
        compute_reference(q->c, &q->want);
    free(sums);
}

bool inquiry_open(inquiry *q, const test_case *c, const operands *got, leniency how) {
    static const explainer none;
    const open_bound *within = c->op->bound && c->op->bound->is_open(c) ? c->op->bound : NULL;
    *q = (inquiry){c, got, how, c->op->explainer ? c->op->explainer : &none, within != NULL};
    qc_error error;
    if (!fork_outputs(got, &q->want, &error) || !compute_reference(c, &q->want))
        return false;
    take_witnesses(q);
    if (!q->bounded)
        q->mismatches = count_mismatches(c, &q->want, got, how, NULL);
    bool opened = !within || within->count_outside(c, got, &q->mismatches, &error);
    q->slack = within ? within->find_slack(c, &q->want) : NULL;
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
