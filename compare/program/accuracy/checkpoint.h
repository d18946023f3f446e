/* Weights that a checkpoint stores quantized: which tensors belong together, and whether their scales are sound. */
#ifndef CHECKPOINT_H
#define CHECKPOINT_H

#include "files/matrix.h"
#include "system/json.h"

typedef struct quantized_weight {
    const char *family;
    char *original_name;
    char *scale_name, *global_name;              /* what they are called, or should be; the second may be NULL */
    const model_tensor *codes, *scales, *global; /* NULL where one is missing */
    const model_tensor *input_scale;             /* may be NULL */
    char *zero_point_name;                       /* of a packed INT4 weight that must have them, or NULL */
    const model_tensor *zero_points, *column_groups; /* of such a weight; either may be NULL */
    const char *unsupported;                         /* why it cannot be decoded, or NULL */
    bool may_be_transposed;                          /* in the original */
    qc_recipe recipe;                                /* decodes it */
    qc_shape shape;                                  /* in elements */
} quantized_weight;

/* False if the tensor is not the codes of a quantized weight, nor a scale whose codes are missing. */
bool find_quantized(const model *m, const model_tensor *tensor, quantized_weight *found);
void free_quantized(quantized_weight *weight);

/* The tensor's name with another ending, which the caller frees, and the tensor of that name or NULL. */
char *renamed(const model_tensor *tensor, const char *ending, const char *other);
const model_tensor *sibling(const model *m, const model_tensor *tensor, const char *ending, const char *other);

/* Whether the tensor is a scale that belongs to some codes, and so is no weight of its own. */
bool is_companion(const model *m, const model_tensor *tensor);

/* Sets the recipe's block to the one that the scales' shape fits, or else to the one that they should have fitted.
 */
void infer_block(bool is_usually_square, quantized_weight *weight);

/* The shape that the recipe asks of the scales, and whether a tensor has a shape but for axes of length 1. */
qc_shape scale_shape(const quantized_weight *weight);
bool has_same_places(const stored_tensor *tensor, const qc_shape *wanted);

/* Sets the result's verdict. Fails only if a file cannot be read. */
bool check_quantized(const quantized_weight *weight, json_t *result, qc_error *error);

/* Adds a fault for the values that are NaN or Inf, or negative where they may not be. */
bool scan_for_oddities(const matrix *values, const char *noun, bool may_be_negative, strings *faults,
                       qc_error *error);

/* For a weight that has passed that check. */
matrix codes_matrix(const quantized_weight *weight);
matrix scales_matrix(const quantized_weight *weight);
bool read_global(const quantized_weight *weight, float *value, qc_error *error);

/* Adds its real error, and which recipes reproduce its bytes. Where that cannot be, adds `no_original` instead. */
bool compare_with_original(const quantized_weight *weight, const model *originals, json_t *result, qc_error *error);

#endif
