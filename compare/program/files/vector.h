/* Vector files: a case id with its inputs and outputs, in safetensors. */
#ifndef VECTOR_H
#define VECTOR_H

#include "cases/vector.h"
#include "files/tensor_file.h"

/* `id`, or for NULL the file's own, with the file's formula if it names that. The caller frees it. */
char *case_of_file(const tensor_file *file, const char *id);

/* `id` takes the place of the file's own case, and may be NULL. Without `needs_outputs`, outputs are not read. */
bool vector_from_tensors(const tensor_file *file, const char *id, bool needs_outputs, vector *loaded,
                         qc_error *error);

/* Writes each operand that has data. */
bool vector_save(const char *path, const test_case *c, const operands *set, const char *source, qc_error *error);

/* A file name that belongs to the case. The caller frees it. */
char *vector_file_name(const test_case *c);
bool is_vector_file_name(const char *name);

#endif
