/* Cases, grouped as a worker takes them. */
#ifndef BATCHES_H
#define BATCHES_H

#include "base/json.h"
#include "base/text.h"

/* An array of requests, each with `job`, `cases` and an estimate of its `work`. Exhaustive cases that share their
 * input go together, and every other case goes alone, as `job`. */
json_t *plan_batches(const strings *ids, const char *job);

/* Fails if this machine's memory cannot hold one of the cases. */
bool check_sizes(const strings *ids, qc_error *error);

#endif
