/* What the harness knows of an op. To add one, write a file like cast.c and add it to the table in op.c. */
#ifndef OP_H
#define OP_H

#include "files/tensor_file.h"
#include "ops/operands.h"

typedef struct op {
    const char *name;
    const char *summary;
    const char *keys; /* their names, each followed by a space */
    unsigned element_uses, input_uses;
    const char *first_input; /* the operand that a user's own tensor becomes */
    const char *default_input, *default_out;
    const char *default_shapes; /* for a line that names none */
    bool moves_bits;            /* its outputs are copies, so even NaN codes must match */
    bool is_product;            /* it has an accumulator, which the backend declares */

    /* Optional. Fills in keys whose defaults depend on others. */
    bool (*finish)(test_case *c, qc_error *error);

    bool (*describe)(const test_case *c, operands *set, qc_error *error);

    /* Fills the inputs from the case's pattern. With pattern=file, the first input is there already. */
    bool (*generate)(const test_case *c, const operands *set, qc_error *error);

    /* Takes the shape, the types and the keys that go with optional inputs from a vector file's tensors. */
    bool (*adopt)(test_case *c, const tensor_file *file, qc_error *error);
} op;

#define CAST_KEYS "element rounding overflow "
#define SCALE_KEYS                                                                                                 \
    "recipe element method rule pow2 global scale_rounding nan scale_order limit amax_floor scale_floor "          \
    "zero_scale cap carry "
#define LAYOUT_KEYS "direction layout warps pad_rows padding "
#define RECIPE_KEYS SCALE_KEYS LAYOUT_KEYS "block rounding overflow element_order steps history margin amax "
#define STRIDE_KEYS "stride out_stride offset "
#define DATA_KEYS "shape pattern seed "

extern const op cast_op, scale_op, quantize_op, dequantize_op, transcode_op, swizzle_op, unswizzle_op, dot_op,
    gemm_op, grouped_gemm_op;

/* NULL past the last; NULL with a message for an unknown name. */
const op *op_at(size_t index);
const op *op_find(const char *name, qc_error *error);

bool op_has_key(const op *o, const char *name);

/* NULL with a message if the op does not take the key. */
const struct key *op_key(const op *o, const char *name, qc_error *error);

/* For `adopt`. Each leaves alone what the id has given, which the tensors must then agree with. */
const stored_tensor *required_tensor(const tensor_file *file, const char *name, qc_error *error);
bool adopt_type(test_case *c, const char *key, const stored_tensor *tensor, qc_error *error);
void adopt_shape(test_case *c, const stored_tensor *tensor);
bool adopt_shape_and_input(test_case *c, const tensor_file *file, const char *name, qc_error *error);
bool adopt_global(test_case *c, const tensor_file *file, qc_error *error);

#endif
