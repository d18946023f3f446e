/* Arithmetics that a black box may have, and the samples of its outputs that rule them out. */
#ifndef PRODUCT_CANDIDATES_H
#define PRODUCT_CANDIDATES_H

#include "cases/vector.h"
#include "product/product.h"

#define SHORT_K 64
#define PROMOTION_STEP 16
#define LEAST_BITS 6
#define MOST_FRACTION_BITS 40
#define MOST_CANDIDATES 400 /* more survive short sums only where a format hides the accumulator */
#define SURELY_TRIED 16

/* The likeliest come first. */
typedef struct candidates {
    qc_arithmetic *items;
    size_t count;
} candidates;

typedef struct samples {
    const vector *items;
    size_t count;
} samples;

/* What a sample is good for. Each has one of these bits. */
enum {
    SHORT_PLAIN = 1, /* K is at most SHORT_K, and nothing comes near the ends of fp32's range */
    SHORT_EDGES = 2,
    TAILS = 4,
    LONG_SUMS = 8,
    FRESH = 16, /* kept back, to confirm what the others gave */
};

unsigned use_of(const vector *sample);

void add_candidate(candidates *list, qc_arithmetic order);

/* Keeps those that give every bit of up to `outputs` outputs of each such sample. Returns how many that made.
 * If many are left, those after the first SURELY_TRIED may not have met every output. */
int64_t eliminate(candidates *list, samples from, unsigned uses, int64_t outputs);

/* The same for the rows of tails that have this length, each taken as a whole chain. */
int64_t eliminate_by_tails(candidates *list, samples from, int32_t length);

/* As a case id has them, with a block's L, F and P spelled out. The caller frees it. */
char *keys_of(qc_arithmetic order, const test_case *c);

/* The datapaths that give the short sums. If none does, `finding` gets notes on what did fit. */
candidates find_datapaths(samples from, qc_result *finding);

#endif
