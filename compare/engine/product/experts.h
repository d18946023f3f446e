/* The masked and contiguous forms of a grouped GEMM: experts of one shape, and rows that belong to none of them. */
#ifndef EXPERTS_H
#define EXPERTS_H

#include "product/groups.h"

bool describe_experts(const test_case *c, operands *set, qc_error *error);
bool generate_experts(const test_case *c, const operands *set, qc_error *error);

/* Takes the form, the shape and each expert's count from a user's tensors, and refuses a list that does not fit. */
bool infer_experts(test_case *c, const tensor_list *given, qc_error *error);

/* Fills the rows of A, and of its scales, that belong to no expert. */
void fill_idle_inputs(const test_case *c, const operands *set, uint8_t byte);

/* For a descriptor. */
bool mark_idle_outputs(const test_case *c, const operands *set, const operand *output, bool lenient, uint8_t *mask);

#endif
