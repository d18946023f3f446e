/* Running one case on a backend and judging it. */
#ifndef TRIAL_H
#define TRIAL_H

#include "cases/op.h"
#include "judge/judge.h"
#include "trial/stage.h"

typedef struct trial trial;

/* The backend, and what the caller wants of each trial. The functions are optional. */
typedef struct tester {
    const backend *under_test;
    int64_t least_runs;
    double least_seconds;
    bool verdict_only; /* nothing is measured, kept or explained */
    input_reader own_input;
    void (*on_wrong)(const trial *t); /* before any rerun */
    void (*on_pass)(trial *t);        /* while the operands are still in the backend's memory */
    void *context;
} tester;

/* It points into itself, so it cannot be moved. */
struct trial {
    const tester *by;
    test_case c;
    operands want; /* owns the inputs */
    operands got;  /* shares them */
    stage staged;
    judgement judging;
    bool damaged; /* a guard or an input was written */
    qc_result result;
};

/* Each step returns whether the case may still pass, as an inconclusive one may. If not, the result says why. */

/* Starts a result, asks whether the backend supports the case, and takes its declaration into `c`. */
bool trial_begin(trial *t, const tester *by, const test_case *c);

/* Withdraws the pass of a case in which the backend is only compared with itself. */
bool trial_is_evidence(trial *t);

/* Generates the inputs, or uses those of `given` in place. */
bool trial_make_inputs(trial *t);
void trial_borrow_inputs(trial *t, const operands *given);

/* Gets the memory for the outputs. */
bool trial_prepare(trial *t);

/* Runs the backend once, into `got`, and checks the guards and the inputs. */
bool trial_execute(trial *t, poison with);

/* Runs it `runs` times with alternating poison, or as often and as long as the tester asks, and judges each run. A
 * failure is explained. */
bool trial_judge(trial *t, int runs);

/* Frees everything but the result, which it returns. */
qc_result trial_end(trial *t);

leniency leniency_for(const backend *b);

/* Tries the further cases that the op asks for after `result`, which they may change. */
void try_follow_ups(const tester *by, const test_case *c, const test_case *declared, qc_result *result);

/* All the steps. */
qc_result try_case(const tester *by, const test_case *c);

#endif
