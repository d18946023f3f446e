/* The block that each element belongs to. */
#ifndef EXPLAIN_BLOCKS_H
#define EXPLAIN_BLOCKS_H

#include "cases/elements.h"

/* How one direction's scales cover the data. */
typedef struct block_grid {
    const operand *scales; /* NULL if the case has no such grid */
    int64_t rows, cols, height, width, down, across;
    bool columnwise, repeated;
} block_grid;

block_grid grid_of(const test_case *c, const operands *set, bool second_direction);

/* For the data's element at this flat index: its block's number, and the index of its scale. */
int64_t block_at(const block_grid *grid, int64_t index);
int64_t scale_at(const block_grid *grid, int64_t index);

#endif
