#include "identify/identify.h"

#include "cases/op.h"
#include "cases/vector.h"
#include "judge/judge.h"

static bool identify_by_judging(const char *id, const tensor_list *given, qc_result *result, qc_error *error) {
    vector v;
    if (!bind_tensors(id, given, OUTPUTS_NEEDED, &v, error))
        return false;
    result->id = case_id(&v.c);
    bool judged = judge_stored_outputs(&v.c, &v.set, NULL, result, error);
    if (judged && result->verdict == PASS && result->judged == QC_JUDGED_EXACT)
        replace_string(&result->identified, case_id(&v.c));
    else if (judged && result->verdict == PASS && !result->identified)
        give_verdict(result, INCONCLUSIVE,
                     "the outputs lie within a bound, but no known arithmetic gives their bits");
    vector_free(&v);
    return judged;
}

bool identify_outputs(const char *id, const tensor_list *given, qc_result *result, qc_error *error) {
    test_case c;
    if (!case_parse(id, &c, error))
        return false;
    return (c.op->identify && case_lacks_recipe(&c) ? c.op->identify : identify_by_judging)(id, given, result,
                                                                                            error);
}
