/* INT4 weights in the checkpoints of compressed-tensors, GPTQ and AWQ. */
#ifndef INT4_H
#define INT4_H

#include <quantcheck/packing.h>

#include "accuracy/checkpoint.h"

/* As find_quantized and is_companion. The weight's recipe has its packing and its block, and its shape is [N,K]. */
bool find_int4(const model *m, const model_tensor *tensor, quantized_weight *found);
bool is_int4_companion(const model *m, const model_tensor *tensor);

/* Adds what is missing or misshapen, or names no group. Fails only if a file cannot be read. */
bool find_int4_faults(const quantized_weight *weight, strings *faults, qc_error *error);

int64_t int4_groups(const quantized_weight *weight);

/* The group of each column. The caller frees it. */
int32_t *read_column_groups(const quantized_weight *weight, qc_error *error);

/* As compare_with_original, once the original is known to fit. */
bool compare_int4(const quantized_weight *weight, const model_tensor *original, json_t *result, qc_error *error);

#endif
