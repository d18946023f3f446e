/* Quantizing a tile and restoring it, by any recipe that needs nothing but the tensor. */
#ifndef ROUND_TRIP_H
#define ROUND_TRIP_H

#include "accuracy/coded.h"

/* Into t->restored. */
bool round_trip_tile(tile *t, const qc_recipe *recipe, coded_tile *coded, qc_error *error);

/* The largest magnitude in the Hadamard transform of the tile's columns. */
bool find_transformed_amax(const tile *t, float *amax, qc_error *error);

/* An element's bits, and its share of all that is stored beside the elements. */
double stored_bits(const qc_recipe *recipe, const matrix *of);

#endif
