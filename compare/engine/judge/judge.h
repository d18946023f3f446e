/* Which judge a case gets, and its verdict. */
#ifndef JUDGE_H
#define JUDGE_H

#include "judge/exact.h"

typedef enum judge {
    JUDGE_EXACT,   /* every bit */
    JUDGE_BOUNDED, /* each element within its own bound, where the arithmetic is unknown or approximate */
    JUDGE_SAMPLED, /* every bit of a sample by the scalar code, and the rest as bounded */
} judge;

bool order_is_known(const test_case *c);

/* For a case that has its backend's declaration. */
judge choose_judge(const test_case *c, bool testing_fast_path);

/* Writes how the outputs were judged into the result, and makes it `wrong` if they are. The exact judge reads the
 * outputs of `want`, the sampled one uses them as scratch, and the bounded one takes NULL. False if it cannot
 * judge. */
bool apply_judge(judge which, const test_case *c, const operands *want, const operands *got, leniency how,
                 json_t *result, qc_error *error);

#endif
