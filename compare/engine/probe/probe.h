/* Measuring a backend as a black box. Nothing that it declares is believed: only its outputs count. */
#ifndef PROBE_H
#define PROBE_H

#include "trial/trial.h"

/* Runs the case with this pattern and seed, and leaves the backend's outputs in `t->got`. If that fails, `finding`
 * gets the verdict. End the trial either way. */
bool take_sample(trial *t, const worker *by, const test_case *c, const char *pattern, uint64_t seed,
                 json_t *finding);

/* Each adds to `finding` the `keys` that fit, `notes`, and how many fresh outputs `confirmed` them. If nothing
 * fits, the verdict is `wrong`. */
void probe_cast(const worker *by, const test_case *c, uint64_t fresh_seed, json_t *finding);
void probe_rule(const worker *by, const test_case *c, uint64_t fresh_seed, json_t *finding);
void probe_accumulator(const worker *by, const test_case *c, uint64_t fresh_seed, json_t *finding);

void add_finding_note(json_t *finding, const char *start, const char *words);

#endif
