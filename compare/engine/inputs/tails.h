/* The pattern `tails`, which shows an accumulator's smallest fused sum. Each row of A is zero but for its last few
 * elements, so that their products meet in one block, and nothing else does. */
#ifndef TAILS_H
#define TAILS_H

#include "cases/operands.h"

#define TAIL_LENGTHS 10

/* How many elements a row of A keeps. Rows 0 to TAIL_LENGTHS - 1 give each length once, the shortest first. */
int32_t tail_length(int64_t row);

void paint_tails(const qc_call *call, uint32_t seed);

#endif
