/* Data for a report without a file, and synthetic activations. */
#ifndef DISTRIBUTIONS_H
#define DISTRIBUTIONS_H

#include "base/base.h"

#define DISTRIBUTION_SIDE 1024

typedef struct distribution {
    const char *name;
    float (*value_at)(int64_t row, int64_t col);
} distribution;

/* NULL past the last. */
const distribution *distribution_at(size_t index);

/* Standard normal, and independent of every distribution above. */
float synthetic_activation(int64_t row, int64_t col);

#endif
