/* The reports of a run of the kind "quality", which the Python package measures: a language model's end-to-end
 * figures. */
#ifndef QUALITY_H
#define QUALITY_H

#include "files/results.h"

#define QUALITY_PLOT_NAME "quality.svg"

bool is_quality_run(const results *run);

/* A figure is stored as an array of these three. */
typedef enum estimate_part {
    ESTIMATE,
    LOWER_BOUND,
    UPPER_BOUND
} estimate_part;

/* NaN where it is missing. */
double estimate_of(const json_t *result, const char *figure, estimate_part part);
double megabytes_of(const json_t *result, const char *key);
bool has_narrow_activations(const json_t *result);

/* The result that holds the mixed plan and the layers' ranking, or NULL. */
const json_t *plan_of(const results *run);

/* What to use, a paragraph for each way of serving, and last what that rests on. */
strings recommend_by_quality(const results *run);

bool write_quality_reports(const results *run, const char *folder, qc_error *error);

#endif
