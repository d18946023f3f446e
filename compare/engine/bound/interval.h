/* Closed intervals of doubles, and the steps of an epilogue on them. NaN ends mean that the value is NaN. */
#ifndef INTERVAL_H
#define INTERVAL_H

#include <quantcheck/format.h>

typedef struct interval {
    double low, high;
} interval;

interval around(double value, double radius);

/* Everything, NaN included, as where a partial sum may overflow. */
bool is_unbounded(interval range);
bool contains(interval range, double value);

/* Allows for a few fp32 roundings of numbers as large as `magnitude`. */
interval allow_roundings(interval range, double magnitude);

interval multiply_intervals(interval a, interval b);
interval round_into(const qc_format *format, qc_overflow overflow, interval range);

/* These allow for the coarsest tanh that hardware offers. */
interval approximate_gelu(interval z);
interval approximate_silu(interval g);

#endif
