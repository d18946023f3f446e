/* What dot, gemm and grouped-gemm share. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include "ops/op.h"

#define FACTOR_KEYS "a b scaling layout warps pad_rows "
#define MODEL_KEYS "model L F P scale_at "
#define ORDER_KEYS "promote split lanes reduce alpha addends fused order "
#define GEMM_KEYS FACTOR_KEYS MODEL_KEYS ORDER_KEYS DATA_KEYS "epilogue bias_type variant sm_margin out "

bool has_bias(const test_case *c);
bool has_residual(const test_case *c);
bool has_activation(const test_case *c);
double count_products(const test_case *c);

/* Fills in the defaults that depend on the scaling, the formats and the model. */
bool finish_product(test_case *c, qc_error *error);

/* Adds in.scale_a and in.scale_b, for sides of these many rows, where the scaling has them. */
bool add_factor_scales(operands *set, const test_case *c, int64_t a_rows, int64_t b_rows, int64_t k,
                       qc_error *error);

/* Fills the inputs of a dot or of one gemm. `salt` tells one group's data from another's. */
bool generate_product_inputs(const test_case *c, const qc_call *call, uint64_t salt, qc_error *error);

/* Takes the formats from a file's tensors. */
bool adopt_product_types(test_case *c, const tensor_file *file, qc_error *error);

/* The rows and the elements a row of in.a or in.b. */
bool adopt_factor_shape(const test_case *c, const tensor_file *file, int side, int64_t *rows, int64_t *k,
                        qc_error *error);

#endif
