/* Cases, grouped as a worker takes them. */
#ifndef BATCHES_H
#define BATCHES_H

#include "cli/selection.h"
#include "system/json.h"

/* An array of requests, each with its `job` and what crew_open asks for. Exhaustive cases that share their
 * input go together, and every other case goes alone, as `job`. */
json_t *plan_batches(const strings *ids, const char *job);

/* A size that the user gave is a mistake if memory cannot hold it. A level's largest cases and a model's largest
 * tensors are skipped later instead, unless no tensor fits. */
bool check_sizes(const selection *cases, const strings *ids, qc_error *error);

#endif
