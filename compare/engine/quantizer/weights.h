/* Packed 4-bit integers, and dequantizing by a recipe that has a formula or a packing. */
#ifndef QUANTIZER_WEIGHTS_H
#define QUANTIZER_WEIGHTS_H

#include <quantcheck/decoding.h>

#include "cases/op.h"

/* The key `packing`, for its table. */
extern const key_kind packing_kind;
const char *packing_name(const op *o, size_t index);
bool may_be_packed(const test_case *c);

/* For the descriptor of dequantize. */
bool describe_parts(const test_case *c, operands *set, qc_error *error);
bool generate_parts(const test_case *c, const operands *set, qc_error *error);
bool infer_keys_from_parts(test_case *c, const tensor_list *given, qc_error *error);

#endif
