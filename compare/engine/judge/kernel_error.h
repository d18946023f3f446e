/* What a GEMM's own arithmetic loses, apart from what quantizing its inputs lost. */
#ifndef KERNEL_ERROR_H
#define KERNEL_ERROR_H

#include "ops/operands.h"
#include "system/json.h"

/* For a gemm with no epilogue, adds kernel_error: the RMS of its difference from the exact product of its inputs,
 * over the RMS of that product, in the first rows. */
void record_kernel_error(const test_case *c, const operands *got, json_t *result);

#endif
