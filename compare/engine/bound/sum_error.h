/* How far an accumulator of unknown order can stray from a true sum. docs/gemm.md derives it. */
#ifndef SUM_ERROR_H
#define SUM_ERROR_H

#include "bound/interval.h"
#include "identify/product_orders.h"

typedef struct accumulator_limits {
    double length;              /* of a fused block */
    int term_bits, result_bits; /* F and P */
    double k;
    double chain;      /* the most products that are summed before fp32 takes over */
    int partial_bits;  /* the precision of partial sums that may be held narrow, or 0 */
    int weight_bits;   /* the precision to which weights may or may not have been rounded, or 0 */
    bool assumes_luck; /* errors that tend to cancel are trusted to do so, however small their sum */
} accumulator_limits;

/* Who may pass on a bound: the named model, or with none, any order of summing in fp32. */
accumulator_limits passing_limits(const qc_call *call, named_keys named);

/* Who must not be called wrong: the named model, or with none, the coarsest that is known for these formats. */
accumulator_limits legitimate_limits(const qc_call *call, named_keys named);

/* A sum of this many bits loses nothing, in any order. */
int exact_bits(const accumulator_limits *limits);

/* The scaled sums that such an accumulator can give. */
interval enclose_sum(const accumulator_limits *limits, const qc_sum_profile *of);

#endif
