/* Patterns built around the places where quantizers go wrong. They follow the case's blocks. */
#ifndef EDGE_PATTERNS_H
#define EDGE_PATTERNS_H

#include "inputs/pattern.h"

float wide_value(const canvas *on, int64_t row, int64_t col);
float tie_value(const canvas *on, int64_t row, int64_t col);
float step_value(const canvas *on, int64_t row, int64_t col);
float zero_block_value(const canvas *on, int64_t row, int64_t col);
float subnormal_value(const canvas *on, int64_t row, int64_t col);
float huge_value(const canvas *on, int64_t row, int64_t col);
float nan_block_value(const canvas *on, int64_t row, int64_t col);
float inf_block_value(const canvas *on, int64_t row, int64_t col);

#endif
