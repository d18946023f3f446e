/* Patterns built around the places where quantizers go wrong. They follow the case's blocks. */
#ifndef EDGE_PATTERNS_H
#define EDGE_PATTERNS_H

#include "inputs/pattern.h"

void wide_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void tie_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void step_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void zero_block_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void subnormal_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void huge_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void nan_block_run(const canvas *on, int64_t row, int64_t col, int count, float *values);
void inf_block_run(const canvas *on, int64_t row, int64_t col, int count, float *values);

#endif
