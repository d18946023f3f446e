/* A tensor seen as a matrix, and read a window at a time, so that its size does not matter. */
#ifndef MATRIX_H
#define MATRIX_H

#include "files/model.h"

typedef struct window {
    int64_t row, col, rows, cols;
} window;

typedef struct matrix {
    int64_t rows, cols;
    float (*value_at)(int64_t row, int64_t col); /* a matrix has this, or else the rest */
    const model_tensor *source;
    const qc_format *format;
    bool transposed;    /* the file has the last two axes the other way round */
    float decoded[256]; /* each code of a format that takes a byte */
} matrix;

/* Leading dimensions count as rows. `format` says how to read the elements, and may be NULL for raw reads. */
matrix stored_matrix(const model_tensor *source, const qc_format *format, bool transposed);

/* The stored elements, dense. 4-bit elements count as one column a byte. */
bool read_raw(const matrix *m, window at, void *to, qc_error *error);

/* `stride` is in elements. `scratch` needs RAW_BYTES for each element. */
#define RAW_BYTES 8
bool read_values(const matrix *m, window at, void *scratch, float *to, int64_t stride, qc_error *error);

/* Such as "64x128". The caller frees it. */
char *shape_text(const qc_shape *shape);

#endif
