/* Transformer Engine's random Hadamard transform, over each 16 rows of a column. */
#ifndef QC_HADAMARD_H
#define QC_HADAMARD_H

#include <quantcheck/recipe.h>

/* The bits that Hopper's tensor core keeps below the largest product's exponent. */
#define HADAMARD_FRACTION_BITS 25

/* Output j, rounded to bf16. The inputs are rounded to bf16 first. */
float qc_hadamard_output(const float inputs[QC_HADAMARD_LENGTH], int j);

#endif
