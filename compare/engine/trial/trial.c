#include "trial/trial.h"

#include "cases/elements.h"
#include "trial/experiments.h"

static bool is_unrefuted(const qc_result *result) {
    return result->verdict == PASS || result->verdict == INCONCLUSIVE;
}

leniency leniency_for(const backend *b) {
    return b->api.strict ? STRICT : LENIENT;
}

bool trial_begin(trial *t, const tester *by, const test_case *c) {
    *t = (trial){.by = by, .c = *c, .result = blank_result()};
    t->result.id = case_id(c);
    const backend *b = by->under_test;
    qc_error error;
    if (!accept_step(&t->result, describe_operands(c, &t->want, &error), &error))
        return false;
    operands strided = t->want;
    for (size_t i = 0; i < strided.count; i++)
        strided.items[i].tensor.stride = staged_stride(c, &strided.items[i]);
    qc_call call = bind_call(&t->c, &strided);
    enter_backend(b);
    qc_status status = backend_supports(b, &call, &strided, &error);
    leave_backend(b);
    if (status == QC_OK && c->op->declare)
        status = c->op->declare(b, &call, &t->c, &t->result, &error);
    if (status == QC_OK && !check_memory(&t->want, &error))
        status = QC_UNSUPPORTED;
    t->judging = (judgement){
        &t->c, &t->got, &t->want, leniency_for(b), oracle_for(b, &t->want), is_fast_path(b), .result = &t->result};
    return accept_status(&t->result, status, &error);
}

bool trial_is_evidence(trial *t) {
    qc_call call = bind_call(&t->c, &t->want);
    if (!t->by->under_test->built_in || qc_fast_covers(&call))
        return true;
    give_verdict(&t->result, UNSUPPORTED,
                 "the CPU has only the scalar code for this, which can only be compared with itself");
    t->result.judged = QC_JUDGED_NOTHING;
    t->result.compared = 0;
    return false;
}

bool trial_make_inputs(trial *t) {
    qc_error error;
    bool made = make_case_inputs(&t->c, t->by->own_input, &t->want, &error);
    t->judging.inputs_are_generated = true;
    return accept_step(&t->result, made, &error);
}

void trial_borrow_inputs(trial *t, const operands *given) {
    for (size_t i = 0; i < given->count; i++)
        if (!given->items[i].is_output) {
            t->want.items[i].tensor.data = given->items[i].tensor.data;
            t->want.items[i].borrowed = true;
        }
}

bool trial_prepare(trial *t) {
    qc_error error;
    return accept_step(
        &t->result, allocate_operands(&t->want, true, &error) && fork_outputs(&t->want, &t->got, &error), &error);
}

/* What may hold anything must not reach a digest. */
static void blank_exempt_outputs(const trial *t) {
    for (const operand *item = t->got.items; item < t->got.items + t->got.count; item++) {
        uint8_t *exempt = item->is_output ? exempt_mask(&t->c, &t->got, item, STRICT) : NULL;
        for (int64_t i = 0; exempt && i < element_count(item); i++)
            if (exempt[i])
                put_code_at(item, i, 0);
        free(exempt);
    }
}

bool trial_execute(trial *t, poison with) {
    const backend *b = t->by->under_test;
    qc_error error = {"the backend gave no reason"};
    text damage = {0};
    fill_input_padding(&t->c, &t->got, needs_zero_padding(&t->c) ? 0 : with.layout_padding);
    enter_backend(b);
    qc_status status = t->staged.set.count ? QC_OK : stage_open(&t->staged, b, &t->c, &t->got, &error);
    if (status == QC_OK)
        status = stage_upload_inputs(&t->staged, &t->got, with, &error);
    if (status == QC_OK)
        status = stage_poison_outputs(&t->staged, with, &error);
    if (status == QC_OK)
        status = backend_run(b, &t->c, &t->staged.set, &error);
    if (status == QC_OK)
        status = stage_download_outputs(&t->staged, &t->got, with, &damage, &error);
    if (status == QC_OK)
        status = stage_verify_inputs(&t->staged, &t->got, with, &damage, &error);
    leave_backend(b);
    if (status == QC_OK)
        blank_exempt_outputs(t);
    t->damaged = accept_status(&t->result, status, &error) && damage.length;
    if (t->damaged)
        give_verdict(&t->result, WRONG, damage.chars);
    text_free(&damage);
    return is_unrefuted(&t->result);
}

/* A bound would let through two runs that differ, though a race or padding is all that can part them. */
static void compare_with_first_run(trial *t, int64_t run) {
    qc_result *result = &t->result;
    if (run == 0) {
        result->digest = digest_outputs(&t->got);
        return;
    }
    if (result->judged != QC_JUDGED_EXACT && is_unrefuted(result) && !repeats_first_run(&t->judging))
        give_verdict(result, WRONG, "two runs gave different bits");
    if (result->verdict == WRONG)
        result->failed_run = run + 1;
}

bool trial_judge(trial *t, int runs) {
    int64_t least = max_i64(runs, t->by->least_runs);
    double until = seconds_now() + t->by->least_seconds;
    int64_t run = 0;
    for (; (run < least || seconds_now() < until) && is_unrefuted(&t->result); run++) {
        if (!trial_execute(t, poisons[run % 2]) && t->result.verdict != WRONG)
            return false;
        qc_error error;
        accept_step(&t->result, judge_outputs(&t->judging, &error), &error);
        if (t->damaged && t->result.verdict != ERROR)
            t->result.verdict = WRONG;
        compare_with_first_run(t, run);
    }
    t->result.runs = run > runs ? run : 0;
    if (t->result.verdict == WRONG && !t->by->verdict_only) {
        if (t->by->on_wrong)
            t->by->on_wrong(t);
        explain_trial(t, poisons[(run + 1) % 2]);
    }
    return is_unrefuted(&t->result);
}

qc_result trial_end(trial *t) {
    if (t->staged.set.count) {
        enter_backend(t->by->under_test);
        stage_close(&t->staged);
        leave_backend(t->by->under_test);
    }
    free_operands(&t->got, true);
    free_operands(&t->want, true);
    free_operands(&t->want, false);
    return t->result;
}

static bool run_trial(trial *t, const tester *by, const test_case *c) {
    return trial_begin(t, by, c) && trial_make_inputs(t) && trial_prepare(t) && trial_judge(t, 2) &&
           trial_is_evidence(t);
}

static qc_result try_further_case(const test_case *c, const void *by) {
    trial t;
    run_trial(&t, by, c);
    return trial_end(&t);
}

void try_follow_ups(const tester *by, const test_case *c, const test_case *declared, qc_result *result) {
    if (c->op->follow_up && is_unrefuted(result))
        c->op->follow_up(c, declared, (case_runner){try_further_case, by}, result);
}

qc_result try_case(const tester *by, const test_case *c) {
    trial t;
    if (run_trial(&t, by, c) && !by->verdict_only) {
        if (c->op->measure_error)
            c->op->measure_error(&t.c, &t.got, &t.result);
        if (by->on_pass)
            by->on_pass(&t);
    }
    qc_result result = trial_end(&t);
    try_follow_ups(by, c, &t.c, &result);
    return result;
}
