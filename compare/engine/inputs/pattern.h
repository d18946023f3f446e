/* Input patterns. A tensor's values depend on its case's id alone. */
#ifndef PATTERN_H
#define PATTERN_H

#include "cases/operands.h"

/* What a pattern knows of the tensor that it fills. */
typedef struct canvas {
    uint32_t seed;
    const qc_format *input;
    qc_format element;
    float largest_input, largest_element;
    bool scaled;           /* false for a cast, whose values meet the element's grid as they are */
    int64_t height, width; /* of a block */
    int64_t cols;
    int lowest_binade, top_binade; /* of the input's normal numbers */
    int64_t first_row;             /* of this chunk, among all the rows of an exhaustive pattern */
} canvas;

typedef struct pattern {
    const char *name;
    const char *summary;
    /* One of these: a run of values as f32, or a run of the input's own codes. */
    void (*fill_run)(const canvas *on, int64_t row, int64_t col, int count, float *values);
    void (*fill_codes)(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes);
    /* Exhaustive patterns only: how many tensors of the case's shape it takes. 0, with a message, if none do. */
    int64_t (*chunk_count)(const test_case *c, qc_error *error);
    /* Patterns of products alone, which choose the scales too, have one of these two or neither. */
    void (*paint_factors)(const qc_call *call, uint32_t seed);
    const struct agreeing_kind *agreeing;
    bool needs_product;
    bool paints_c; /* `paint_factors` also fills the c of a dot */
} pattern;

const pattern *pattern_at(size_t index);
const pattern *pattern_find(const char *name);

/* Whether the pattern suits the case's shape, input and chunk. */
bool pattern_accepts(const test_case *c, qc_error *error);

/* How many chunks the case covers: 1, unless it is exhaustive and names none. */
int64_t case_chunks(const test_case *c);

uint32_t data_seed(const test_case *c, const char *purpose);

/* Fills an f32, bf16 or f16 tensor. pattern=file leaves it as it is. */
void fill_values(const test_case *c, const qc_tensor *tensor);

/* Fills any operand with random codes, NaN and Inf among them if `nonfinite`. */
void fill_codes(const test_case *c, const operand *item, bool nonfinite);

#endif
