/* The scalar reference. It has the last word on every bit.
 *
 * Each op checks its operands before it writes anything, and may run on many threads at once. Only formulas and
 * packings allocate memory.
 * It gives the same answer whatever rounding or flush-to-zero mode the caller has set, and leaves that mode as it
 * was. `error` may be NULL. */
#ifndef QUANTCHECK_REFERENCE_H
#define QUANTCHECK_REFERENCE_H

#include <quantcheck/recipe.h>
#include <quantcheck/tensor.h>

/* in_x -> out_q */
QC_EXTERN qc_status qc_cast(const qc_call *call, qc_error *error);

/* in_amax -> out_scale of the same shape: the scale of a block with that amax */
QC_EXTERN qc_status qc_scale(const qc_call *call, qc_error *error);

/* in_x -> out_q, out_scale. The recipe's method, global and direction add the other operands. */
QC_EXTERN qc_status qc_quantize(const qc_call *call, qc_error *error);

/* in_q, in_scale -> out_x */
QC_EXTERN qc_status qc_dequantize(const qc_call *call, qc_error *error);

/* As qc_quantize, from 8-bit codes in in_q with one f32 in_scale for each 1 x QC_TRANSCODE_BLOCK */
#define QC_TRANSCODE_BLOCK 128
QC_EXTERN qc_status qc_transcode(const qc_call *call, qc_error *error);

/* in_scale -> out_scale. Each batch is padded by itself, with zeros. */
QC_EXTERN qc_status qc_swizzle(const qc_call *call, qc_error *error);
QC_EXTERN qc_status qc_unswizzle(const qc_call *call, qc_error *error);

/* in_x, and for a division in_y -> out_x, all f32: the one of approximate.h that `instruction` names */
QC_EXTERN qc_status qc_approximate(const qc_call *call, qc_error *error);

/* For a call of qc_cast, qc_quantize or qc_transcode: marks with 1 the elements that rounding c-cast leaves
 * undefined, and others with 0. `mask` has a byte for each element of out_q, or of out_q_columnwise.
 * Codes are left alone; the global scale and the state of delayed scaling are written as the op writes them. */
QC_EXTERN qc_status qc_mark_undefined(const qc_call *call, bool second_direction, uint8_t *mask, qc_error *error);

/* The ops above and those of gemm.h, chosen by `call->op`. */
QC_EXTERN qc_status qc_run(const qc_call *call, qc_error *error);

/* The checks that qc_run makes first. It reads no operand's data. */
QC_EXTERN qc_status qc_check_call(const qc_call *call, qc_error *error);

#endif
