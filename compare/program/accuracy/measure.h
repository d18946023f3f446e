/* What each recipe loses on one matrix. */
#ifndef MEASURE_H
#define MEASURE_H

#include "accuracy/tiles.h"

/* Adds `errors`, with a member for each recipe, and what the survey found. The grid has been surveyed. */
bool measure_errors(const tiling *grid, const schemes *list, json_t *result, qc_error *error);

#endif
