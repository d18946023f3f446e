/* From an amax to a scale. Call these between enter_ieee_mode and leave_ieee_mode. */
#ifndef QC_SCALING_H
#define QC_SCALING_H

#include <quantcheck/recipe.h>

#include "f32.h"

#define E8M0_NAN 255U
#define E8M0_LARGEST 254U

/* A recipe with its names looked up and its global scale known. */
typedef struct qc_scaler {
    const qc_recipe *recipe;
    qc_format element;
    const qc_format *scale_format;
    float limit;         /* Q */
    float cap;           /* what an infinite multiplier becomes */
    float global_encode; /* G */
    float global_decode; /* 1 / G, as the method computes it */
} qc_scaler;

typedef struct qc_block_scale {
    uint32_t code; /* what is stored */
    float factor;  /* what elements are multiplied by, or with element_order=divide, divided by */
} qc_block_scale;

static inline bool qc_has_byte_scales(const qc_scaler *scaler) {
    return qc_format_bits(scaler->scale_format) == 8;
}

/* `tensor_amax` is read with global=dynamic alone. */
qc_scaler qc_make_scaler(const qc_call *call, const qc_format *input, float tensor_amax);

/* Folds one more value into an amax, by the recipe's NaN policy. */
float qc_fold_amax(const qc_recipe *recipe, float amax, float value);

qc_block_scale qc_scale_from_amax(const qc_scaler *scaler, float amax);
qc_block_scale qc_scale_from_given(const qc_scaler *scaler, float scale);
qc_block_scale qc_scale_from_multiplier(const qc_scaler *scaler, float multiplier);

/* The byte that the recipe's rule gives to an amax. */
uint32_t qc_apply_rule(const qc_scaler *scaler, float amax);

/* The value that is cast to make an element. */
float qc_apply_scale(const qc_recipe *recipe, float value, float factor);

/* Copies the history to the output, where the steps update it, and returns the first multiplier. */
float qc_begin_history(const qc_call *call);

/* Ends a step of delayed scaling: records its amax, rolls the history and returns the next multiplier. */
float qc_advance_history(const qc_scaler *scaler, const qc_tensor *history, float amax, float multiplier);

#endif
