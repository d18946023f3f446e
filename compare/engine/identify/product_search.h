/* Finding the arithmetic that gives a product's outputs. */
#ifndef PRODUCT_SEARCH_H
#define PRODUCT_SEARCH_H

#include "identify/product_evidence.h"

#define MOST_ALTERNATIVES 8

/* Fewer distinct outputs than this could match by chance, among thousands of candidates. */
#define LEAST_DISTINCT_OUTPUTS 16

typedef struct product_match {
    bool found;
    qc_arithmetic arithmetic;
    qc_arithmetic alternatives[MOST_ALTERNATIVES]; /* some others that give the same bytes */
    size_t alternative_count;
} product_match;

/* Counts the distinct finite, nonzero magnitudes among the outputs, up to LEAST_DISTINCT_OUTPUTS. */
int count_distinct_outputs(const qc_call *given);

/* `given` is a call of dot, gemm or grouped-gemm that holds the outputs in question. With `find_misfit`, a match is
 * one of the sums alone, and has no alternatives. False if memory runs out. */
bool search_product(const qc_call *given, named_keys named, k_division division, misfit_finder find_misfit,
                    product_match *match, qc_error *error);

#endif
