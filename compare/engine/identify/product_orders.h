/* The arithmetic that a search tries: the named models, in the orders that real kernels use. */
#ifndef PRODUCT_ORDERS_H
#define PRODUCT_ORDERS_H

#include "identify/product_parts.h"

#define MOST_ENDINGS 32

/* The keys that a case or a declaration gave. Each keeps the value that it has in the call's arithmetic. */
typedef struct named_keys {
    bool model, scale_at, promote, split, lanes, reduce, chain_scale, partials, alpha, addends, fused;
} named_keys;

typedef enum k_division {
    K_WHOLE, /* or as the named keys divide it */
    K_SPLIT,
    K_SPLIT_COARSE /* the same for accumulators narrower than fp32 alone */
} k_division;

typedef struct orders {
    qc_arithmetic *items;
    size_t count;
} orders;

/* Ways to reach the sums that the reference accepts for `call`, the likeliest first. Free `items`. */
orders list_summations(const qc_call *call, int64_t longest_k, named_keys named, k_division division);

/* Ways to go from the sums to the outputs, the plainest first. Returns how many. */
int list_endings(const qc_call *call, named_keys named, qc_arithmetic endings[MOST_ENDINGS]);

qc_arithmetic with_ending(qc_arithmetic summation, const qc_arithmetic *ending);

#endif
