/* A user's tensors, with the types and shapes that they were stored with, in a file or in memory. */
#ifndef TENSORS_H
#define TENSORS_H

#include <quantcheck/reference.h>

#include "base/base.h"

typedef struct stored_tensor {
    char *name;
    const char *dtype;       /* as safetensors spells it */
    const qc_format *format; /* NULL where the dtype is none of ours */
    int bits;                /* of one stored element */
    qc_shape shape;          /* of rank 0 for a scalar */
    int64_t elements;
    int64_t offset, bytes; /* in the file */
    bool column_major;
    const char *unreadable; /* why a sound .npy file is of no use, or NULL. Such a tensor has no bytes */
    void *data;             /* if it lies in memory, dense, and may be used in place */
} stored_tensor;

typedef struct tensor_list {
    const stored_tensor *items;
    size_t count;
    /* Reads a whole tensor, row-major. F64 arrives as f32. */
    bool (*read)(const struct tensor_list *list, const stored_tensor *tensor, void *to, qc_error *error);
    const void *origin;
} tensor_list;

const stored_tensor *find_tensor(const tensor_list *list, const char *name);

/* A scalar counts as one element. */
qc_shape stored_shape(const stored_tensor *tensor);

/* The dtype comes first, and then each dimension. */
bool set_dtype(stored_tensor *tensor, const char *dtype, qc_error *error);
bool add_dimension(stored_tensor *tensor, int64_t size, qc_error *error);

/* The dtype that stores a format. Those that safetensors lacks are U8. */
const char *dtype_of(const qc_format *format);

typedef struct named_tensor {
    const char *name, *dtype;
    qc_shape shape;
    const void *data;
    int64_t bytes;
} named_tensor;

#endif
