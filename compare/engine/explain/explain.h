/* Why outputs differ. A class of fault is named only where a replay gives the same bytes, or a rerun shows it. */
#ifndef EXPLAIN_H
#define EXPLAIN_H

#include "cases/vector.h"
#include "judge/exact.h"

/* What guards, poison and reruns have shown. A file has none of it. */
typedef struct observations {
    bool damaged;               /* a guard or an input changed */
    bool unsteady;              /* runs on the same bytes differ */
    bool passes_when_dense;     /* offsets pass 2^31 bytes, and the case passes with its rows side by side */
    bool follows_padding;       /* the outputs move when only the inputs' padding does */
    bool follows_poison;        /* they move when only their own earlier contents do */
    const operands *repoisoned; /* the outputs of that run */
    uint8_t poisons[2];         /* under the failing run's outputs, and under those */
} observations;

/* Gives the result of a failure its explanation, and changes nothing else. `got` holds the inputs too. With
 * `thorough`, no case is too large. */
void explain_outputs(const test_case *c, const operands *got, leniency how, const observations *seen, bool thorough,
                     qc_result *result);

/* For a file whose case names no recipe: the ids that reproduce its outputs, and else the nearest. */
typedef struct recipe_search {
    strings matches;
    char *nearest; /* NULL if no recipe has these tensors */
    int64_t nearest_mismatches;
} recipe_search;

recipe_search search_recipes(const tensor_list *given, const char *id);

/* The same search, as an op's `identify`. */
bool identify_recipe(const char *id, const tensor_list *given, qc_result *result, qc_error *error);

#endif
