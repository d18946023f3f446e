/* A GEMM kernel with an arithmetic of its own and perhaps a fault, and the routes by which it can be judged. */
#ifndef DAMAGED_GEMMS_H
#define DAMAGED_GEMMS_H

#include "product/product.h"
#include "support.h"

typedef struct damage {
    const char *name;
    void (*run)(const qc_call *call, int variant); /* of the op gemm */
    int variant;
} damage;

/* The op gemm with no fault. With no model, it is the plain matmul. */
void multiply(const qc_call *call);

/* It ends with a row of zeros. */
extern const damage damages[];
const damage *damage_named(const char *name);

/* Faults that take a number: the k that is left out, or the mantissa bit that is lost. */
void drop_k(const qc_call *call, int k);
void lose_bit_of_a(const qc_call *call, int bit);
void lose_bit_of_b(const qc_call *call, int bit);
void lose_bit_of_scale_a(const qc_call *call, int bit);
void lose_bit_of_scale_b(const qc_call *call, int bit);

/* A plain matmul in fp32, as a CPU's library does it: it dequantizes, then sums in eight lanes. */
#define PLAIN_MATMUL "plain"

typedef struct kernel {
    const char *keys;    /* of its arithmetic, or PLAIN_MATMUL */
    const damage *fault; /* or NULL */
    bool declares;       /* its accumulator, with order=unexplained */
} kernel;

/* The case's inputs, with the kernel's outputs. */
operands outputs_of(const test_case *c, kernel by);

/* As `check` judges a file, and as `run` judges a plug-in. */
qc_result *check_outputs(const test_case *c, const operands *given);
qc_result *run_kernel(const test_case *c, kernel by);

#endif
