/* A sweep is text: lines that expand into cases, lists that they share, and `include` of a built-in sweep. */
#ifndef SWEEP_H
#define SWEEP_H

#include "cases/expand.h"

typedef struct sweep {
    expansion how; /* the caller sets its shapes and its functions */
    named_lists lists;
} sweep;

/* Defines the lists that every sweep may use. End the sweep whatever this returns. */
bool sweep_begin(sweep *s, qc_error *error);
void sweep_end(sweep *s);

bool sweep_line(sweep *s, const char *words, qc_error *error);

/* Messages start with `path`, and the number of the line. */
bool sweep_text(sweep *s, const char *path, const char *contents, qc_error *error);
bool sweep_built_in(sweep *s, const char *name, qc_error *error);

/* A sweep's ids, in order and without repeats. The first takes the id, and the second ends the list. Each fails if
 * there are too many. */
bool collect_id(strings *ids, char *id, qc_error *error);
bool settle_ids(strings *ids, qc_error *error);

/* Moves a case to other data, as --seed does. */
void shift_seed(test_case *c, uint64_t by);

/* A file of fixtures/sweeps that the build has put into the engine, by its path. NULL if there is none. */
const char *embedded_sweep(const char *name);

#endif
