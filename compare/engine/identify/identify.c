#include "identify/identify.h"

#include "cases/op.h"
#include "cases/own_values.h"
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
    if (c.op->identify && case_lacks_recipe(&c))
        return c.op->identify(id, given, result, error);
    if (!c.op->identify || !c.op->identifies_afresh)
        return identify_by_judging(id, given, result, error);
    /* The recipe that is named may reach what no search does. No dtype tells of a user's format. */
    char *afresh =
        has_own_element(&c) ? format_string("%s:element=%s", c.op->name, c.recipe.element) : must_copy(c.op->name);
    bool searched = c.op->identify(afresh, given, result, error);
    free(afresh);
    qc_result as_named = blank_result();
    bool passes =
        !result->identified && identify_by_judging(id, given, &as_named, &(qc_error){0}) && as_named.identified;
    free_result(passes ? result : &as_named);
    if (passes)
        *result = as_named;
    return searched || passes;
}
