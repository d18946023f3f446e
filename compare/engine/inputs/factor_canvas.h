/* Writing a GEMM's elements and scales one by one, for the patterns that choose both. */
#ifndef FACTOR_CANVAS_H
#define FACTOR_CANVAS_H

#include <quantcheck/gemm.h>

#include "base/base.h"

typedef struct factor_canvas {
    const qc_tensor *data, *scales; /* `scales` may be NULL */
    const qc_format *format, *scale_format;
    int64_t height, width; /* of the elements under one scale */
    qc_placement placement;
    int lowest_binade, top_binade; /* of the format's normal numbers */
    uint32_t seed;
} factor_canvas;

/* Side 0 is A. The tensors need no data until something is stored. */
factor_canvas side_canvas(const qc_call *call, int side, uint32_t seed);

/* Every element becomes 0, every scale and alpha 1, and a layout's padding 0. */
void clear_factors(const qc_call *call);

/* These round to nearest, and saturate. */
uint32_t code_for(const qc_format *format, float value);
void put_value(const qc_tensor *tensor, int64_t row, int64_t col, float value);

void put_element(const factor_canvas *on, int64_t row, int64_t k, float value);

/* The scale of element (row, k), if the side has scales. */
void put_scale(const factor_canvas *on, int64_t row, int64_t k, float value);

/* Random numbers of an element, and of the block that it lies in. */
uint32_t element_random(const factor_canvas *on, int64_t row, int64_t k);
uint32_t block_random(const factor_canvas *on, int64_t row, int64_t k);

/* Calls `paint` for each row, on several threads if there are many elements. */
void paint_rows(const factor_canvas *on, void (*paint)(const factor_canvas *on, int64_t row, const void *plan),
                const void *plan);

/* Gives every block the scale that `choose` returns for its random number. */
void paint_scales(const factor_canvas *on, float (*choose)(uint32_t random));

#endif
