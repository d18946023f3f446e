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
    double quality, worst; /* in dB, on the summary's basis: of the whole, and of its worst layer */
    double megabytes;
    const char *native_on; /* see native_gpus */
    double rmse, largest, bias, clipped, flushed;
    double histogram[HISTOGRAM_BINS]; /* sums to 1 */
} recipe_summary;

/* The best evidence that a run has, by which its recipes are ranked. */
typedef enum basis {
    WEIGHTS_ALONE,
    REAL_ACTIVATIONS
} basis;

typedef struct summary {
    const results *run;
    recipe_summary *recipes;
    size_t recipe_count;
    json_t *measured;           /* an array of the results that have errors */
    json_t *layers;             /* those with real activations, else those of two or more dimensions, else all */
    json_t *quantized;          /* the results of a checkpoint's quantized weights */
    double elements, megabytes; /* of the measured tensors, as they are stored */
    basis ranked_by;
} summary;

summary summarise(const results *run);
void summary_free(summary *s);

/* One tensor's figures under one recipe, or NULL. */
const json_t *errors_of(const json_t *result, const recipe_summary *recipe);

/* That tensor's SQNR on the summary's basis. With a NULL recipe the result holds its own, as a quantized weight
 * does. */
double quality_of(const summary *s, const json_t *result, const recipe_summary *recipe);

/* Twice the noise. A smaller difference between two layers is no news. */
#define STANDS_OUT_DB 3.0

typedef struct recipe_filter {
    int width; /* of the elements, or 0 for any */
    bool native_only;
    const char *unlike; /* if not NULL, only recipes whose name starts with another word than this one's */
} recipe_filter;

/* The best of those that the filter keeps, or NULL. */
const recipe_summary *best_recipe(const summary *s, recipe_filter among);
const recipe_summary *best_at_width(const summary *s, int width);
#define WIDEST_ELEMENT 8

/* The GPUs whose tensor cores multiply a recipe's codes under its scales. "" for none, and NULL if it is not known.
 */
const char *native_gpus(const char *recipe_name);
const char *native_in_words(const char *gpus);

/* What to use, and then what that advice rests on. Empty if no recipe was measured. */
strings state_recommendation(const summary *s);

/* The findings in words, a sentence or two each. */
strings state_findings(const summary *s);
void state_outliers(const summary *s, const recipe_summary *recipe, strings *to);
void state_checkpoint(const summary *s, strings *to);

/* How many of the results have this member. */
size_t count_with(const json_t *among, const char *key);

/* Of a quantized weight: the recipe that reproduces it, or the closest, or why there is none. */
void describe_reproduction(const json_t *result, text *to);

/* With two decimals, or a word where it is not finite. */
void add_decibels(text *to, double sqnr);

#endif
