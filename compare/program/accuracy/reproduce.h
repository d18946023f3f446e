/* What comparing a quantized weight with its original finds. */
#ifndef REPRODUCE_H
#define REPRODUCE_H

#include "accuracy/candidates.h"

/* Starts as {0}. */
typedef struct comparison {
    error_sums errors;
    differences of[MOST_CANDIDATES];
    differences not_nearest; /* from the original rounded under the stored scales */
} comparison;

void fold_comparison(comparison *all, const comparison *more);

/* `signal` is the sum of the original's squares. */
void record_comparison(const comparison *found, const schemes *candidates, double signal, int64_t scale_count,
                       json_t *result);

#endif
