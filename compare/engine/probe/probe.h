/* Measuring a backend as a black box. Nothing that it declares is believed: only its outputs count. */
#ifndef PROBE_H
#define PROBE_H

#include "cases/vector.h"
#include "trial/trial.h"

/* What an op can find out. */
typedef struct prober {
    bool (*takes)(const test_case *c); /* NULL for every case */
    const char *shape;
    /* Sets `identified` to the keys that fit, and `compared` to how many fresh outputs confirmed them. If nothing
     * fits, the verdict is `wrong`. */
    void (*run)(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding);
    /* Optional, for a prober whose inputs are fixed, so that files can carry them. The first gives each sample's
     * case, and is false past the last. The second does the rest of `run`, on samples with their outputs. */
    bool (*sample_at)(const test_case *c, size_t index, uint64_t fresh_seed, test_case *sample);
    void (*analyse)(const vector *samples, size_t count, qc_result *finding);
} prober;

/* A target is a case with no shape and no pattern. */
bool parse_probe_target(const char *id, test_case *target, qc_error *error);

/* A backend that takes only its own settings must be asked with them. This offers the target with each usual
 * setting of the keys that it leaves open, until `ask` returns true. */
bool offer_settings(const test_case *target, bool (*ask)(const test_case *c, void *context), void *context);

/* For a case that offer_settings gave. */
qc_result probe_case(const tester *by, const test_case *c, uint64_t fresh_seed);

/* For a prober: runs the case with this pattern and seed, and leaves the backend's outputs in `t->got`. If that
 * fails, `finding` gets the verdict. End the sample either way. */
bool take_sample(trial *t, const tester *by, const test_case *c, const char *pattern, uint64_t seed,
                 qc_result *finding);
void end_sample(trial *t);

#endif
