/* What follows from a recipe's blocks. */
#ifndef GEOMETRY_H
#define GEOMETRY_H

#include <quantcheck/reference.h>

/* A block as it lies on the data. QC_WHOLE_AXIS stays. */
int64_t block_height(const qc_recipe *recipe);
int64_t block_width(const qc_recipe *recipe);

/* With the scales counted, and without padding. */
double bits_per_element(const qc_recipe *recipe, const char *type, int64_t rows, int64_t cols);

#endif
