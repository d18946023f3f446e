/* Which cases a command runs: a level, the user's own lines, or a model's tensors, then filtered and sharded. */
#ifndef SELECTION_H
#define SELECTION_H

#include "cases/definitions.h"

typedef struct selection {
    const char *level;
    const char *sweep_file; /* takes the place of the level */
    strings lines;          /* so do these */
    const char *shapes;     /* a comma-separated list that replaces every line's shapes */
    const char *input_file; /* its tensors replace the generated inputs */
    strings filters;        /* globs; a case needs to match one */
    uint64_t seed;
    int64_t shard, shards; /* shard counts from 1; shards is 0 for no sharding */
    definitions known;     /* what the user's files define */
} selection;

/* The ids, in order and without repeats, before sharding. Fails if there is none. */
bool select_cases(const selection *which, strings *ids, qc_error *error);

/* Keeps every `shards`th id. */
void keep_shard(const selection *which, strings *ids);

bool check_level(const char *level, qc_error *error);

/* Whether a glob matches the id. Without * or ? it may match any part of it, and letter case never matters. */
bool glob_matches(const char *glob, const char *id);

#endif
