/* A vector: a case together with a user's tensors, which give it its shape and its types. */
#ifndef CASES_VECTOR_H
#define CASES_VECTOR_H

#include "cases/operands.h"
#include "cases/tensors.h"

typedef struct vector {
    test_case c;
    operands set; /* an output that was not given has no data */
} vector;

typedef enum outputs_are {
    OUTPUTS_IGNORED,
    OUTPUTS_OPTIONAL,
    OUTPUTS_NEEDED /* one at least */
} outputs_are;

bool bind_tensors(const char *id, const tensor_list *given, outputs_are outputs, vector *bound, qc_error *error);

/* The first half of that, which reads no operand and leaves nothing to free. */
bool describe_tensors(const char *id, const tensor_list *given, outputs_are outputs, vector *v, qc_error *error);
void vector_free(vector *loaded);

/* The dtype and the shape that an operand is stored with. */
named_tensor describe_for_file(const operand *item);

#endif
