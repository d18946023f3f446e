/* The error of a layer's output, activations times weights transposed, with both quantized. It is taken on a band
 * of the weights' rows, under the scales of the whole tensor. */
#ifndef LAYER_H
#define LAYER_H

#include "accuracy/product.h"

#define LAYER_OUTPUTS 128
#define SYNTHETIC_TOKENS 32

typedef struct layer_setup {
    accumulator sum;          /* with no model, no layer is measured */
    const model *activations; /* NULL for synthetic ones */
} layer_setup;

/* NULL means the default, and "none" no layer. */
bool choose_accumulator(layer_setup *setup, const char *name, qc_error *error);

/* The given activations that feed this weight, or NULL. */
const model_tensor *find_activations(const model *activations, const model_tensor *weight);

/* Adds `layer` to the result's `errors`, for the recipes that are no variant of another. The grid has been
 * surveyed. */
bool measure_layer(const tiling *weights, const schemes *list, const layer_setup *setup, json_t *result,
                   qc_error *error);

#endif
