/* The outputs that a case should have. */
#ifndef ORACLE_H
#define ORACLE_H

#include <quantcheck/fast.h>

#include "cases/operands.h"

#define ORACLES_DISAGREE                                                                                           \
    "quantcheck's fast path differs from its scalar reference here, which is a fault of quantcheck's"

typedef struct oracle {
    bool is_fast;
    qc_isa isa;
} oracle;

/* For an op whose scalar code is slow, but can work on a part of the outputs. */
typedef struct slicer {
    bool (*run_in_parts)(const qc_call *call, qc_error *error);
    bool (*is_too_slow)(const test_case *c);
    /* The scalar code redoes some of the outputs that differ, and must agree with `want`. */
    bool (*confirm_some)(const qc_call *want, const qc_call *got, qc_error *error);
    /* Optional: one element of the main output. False if it cannot be had alone. */
    bool (*compute_element)(const qc_call *call, int64_t row, int64_t col);
} slicer;

/* The fast path for all but small cases. */
oracle quickest_oracle(const operands *set);

bool is_too_slow_for_scalar(const test_case *c);

/* Fills the outputs of `want`. */
bool consult_oracle(oracle which, const test_case *c, const operands *want, qc_error *error);

/* The scalar code has the last word on a mismatch. Fails if it differs from the fast path's `want`. */
bool confirm_with_scalar(const test_case *c, const operands *want, const operands *got, qc_error *error);

#endif
