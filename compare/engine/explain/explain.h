/* Why outputs differ. A class of fault is named only where a replay gives the same bytes, or a rerun shows it. */
#ifndef EXPLAIN_H
#define EXPLAIN_H

#include "files/vector.h"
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

/* Adds `explanation` to the result of a failure: its `class` if there is one, its `cause`, `notes`, how many
 * values are `unexplained`, and a `map`. `got` holds the inputs too. With `thorough`, no case is too large. */
void explain_outputs(const test_case *c, const operands *got, leniency how, const observations *seen, bool thorough,
                     json_t *result);

/* The bound on an approximate GELU is wider than the gap between its tanh and erf forms. Where the outputs are just
 * those of the erf form, this makes the case's activation exact, so that they fail, and returns true. */
bool tighten_for_erf(test_case *c, const operands *got);

/* The verdict that `check` gives with the reference. The case may gain `activation`. False if it cannot judge. */
bool judge_stored_outputs(test_case *c, const operands *got, json_t *result, qc_error *error);

/* For a file whose case names no recipe: the ids that reproduce its outputs, and else the nearest. */
typedef struct recipe_search {
    strings matches;
    char *nearest; /* NULL if no recipe has these tensors */
    int64_t nearest_mismatches;
} recipe_search;

recipe_search search_recipes(const tensor_file *file, const char *id);

#endif
