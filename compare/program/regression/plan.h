/* What ties results to the list of cases that they came from, so that shards and resumed runs can be joined. */
#ifndef PLAN_H
#define PLAN_H

#include "files/results.h"

/* Records a digest of all the ids, before sharding, and which shard this run is. `shards` is 0 for none. */
void plan_stamp(json_t *header, const strings *ids, int64_t shard, int64_t shards);

/* Fails, naming the difference, unless both ran the same cases with the same program, backend, device and effort.
 */
bool plan_agrees(const json_t *header, const json_t *other, qc_error *error);

/* Puts the results in the order of the plan. */
void plan_sort(results *run);

/* Joins all the shards of one run, each complete. `names` are for messages. */
bool plan_merge(const results *shards, const strings *names, results *merged, qc_error *error);

#endif
