/* The operands of a call of dequantize whose recipe decodes by parts. */
#ifndef QC_PACKING_DECODER_H
#define QC_PACKING_DECODER_H

#include <quantcheck/decoding.h>

#include "formula/operands.h"

/* A part that the recipe lacks has no format and no tensor. Formats and grids are those of the logical matrices. */
typedef struct qc_decoder {
    qc_bound_operand q, zero_point, scale, global_scale;
    const qc_tensor *x;
    const qc_packing *packing; /* if not NULL, the tensors are still as it stores them */
} qc_decoder;

/* Finds the recipe's packing, or NULL, and checks that it can hold these formats. `zero_point` may be NULL. */
qc_status qc_choose_packing(const qc_recipe *recipe, const qc_format *element, const qc_format *zero_point,
                            const qc_packing **packing, qc_error *error);

/* Checks the call. It reads no operand's data. */
qc_status qc_bind_decoder(const qc_call *call, qc_decoder *parts, qc_error *error);

#endif
