/* Recipes with their fields overridden at random. */
#ifndef VARIANTS_H
#define VARIANTS_H

#include "calls.h"

#define PICK(array) (array)[random_below(LENGTH(array))]

bool sometimes(void);
const char *random_layout(void);

/* A valid variant of the recipe with this index. */
qc_recipe *random_variant(int index);

#endif
