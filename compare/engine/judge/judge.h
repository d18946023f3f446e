/* The one way that outputs get a verdict, whether they come from a backend, a file or a caller's memory. */
#ifndef JUDGE_H
#define JUDGE_H

#include "judge/exact.h"
#include "judge/oracle.h"

typedef struct judgement {
    test_case *c;         /* a judge may pin keys in it */
    const operands *got;  /* holds the inputs too */
    const operands *want; /* shares them. Its outputs are the judge's to write */
    leniency how;
    oracle oracle;
    bool testing_fast_path;    /* so that path must not vouch for the outputs */
    bool inputs_are_generated; /* from the case's pattern */
    bool is_solved;            /* `want` holds the oracle's outputs, which a later run of the case can use again */
    int64_t earlier_runs;
    bool is_hashed, is_repeat; /* of the run that is being judged, for repeats_first_run */
    qc_result *result;
} judgement;

/* For an op whose case may leave some arithmetic open. `explain` then compares within the bound. */
typedef struct open_bound {
    bool (*is_open)(const test_case *c);
    void (*close)(test_case *c); /* with the most exact choice, so that the reference can run */
    bool (*count_outside)(const test_case *c, const operands *got, int64_t *outside, qc_error *error);
    /* How far each element of the main output may lie from `want`'s, for pictures and fits. NULL if unknown. */
    float *(*find_slack)(const test_case *c, const operands *want);
} open_bound;

/* Writes into the result how the outputs were judged, and the verdict unless that is `pass`. It uses the op's own
 * judge, or else the exact one. False if it cannot judge. */
bool judge_outputs(judgement *j, qc_error *error);

/* Its parts: which outputs there are to compare, and the judge of every bit. */
void note_compared(judgement *j);
bool judge_exactly(judgement *j, qc_error *error);

/* Whether a later run has the bits of the first, whose digest is in the result. Each run is hashed once. */
bool repeats_first_run(judgement *j);

/* For someone else's outputs, with no backend to declare anything. A NULL oracle takes the quickest. */
bool judge_stored_outputs(test_case *c, const operands *got, const oracle *with, qc_result *result,
                          qc_error *error);

#endif
