/* One run of `accuracy`: its inputs, its cases, and the result of each. */
#ifndef STUDY_H
#define STUDY_H

#include "accuracy/layer.h"

/* Starts as {0}. With no file among the weights, the cases are the built-in distributions. */
typedef struct study {
    model weights, originals, activations;
    schemes recipes;
    layer_setup layer;
} study;

/* Fails if the inputs do not go together. */
bool study_check(const study *s, qc_error *error);

/* Adds what a report, a merge and a resumed run need to know. */
bool study_describe(const study *s, json_t *header, qc_error *error);

/* Adds an id for each case, and returns an object from ids to their subjects' numbers. */
json_t *study_cases(const study *s, strings *ids);

/* How much work a subject is, in bytes. */
int64_t study_size(const study *s, size_t subject);

/* About the memory that its result keeps. */
int64_t study_result_bytes(const study *s, size_t subject);

/* Fills in the result. Fails if a file cannot be read, memory runs out, or at Ctrl-C. */
bool study_run(const study *s, size_t subject, json_t *result, qc_error *error);

void study_free(study *s);

#endif
