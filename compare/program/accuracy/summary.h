/* An accuracy run's results, gathered over its tensors. It points into the results. */
#ifndef SUMMARY_H
#define SUMMARY_H

#include "accuracy/error.h"
#include "files/results.h"

/* Tensors count by their elements, and each one's noise is taken relative to its own signal, so that a tensor of
 * large values does not drown the others. A figure that was not measured is NaN. */
typedef struct recipe_summary {
    const char *name, *keys;
    int width;
    bool is_variant;
    double bits, sqnr, layer_sqnr, accumulator_sqnr;
    double rmse, largest, bias, clipped, flushed;
    double histogram[HISTOGRAM_BINS]; /* sums to 1 */
} recipe_summary;

typedef struct summary {
    const results *run;
    recipe_summary *recipes;
    size_t recipe_count;
    json_t *measured;  /* an array of the results that have errors */
    json_t *layers;    /* those of two or more dimensions, or all if there is none */
    json_t *quantized; /* the results of a checkpoint's quantized weights */
    double elements;
} summary;

summary summarise(const results *run);
void summary_free(summary *s);

/* One tensor's figures under one recipe, or NULL. */
const json_t *errors_of(const json_t *result, const recipe_summary *recipe);

/* The best recipe with elements of this width, or NULL. */
const recipe_summary *best_at_width(const summary *s, int width, bool with_variants);
#define WIDEST_ELEMENT 8

/* The findings in words, a sentence or two each. */
strings state_findings(const summary *s);
void state_checkpoint(const summary *s, strings *to);

/* How many of the results have this member. */
size_t count_with(const json_t *among, const char *key);

/* Of a quantized weight: the recipe that reproduces it, or the closest, or why there is none. */
void describe_reproduction(const json_t *result, text *to);

/* With two decimals, or a word where it is not finite. */
void add_decibels(text *to, double sqnr);

#endif
