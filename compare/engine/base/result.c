#include "base/result.h"

#include <math.h>

const char *qc_verdict_name(qc_verdict value) {
    static const char *const names[VERDICT_COUNT] = {"pass",    "wrong",       "error",       "crash",
                                                     "timeout", "unsupported", "inconclusive"};
    return (size_t)value < COUNT_OF(names) ? names[value] : NULL;
}

const char *qc_judged_name(qc_judged judged) {
    static const char *const names[] = {NULL, "exact", "identified", "bounded", "sampled"};
    return (size_t)judged < COUNT_OF(names) ? names[judged] : NULL;
}

qc_result blank_result(void) {
    return (qc_result){.bound_share = NAN, .sqnr_db = NAN, .bits_per_element = NAN, .kernel_error = NAN};
}

static void free_explanation(qc_explanation *found) {
    strings *lists[] = {&found->classes, &found->notes, &found->counts, &found->where, &found->map};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        strings_free(lists[i]);
    free(found->cause);
    free(found->map_output);
    free(found);
}

void free_result(qc_result *result) {
    void *blocks[] = {result->id,          result->reason,  result->failing_id,
                      result->smallest_id, result->outputs, result->arithmetic,
                      result->identified,  result->kernel,  result->digest};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    strings_free(&result->not_compared);
    strings_free(&result->alternatives);
    strings_free(&result->notes);
    if (result->explanation)
        free_explanation(result->explanation);
    *result = blank_result();
}

void give_verdict(qc_result *result, verdict value, const char *reason) {
    result->verdict = value;
    if (reason)
        replace_string(&result->reason, must_copy(reason));
}

bool accept_status(qc_result *result, qc_status status, const qc_error *error) {
    if (status == QC_OK)
        return true;
    result->verdict = status == QC_UNSUPPORTED ? UNSUPPORTED : ERROR;
    /* A backend may have left its message without an end. */
    replace_string(&result->reason, format_string("%.*s", (int)sizeof error->message - 1, error->message));
    return false;
}

bool accept_step(qc_result *result, bool succeeded, const qc_error *error) {
    return accept_status(result, succeeded ? QC_OK : QC_FAILED, error);
}

void add_wrong_output(qc_result *result, const qc_wrong_output *output) {
    if (output->mismatches == 0)
        return;
    result->outputs = must_resize(result->outputs, result->output_count + 1, sizeof *output);
    result->outputs[result->output_count++] = *output;
    result->mismatches += output->mismatches;
    result->verdict = WRONG;
}

void inherit_verdict(qc_result *result, qc_result *related) {
    replace_string(&related->failing_id, related->id);
    related->id = result->id;
    related->compared = result->compared;
    result->id = NULL;
    free_result(result);
    *result = *related;
    *related = blank_result();
}
