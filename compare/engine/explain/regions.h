/* Kinds of place in an output that faults keep to. */
#ifndef EXPLAIN_REGIONS_H
#define EXPLAIN_REGIONS_H

#include "explain/inquiry.h"

typedef enum region {
    REGION_PADDING,
    REGION_ZERO_BLOCKS,
    REGION_NAN_INPUTS,
    REGION_INF_INPUTS,
    REGION_NAN_BLOCKS,
    REGION_INF_BLOCKS,
    REGION_BEYOND_RANGE,
    REGION_PARTIAL_BLOCKS,
    REGION_EMPTY_SUMS,
    REGION_AFTER_EMPTY_GROUP,
    REGION_COUNT
} region;

typedef struct region_row {
    const char *class_name, *words;
} region_row;

extern const region_row regions[REGION_COUNT];

/* A byte for each element of that output, 1 inside the region. NULL if it has none. The caller frees it. */
uint8_t *region_mask(const inquiry *q, size_t output, region which);

/* Whether there are wrong elements, and all lie in the region. */
bool confined_to(const inquiry *q, region which);

#endif
