/* Checks of one struct or operand. */
#ifndef QC_EXPECT_H
#define QC_EXPECT_H

#include <quantcheck/tensor.h>

enum density {
    DENSE,
    STRIDED
};

/* One of call.h's structs exists, has its size, and sets no field that is newer than this library. */
#define CHECK_STRUCT(object, name, error)                                                                          \
    qc_check_struct(object, sizeof *(object), sizeof((object)->reserved), name, error)
qc_status qc_check_struct(const void *object, size_t size, size_t reserved_bytes, const char *name,
                          qc_error *error);

/* For an enum that has no table of traits. A value that is added later is refused until it is listed. */
#define IS_ONE_OF(value, ...)                                                                                      \
    qc_is_one_of((int)(value), (const int[]){__VA_ARGS__}, sizeof((const int[]){__VA_ARGS__}) / sizeof(int))

static inline bool qc_is_one_of(int value, const int *known, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (known[i] == value)
            return true;
    return false;
}

/* CHECK_STRUCT for the call and its recipe. */
qc_status qc_check_header(const qc_call *call, qc_error *error);

/* `uses` is what the tensor's type must be good for; 0 takes any. */
qc_status qc_check_tensor(const qc_tensor *tensor, const char *name, unsigned uses, enum density density,
                          qc_error *error);

/* The tensor also has the type and shape of `wanted`. */
qc_status qc_expect(const qc_tensor *tensor, const char *name, qc_tensor wanted, enum density density,
                    qc_error *error);
qc_tensor qc_matrix(const char *type, int64_t rows, int64_t cols);

#endif
