/* The named recipes, and the types and shapes of their scales. */
#ifndef QUANTCHECK_RECIPE_H
#define QUANTCHECK_RECIPE_H

#include <quantcheck/format.h>
#include <quantcheck/layout.h>
#include <quantcheck/traits.h>

typedef struct qc_recipe_entry {
    qc_recipe recipe;
    const char *summary;
    const char *evidence; /* what shows that it matches its library; NULL for the project's own */
} qc_recipe_entry;

/* NULL past the last recipe. An entry may grow at its end, so keep the pointer. */
QC_EXTERN const qc_recipe_entry *qc_recipe_at(size_t index);

/* The recipes that qc_recipe_at leaves out, because a loop that quantizes in_x to out_q and out_scale cannot run
 * them: they write both directions, or only dequantize. */
QC_EXTERN const qc_recipe_entry *qc_extra_recipe_at(size_t index);

/* In either list. NULL for an unknown name. Copy the recipe to override its fields. */
QC_EXTERN const qc_recipe *qc_recipe_find(const char *name);

/* The fields that a cast reads, and all fields. The functions below that return no status need a checked recipe. */
QC_EXTERN qc_status qc_check_cast(const qc_recipe *recipe, qc_error *error);
QC_EXTERN qc_status qc_check_recipe(const qc_recipe *recipe, qc_error *error);

/* The element as this recipe reads it: under E8M0 scales, int8 has six fraction bits. */
QC_EXTERN qc_format qc_element_format(const qc_recipe *recipe);

/* A NULL recipe means no scaling, which like per-tensor scaling has one f32 scale. */
QC_EXTERN const qc_format *qc_scale_format(const qc_recipe *recipe);

/* The scales of a rows x cols tensor, quantized rowwise or columnwise. */
QC_EXTERN qc_placement qc_scale_placement(const qc_recipe *recipe, qc_direction direction, int64_t rows,
                                          int64_t cols);

/* The operand that holds them, with no data: a logical matrix, or one row of the layout's padded elements. */
QC_EXTERN qc_tensor qc_scale_tensor(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols);

/* The weight of input i in output j of the transform that `hadamard` asks for. It is orthonormal, so the same
 * weights take the outputs back to the inputs. */
#define QC_HADAMARD_LENGTH 16
QC_EXTERN float qc_hadamard_weight(int i, int j);

#define QC_MAX_RANK 8

typedef struct qc_shape {
    int rank;
    int64_t dims[QC_MAX_RANK];
} qc_shape;

/* The shape that a framework gives to the scales of `data`. Leading dimensions are flattened, padded as one matrix
 * to 128 x 4 (columnwise, 4 x 128) if `padded`, and divided out again where they divide. */
QC_EXTERN qc_status qc_scale_shape(const qc_recipe *recipe, qc_direction direction, const qc_shape *data,
                                   bool padded, qc_shape *scales, qc_error *error);

#endif
