/* Judging a file against the reference, with no backend and no worker. */
#include "explain/explain.h"
#include "judge/judge.h"
#include "judge/oracle.h"
#include "ops/product.h"

bool judge_stored_outputs(test_case *c, const operands *got, json_t *result, qc_error *error) {
    if (c->op->is_product && !case_has(c, "activation"))
        c->arithmetic.approximate = has_activation(c);
    tighten_for_erf(c, got);
    judge which = choose_judge(c, false);
    operands want = {0};
    bool judged = (which != JUDGE_EXACT || (fork_outputs(got, &want, error) &&
                                            consult_oracle(choose_oracle(&want, false), c, &want, error))) &&
                  apply_judge(which, c, &want, got, LENIENT, result, error);
    free_operands(&want, true);
    return judged;
}
