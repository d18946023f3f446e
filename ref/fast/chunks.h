/* Reading and writing up to CHUNK elements of a row. A chunk of 4-bit codes starts on an even column. */
#ifndef QC_FAST_CHUNKS_H
#define QC_FAST_CHUNKS_H

#include "kernels.h"
#include "source.h"

/* Below this many elements, waking the threads costs more than they save. */
#define PARALLEL_FROM 32768

typedef struct fast_chunk {
    int64_t row, col;
    int count;
} fast_chunk;

typedef struct fast_reader {
    const fast_kernels *kernels;
    qc_source source;
    int bits; /* of a stored element */
    bool is_bf16;
    void (*widen)(const uint8_t *from, int count, float *to); /* for 16-bit types */
    float table[256];                                         /* for narrower ones */
} fast_reader;

typedef struct fast_writer {
    const fast_kernels *kernels;
    const qc_recipe *recipe;
    const qc_tensor *codes;
    fast_encoding encoding;
    bool nibbles;
} fast_writer;

fast_reader fast_open_reader(const fast_kernels *kernels, qc_source source);
const uint8_t *fast_address(const fast_reader *reader, int64_t row, int64_t col);
void fast_read(const fast_reader *reader, int64_t row, int64_t col, int count, float *values);
/* Also fills the last block of `width` elements with zeros. */
void fast_read_blocks(const fast_reader *reader, fast_chunk chunk, int width, float *values);

fast_writer fast_open_writer(const fast_kernels *kernels, const qc_recipe *recipe, const qc_format *element,
                             const qc_tensor *codes);
/* Scales each `width` elements of the source by their factor, and encodes them. With NULL for `factors`, it casts.
 */
void fast_write(const fast_writer *writer, const fast_reader *from, fast_chunk chunk, int width,
                const float *factors);

/* Splits a rectangle into chunks, and numbers them. */
int64_t fast_chunk_count(qc_span rows, qc_span cols);
fast_chunk fast_chunk_at(qc_span rows, qc_span cols, int64_t index);

#endif
