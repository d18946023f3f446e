/* GEMM inputs on which every legitimate order gives the same outputs, so that a kernel of unknown order can be held
 * to every bit. Each kind takes some rounds to cover a case, and the key `seed` chooses the round. */
#ifndef AGREEING_H
#define AGREEING_H

#include "inputs/factor_canvas.h"

typedef struct agreement {
    const qc_call *call; /* of the op gemm. Counting rounds reads no data */
    int sum_bits;        /* a sum of this many bits is exact in the accumulator */
    int output_bits;     /* the output's precision */
    bool narrow_partials;
    uint32_t seed;
    int64_t round; /* less than the kind's rounds */
} agreement;

typedef struct agreeing_kind {
    int64_t (*count_rounds)(const agreement *on);
    void (*paint)(const agreement *on); /* after clear_factors */
} agreeing_kind;

/* Every k, and which scale goes with it. */
extern const agreeing_kind agreeing_signs;

/* The accumulator's width and the output's rounding, within one part of split-K; and the width across all of K. */
extern const agreeing_kind agreeing_width, agreeing_partials;

/* With one product in each sum: every bit of the elements, of the scales, and of the bias and the residual. */
extern const agreeing_kind agreeing_elements, agreeing_scales, agreeing_addends;

static inline bool has_products(const qc_call *call) {
    return call->in_a->rows > 0 && call->in_b->rows > 0 && call->in_a->cols > 0;
}

static inline bool is_activated(const qc_call *call) {
    return call->gemm->epilogue == QC_EPILOGUE_BIAS_GELU || call->gemm->epilogue == QC_EPILOGUE_SWIGLU;
}

/* The side with more rows. */
static inline int taller_side(const qc_call *call) {
    return call->in_b->rows >= call->in_a->rows;
}

#endif
