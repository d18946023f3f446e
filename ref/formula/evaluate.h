#ifndef QC_FORMULA_EVALUATE_H
#define QC_FORMULA_EVALUATE_H

#include "error.h"
#include "formula/operands.h"

/* The reference deals a row's terms in turn to this many sums in double, adds those in order, and rounds once. */
#define QC_SUM_LANES 16

typedef struct qc_recent_value {
    int64_t row, col;
    float value;
} qc_recent_value;

/* Each array is indexed by node. */
struct qc_evaluation {
    qc_binding binding;
    qc_grid grids[QC_FORMULA_MAX_NODES];
    float *reduced[QC_FORMULA_MAX_NODES];         /* a reduction's results */
    qc_recent_value recent[QC_FORMULA_MAX_NODES]; /* so that a name's uses share one computation */
};

qc_status qc_evaluate_binding(const qc_binding *binding, qc_evaluation **evaluation, qc_error *error);

/* What an output of this format stores for a node. */
uint32_t qc_code_at(qc_evaluation *e, int index, const qc_format *format, int64_t row, int64_t col);

static inline qc_status qc_no_memory(qc_error *error) {
    qc_describe(error, "there is not enough memory to evaluate the formula");
    return QC_FAILED;
}

#endif
