/* How large a GEMM's given outputs are, so that no bound is generous beside them. */
#ifndef OUTPUT_SIZES_H
#define OUTPUT_SIZES_H

#include "identify/product_parts.h"

typedef struct square_sum {
    double total, count;
} square_sum;

/* 0 for no values. */
double root_mean(square_sum squares);

typedef struct output_sizes {
    double rms;          /* of the finite outputs; Inf if some of the outputs were not given */
    double *rows, *cols; /* the same for each row and column, over `rms` */
} output_sizes;

/* For a call of the op gemm. Free `rows` alone. */
bool measure_outputs(const qc_call *call, output_sizes *sizes, qc_error *error);

/* What is usual for this row and column, however large the outputs of others are. */
double usual_size(const output_sizes *sizes, int64_t row, int64_t col);

#endif
