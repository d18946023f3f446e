#include "judge/judge.h"

#include "cases/op.h"

bool judge_exactly(judgement *j, qc_error *error) {
    if (!j->is_solved && !consult_oracle(j->oracle, j->c, j->want, error))
        return false;
    j->is_solved = true;
    j->result->judged = QC_JUDGED_EXACT;
    return count_mismatches(j->c, j->want, j->got, j->how, j->result) == 0 || !j->oracle.is_fast ||
           confirm_with_scalar(j->c, j->want, j->got, error);
}

void note_compared(judgement *j) {
    j->result->compared = count_compared(j->got);
    for (size_t i = 0; i < j->got->count; i++)
        if (j->got->items[i].is_output && !j->got->items[i].tensor.data)
            strings_intern(&j->result->not_compared, j->got->items[i].name);
}

bool repeats_first_run(judgement *j) {
    if (!j->is_hashed && j->earlier_runs > 0) {
        char *digest = digest_outputs(j->got);
        j->is_hashed = true;
        j->is_repeat = same(digest, j->result->digest);
        free(digest);
    }
    return j->is_repeat;
}

bool judge_outputs(judgement *j, qc_error *error) {
    j->is_hashed = j->is_repeat = false;
    note_compared(j);
    bool judged = (j->c->op->judge ? j->c->op->judge : judge_exactly)(j, error);
    j->earlier_runs++;
    return judged;
}

bool judge_stored_outputs(test_case *c, const operands *got, const oracle *with, qc_result *result,
                          qc_error *error) {
    qc_call call = bind_call(c, got);
    if (c->op->declare && c->op->declare(NULL, &call, c, result, error) != QC_OK)
        return false;
    operands want;
    judgement j = {c, got, &want, LENIENT, with ? *with : quickest_oracle(got), .result = result};
    j.oracle.is_fast |= is_too_slow_for_scalar(c);
    bool judged = fork_outputs(got, &want, error) && judge_outputs(&j, error);
    free_operands(&want, true);
    return judged;
}
