/* The op dequantize for a recipe that has a formula or a packing. Such a recipe decodes by parts:
 *
 *     out.x = ((in.q - in.zero_point) * in.scale) * in.global_scale
 *
 * Each operator is one fp32 operation, and the result is rounded once to out.x, overflowing as in IEEE 754. A
 * formula has the parts that it names as outputs or inputs, with their types and shapes. A packing with no formula
 * has a zero point and a scale for each block. in.scale may be f32, bf16 or f16 wherever its type would be T.
 *
 * With a packing, quantize and dequantize allocate the logical matrices, and give QC_FAILED without the memory. */
#ifndef QUANTCHECK_DECODING_H
#define QUANTCHECK_DECODING_H

#include <quantcheck/packing.h>
#include <quantcheck/recipe.h>

/* Operands with no data, as they are stored. One that the recipe lacks has NULL for its type. */
typedef struct qc_decoding {
    qc_tensor q, zero_point, scale, global_scale, x;
} qc_decoding;

QC_EXTERN bool qc_decodes_by_parts(const qc_recipe *recipe);

/* For a weight of `rows` x `cols` values, where T is `type`. */
QC_EXTERN qc_status qc_plan_decoding(const qc_recipe *recipe, const char *type, int64_t rows, int64_t cols,
                                     qc_decoding *operands, qc_error *error);

#endif
