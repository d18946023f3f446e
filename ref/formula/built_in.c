#include <quantcheck/formula.h>

#include "bits.h"

static const qc_formula_entry formulas[] = {
#include "recipes.inc"
};

const qc_formula_entry *qc_formula_at(size_t index) {
    return index < COUNT_OF(formulas) ? &formulas[index] : NULL;
}

const qc_formula_entry *qc_formula_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(formulas); i++)
        if (strcmp(formulas[i].name, name) == 0)
            return &formulas[i];
    return NULL;
}
