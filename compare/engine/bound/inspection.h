/* Holds each output of a GEMM to two intervals of its own: one that earns a pass, and one that holds whatever a
 * legitimate accumulator can give. */
#ifndef INSPECTION_H
#define INSPECTION_H

#include <quantcheck/result.h>

#include "bound/allowed.h"

/* A bound must lie under this share of the outputs' RMS to earn a pass. */
#define LOOSEST_BOUND 0.01

typedef enum sum_source {
    SUMS_BOUNDED,  /* their order is unknown */
    SUMS_SCREENED, /* the same, and only impossible outputs are looked for */
    SUMS_KNOWN,    /* the call's arithmetic gives them, and the activation is approximate */
    SUMS_AGREED,   /* the inputs are such that every order gives the same */
} sum_source;

typedef struct stray_output {
    int64_t row, col; /* in the whole call's output */
    bool is_scale;    /* SwiGLU's */
    const qc_format *format;
    uint32_t code;
    interval allowed;
} stray_output;

typedef struct inspection {
    int64_t impossible; /* outputs that no legitimate accumulator gives */
    int64_t doubtful;   /* others that lie outside the bound for a pass */
    bool exceeds_bound; /* some lie outside the accumulator's own, and not only outside the limit on its size */
    bool can_fail;      /* some right output is finite and not zero, or there is nothing to sum */
    /* Over the RMS of the right outputs: the RMS of each bound, and the most that a passing output was allowed. */
    double passing_share, legitimate_share, largest_share;
    stray_output strays[QC_SHOWN_MISMATCHES];
    int stray_count;
} inspection;

/* `given` is a call of gemm or grouped-gemm that holds the outputs. False if memory runs out. */
bool inspect_outputs(const qc_call *given, named_keys named, sum_source source, inspection *found, qc_error *error);

bool earns_pass(const inspection *found);

#endif
