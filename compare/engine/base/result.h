/* Filling in a result. Its fields are those of the public header. */
#ifndef BASE_RESULT_H
#define BASE_RESULT_H

#include "base/text.h"

typedef qc_verdict verdict;
#define PASS QC_VERDICT_PASS
#define WRONG QC_VERDICT_WRONG
#define ERROR QC_VERDICT_ERROR
#define CRASH QC_VERDICT_CRASH
#define TIMEOUT QC_VERDICT_TIMEOUT
#define UNSUPPORTED QC_VERDICT_UNSUPPORTED
#define INCONCLUSIVE QC_VERDICT_INCONCLUSIVE
#define VERDICT_COUNT (QC_VERDICT_INCONCLUSIVE + 1)

/* A pass, with nothing judged yet. */
qc_result blank_result(void);
void free_result(qc_result *result);

/* A NULL reason keeps the one that is there. */
void give_verdict(qc_result *result, verdict value, const char *reason);

/* Records a status other than QC_OK as the verdict, and returns whether it was QC_OK. */
bool accept_status(qc_result *result, qc_status status, const qc_error *error);

/* The same for a step of the harness's own, whose failure is an `error`. */
bool accept_step(qc_result *result, bool succeeded, const qc_error *error);

/* Adds the output's mismatches to the result and makes it `wrong`, if there are any. */
void add_wrong_output(qc_result *result, const qc_wrong_output *output);

/* Makes `result` end as a related case did, which its rerun command will then name. Takes `related`. */
void inherit_verdict(qc_result *result, qc_result *related);

#endif
