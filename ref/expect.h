/* Checks of one operand. */
#ifndef QC_EXPECT_H
#define QC_EXPECT_H

#include <quantcheck/tensor.h>

enum density {
    DENSE,
    STRIDED
};

/* The call and its recipe exist, and have their sizes. */
qc_status qc_check_header(const qc_call *call, qc_error *error);

/* `uses` is what the tensor's type must be good for; 0 takes any. */
qc_status qc_check_tensor(const qc_tensor *tensor, const char *name, unsigned uses, enum density density,
                          qc_error *error);

/* The tensor also has the type and shape of `wanted`. */
qc_status qc_expect(const qc_tensor *tensor, const char *name, qc_tensor wanted, enum density density,
                    qc_error *error);
qc_tensor qc_matrix(const char *type, int64_t rows, int64_t cols);

#endif
