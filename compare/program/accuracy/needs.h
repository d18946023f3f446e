/* What a recipe needs to see beyond the block that it quantizes. */
#ifndef NEEDS_H
#define NEEDS_H

#include <quantcheck/recipe.h>

typedef struct recipe_needs {
    bool whole_rows;      /* a formula reduces a row, so no tile may cut one */
    bool tensor_amax;     /* a formula takes the amax of the whole matrix */
    bool transform;       /* the blocks hold a Hadamard transform */
    const char *obstacle; /* why the recipe cannot be measured a tile at a time, or NULL */
} recipe_needs;

recipe_needs needs_of(const qc_recipe *recipe);

#endif
