/* The user's own accumulator, which --step names. A case id never does, so no file can make us load code. */
#ifndef BLOCK_STEP_H
#define BLOCK_STEP_H

#include "cases/case.h"

/* Gives NULL for a path that is NULL or empty. The library stays loaded. */
bool load_block_step(const char *path, qc_block_step *step, qc_error *error);

/* It changes only a case with model=own. */
void lend_block_step(test_case *c, qc_block_step step);

#endif
