/* A case's tensors in host memory, dense, and the call that points to them. */
#ifndef OPERANDS_H
#define OPERANDS_H

#include "cases/case.h"

#define MAX_OPERANDS 12

typedef struct operand {
    const char *name; /* as in vector files: "in.x", "out.q" */
    size_t slot;      /* the offset of its pointer in a qc_call */
    const qc_format *format;
    qc_tensor tensor;
    bool is_output;
    bool is_data;  /* has the case's shape, so it takes its strides and its leading dimensions */
    bool optional; /* a vector file may leave this input out, and it is then `fallback` throughout */
    float fallback;
    bool overwritten; /* this input lies in the memory of the last operand, an output */
    bool is_laid_out; /* each row is one matrix of `placement` */
    qc_placement placement;
} operand;

typedef struct operands {
    operand items[MAX_OPERANDS];
    size_t count;
    int64_t batches;
} operands;

/* Describes an operand by its field in a qc_call: ADD_OPERAND(set, in, x, "bf16", rows, cols). */
#define ADD_OPERAND(set, side, field, type, rows, cols)                                                            \
    add_operand(set, #side "." #field, offsetof(qc_call, side##_##field), type, rows, cols)
operand *add_operand(operands *set, const char *name, size_t slot, const char *type, int64_t rows, int64_t cols);

/* NULL if the case has no such operand. */
const operand *find_operand(const operands *set, const char *name);

/* The shapes, with no data yet. */
bool describe_operands(const test_case *c, operands *set, qc_error *error);

/* Asks the reference whether the call is valid, and checks the strides. */
bool check_operands(const test_case *c, const operands *set, qc_error *error);

/* Fails if this process cannot hold the copies that judging the case takes. */
bool check_memory(const operands *set, qc_error *error);

bool allocate_operands(operands *set, bool outputs, qc_error *error);
void free_operands(operands *set, bool outputs);

/* A set that shares `from`'s inputs and has outputs of its own. Free only its outputs. */
bool fork_outputs(const operands *from, operands *to, qc_error *error);

int64_t operand_bytes(const operand *item);
int64_t total_bytes(const operands *set, bool outputs);

/* The bytes from one row to the next, as the backend gets them. */
int64_t staged_stride(const test_case *c, const operand *item);

/* One byte for each element of a row: 1 where it is a layout's padding. NULL if there is none. Free it. */
uint8_t *padding_mask(const operand *item);

/* The call points into `c` and `set`. */
qc_call bind_call(const test_case *c, const operands *set);

#endif
