#include "trial/experiments.h"

#include "explain/explain.h"

#define STEADY_RUNS 3

/* The trial's stage and inputs, with outputs and a result of its own. */
static bool begin_rerun(const trial *t, trial *again) {
    *again = *t;
    again->result = blank_result();
    again->judging.c = &again->c;
    again->judging.got = &again->got;
    again->judging.result = &again->result;
    return fork_outputs(&t->got, &again->got, &(qc_error){0});
}

static void end_rerun(trial *again) {
    free_operands(&again->got, true);
    free_result(&again->result);
}

/* Padding that may hold anything may also move. */
static bool same_outputs(const trial *a, const trial *b) {
    return count_mismatches(&a->c, &a->got, &b->got, STRICT, NULL) == 0;
}

static bool rerun(trial *again, poison with) {
    again->result.verdict = PASS;
    return trial_execute(again, with) || again->result.verdict == WRONG;
}

/* A change counts only if it comes twice, since an unsteady backend can give one at any time. */
static bool moves_with(const trial *t, trial *first, trial *second, poison with, bool *unsteady) {
    if (!rerun(first, with) || same_outputs(first, t) || !rerun(second, with))
        return false;
    *unsteady |= !same_outputs(first, second);
    return true;
}

static bool has_far_rows(const trial *t) {
    for (size_t i = 0; i < t->staged.set.count; i++) {
        const qc_tensor *tensor = &t->staged.set.items[i].tensor;
        if ((tensor->rows - 1) * tensor->stride > INT32_MAX && tensor->stride > t->got.items[i].tensor.stride)
            return true;
    }
    return false;
}

static bool passes_when_dense(const trial *t, poison with) {
    trial dense;
    bool passed = begin_rerun(t, &dense);
    dense.staged = (stage){0};
    dense.c.stride = dense.c.out_stride = (row_stride){0, true};
    passed = passed && rerun(&dense, with) && judge_outputs(&dense.judging, &(qc_error){0}) &&
             dense.result.verdict == PASS;
    enter_backend(t->by->under_test);
    stage_close(&dense.staged);
    leave_backend(t->by->under_test);
    end_rerun(&dense);
    return passed;
}

void explain_trial(trial *t, poison with) {
    poison other = poisons[with.output == poisons[0].output];
    trial first;
    trial second;
    bool ready = begin_rerun(t, &first);
    ready &= begin_rerun(t, &second);
    observations seen = {.damaged = t->damaged, .repoisoned = &first.got, .poisons = {with.output, other.output}};
    seen.passes_when_dense = has_far_rows(t) && passes_when_dense(t, with);
    if (ready && !seen.damaged && !seen.passes_when_dense) {
        seen.follows_padding = moves_with(
            t, &first, &second, (poison){with.output, other.around_input, other.layout_padding}, &seen.unsteady);
        seen.follows_poison = moves_with(
            t, &first, &second, (poison){other.output, with.around_input, with.layout_padding}, &seen.unsteady);
        for (int run = 0; run < STEADY_RUNS && !seen.unsteady; run++)
            seen.unsteady = rerun(&second, with) && !same_outputs(&second, t);
    }
    explain_outputs(&t->c, &t->got, t->judging.how, &seen, false, &t->result);
    end_rerun(&first);
    end_rerun(&second);
}
