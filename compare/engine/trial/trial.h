/* Running one case on the backend and judging it. */
#ifndef TRIAL_H
#define TRIAL_H

#include "judge/judge.h"
#include "judge/oracle.h"
#include "trial/stage.h"
#include "worker/worker.h"

typedef struct trial {
    const worker *by;
    test_case c;
    operands want; /* owns the inputs */
    operands got;  /* shares them */
    stage staged;
    oracle oracle;
    judge judge;
    bool damaged; /* a guard or an input was written */
    json_t *result;
} trial;

/* Each step returns whether the case still passes. If not, the result says why. */

/* Starts a result, asks whether the backend supports the case, and takes its declaration into `c`. */
bool trial_begin(trial *t, const worker *by, const test_case *c);

/* Generates the inputs, or reads them from the worker's input file. */
bool trial_make_inputs(trial *t);

/* Gets the outputs that are wanted, and the memory for those of the backend. */
bool trial_prepare(trial *t);

/* Runs the backend once, into `got`, and checks the guards and the inputs. */
bool trial_execute(trial *t, poison with);

/* Runs it `runs` times with alternating poison, or as often and as long as the request asks, and compares each with
 * what is wanted. A failure is saved and explained. */
bool trial_judge(trial *t, int runs);

/* Frees everything but the result, which it returns. */
json_t *trial_end(trial *t);

leniency leniency_for(const backend *b);

/* All the steps. */
json_t *try_case(const worker *by, const test_case *c);

/* Makes `result` fail as a related case did, which its rerun command will then name. */
void adopt_failure(json_t *result, json_t *failure);

/* Parses the id of a request. If that fails, it sends the error as a result. */
bool requested_case(const worker *by, const char *id, test_case *c);

#endif
