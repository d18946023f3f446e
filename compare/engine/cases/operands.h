/* A case's tensors in host memory, dense, and the call that points to them. */
#ifndef OPERANDS_H
#define OPERANDS_H

#include "cases/case.h"

#define MAX_OPERANDS 16

/* The slot of an operand that has no field in a qc_call. */
#define LISTED_BY_NAME 0

typedef enum role {
    ROLE_VALUES, /* before quantizing, or after dequantizing or multiplying */
    ROLE_AMAXES,
    ROLE_CODES,
    ROLE_FACTOR, /* a side of a product */
    ROLE_SCALES,
    ROLE_GLOBAL_SCALE, /* or a divisor: one number for the whole tensor */
    ROLE_ZERO_POINTS,
    ROLE_BIAS,     /* added to each row */
    ROLE_RESIDUAL, /* added element by element */
    ROLE_STATE,    /* carried from one call to the next */
    ROLE_SIZES,    /* integers that say how the other operands are divided */
    ROLE_OTHER,
} role;

typedef struct operand {
    char name[QC_FORMULA_MAX_NAME + 1]; /* as in vector files: "in.x", "out.q" */
    size_t slot;                        /* the offset of its pointer in a qc_call */
    const qc_format *format;
    qc_tensor tensor;
    bool is_output;
    role role;
    qc_shape shape;        /* as files and bindings show it. Of rank 0 if that is just its rows and columns */
    bool is_data;          /* takes the case's strides and offset */
    bool second_direction; /* the columnwise half of a recipe with both */
    bool optional;         /* a user may leave this input out, and it is then `fallback` throughout */
    float fallback;
    bool overwritten; /* this input lies in the memory of the main output */
    bool borrowed;    /* its data belong to someone else, and are never written or freed */
    bool is_laid_out; /* each row is one matrix of `placement` */
    qc_placement placement;
} operand;

typedef struct operands {
    operand items[MAX_OPERANDS];
    size_t count;
    int64_t batches;

    /* What a call needs to point to, and a copy of the set or the case would leave behind. bind_call renews them.
     */
    qc_recipe bound_recipe;
    qc_operand listed[MAX_OPERANDS];
} operands;

/* Describes an operand by its field in a qc_call: ADD_OPERAND(set, in, x, ROLE_VALUES, "bf16", rows, cols). */
#define ADD_OPERAND(set, side, field, role, type, rows, cols)                                                      \
    add_operand(set, #side "." #field, offsetof(qc_call, side##_##field), role, type, rows, cols)
operand *add_operand(operands *set, const char *name, size_t slot, role part, const char *type, int64_t rows,
                     int64_t cols);

/* Each gives the first that fits, or NULL if the case has no such operand. */
const operand *find_operand(const operands *set, const char *name);
const operand *input_with(const operands *set, role part);
const operand *output_with(const operands *set, role part);

/* The op's first input, and its first output that holds values or codes, or else its first of all. */
const operand *main_input(const test_case *c, const operands *set);
const operand *main_output(const operands *set);

bool is_scale(const operand *item);

/* In elements, as files and bindings show it. */
qc_shape shape_of(const operand *item);

/* The shapes, with no data yet. */
bool describe_operands(const test_case *c, operands *set, qc_error *error);

/* With the strides that a backend gets, for a question to the reference that reads no data. */
operands with_stand_in_data(const test_case *c, const operands *set);

/* Asks the reference whether the call is valid, and checks the strides. */
bool check_operands(const test_case *c, const operands *set, qc_error *error);

/* The bytes of the copies that judging the case takes. The check fails if this process cannot hold them. */
double memory_wanted(const operands *set);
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

/* Writes the padding of every input that has a layout. */
void fill_input_padding(const test_case *c, const operands *set, uint8_t byte);
void fill_padding_of(const operand *item, uint8_t byte);

/* Whether the case or its backend has said that this padding must be zero, and not poison. */
bool needs_zero_padding(const test_case *c);

/* The call points into `c` and `set`. */
qc_call bind_call(const test_case *c, const operands *set);

#endif
