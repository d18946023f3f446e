/* Reading and writing up to CHUNK elements of a row. A chunk of 4-bit codes starts on an even column. */
#ifndef QC_FAST_CHUNKS_H
#define QC_FAST_CHUNKS_H

#include "kernels.h"
#include "source.h"

/* Below this many elements, waking the threads costs more than they save. */
#define PARALLEL_FROM 32768

typedef struct fast_reader {
    const fast_kernels *kernels;
    qc_source source;
    int bits;                                                 /* of a stored element */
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

fast_writer fast_open_writer(const fast_kernels *kernels, const qc_recipe *recipe, const qc_format *element,
                             const qc_tensor *codes);
/* Meanwhile it prefetches what follows the same elements in `from`, so that memory is busy during the arithmetic.
 */
void fast_write(const fast_writer *writer, const fast_reader *from, int64_t row, int64_t col, int count,
                const float *values);

/* Splits a rectangle into chunks, and numbers them. */
typedef struct fast_chunk {
    int64_t row, col;
    int count;
} fast_chunk;

int64_t fast_chunk_count(qc_span rows, qc_span cols);
fast_chunk fast_chunk_at(qc_span rows, qc_span cols, int64_t index);

#endif
