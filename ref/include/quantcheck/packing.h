/* How libraries store 4-bit integers: eight to an int32. A packing moves nibbles, and knows no arithmetic.
 *
 * The logical matrices are a weight's codes, [N,K], and its scales and zero points, [N,groups]. */
#ifndef QUANTCHECK_PACKING_H
#define QUANTCHECK_PACKING_H

#include <quantcheck/tensor.h>

#define QC_NIBBLES_PER_WORD 8

/* How one logical matrix becomes a matrix of words. A nibble holds an int4 plus 8, or an unsigned value. A word
 * that is not full is filled with zero nibbles. */
typedef struct qc_nibbles {
    bool holds_rows; /* a word holds eight rows of one column, and not eight columns of one row */
    bool transposed; /* the matrix of words is then transposed */
    int less;        /* a nibble holds its value less this */
    uint8_t order[QC_NIBBLES_PER_WORD]; /* which of the eight each nibble holds, from the lowest up */
} qc_nibbles;

typedef struct qc_packing {
    const char *name;
    qc_nibbles codes, zero_points;
    bool transposed_scales;
    bool transposed_output; /* the library dequantizes to [K,N] */
} qc_packing;

/* NULL past the last packing, or for an unknown name. A row may grow at its end, so keep the pointer. */
QC_EXTERN const qc_packing *qc_packing_at(size_t index);
QC_EXTERN const qc_packing *qc_packing_find(const char *name);

/* The dense i32 tensor, with no data, that holds a logical matrix of this size. */
QC_EXTERN qc_tensor qc_word_tensor(const qc_nibbles *nibbles, int64_t rows, int64_t cols);

/* What the operand of this name, such as "out.q" or "in.scale", is stored as. `packing` may be NULL. */
QC_EXTERN qc_tensor qc_stored_tensor(const qc_packing *packing, const char *name, qc_tensor logical);

/* `logical` is int4, uint4, or u8, which has room for a value that `less` has raised to 16. Nothing is checked. */
QC_EXTERN void qc_pack(const qc_nibbles *nibbles, const qc_tensor *logical, const qc_tensor *words);
QC_EXTERN void qc_unpack(const qc_nibbles *nibbles, const qc_tensor *words, const qc_tensor *logical);

#endif
