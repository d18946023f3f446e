/* A run's folder while it fills: shards, resuming, known failures, and results that reach the disk as they come. */
#ifndef RECORDER_H
#define RECORDER_H

#include "cli/options.h"
#include "cli/run_folder.h"
#include "regression/known.h"

/* Starts as {0}. */
typedef struct recorder {
    const options *given;
    run_folder folder;
    results run;
    results_writer writer;
    known_failures known;
    json_t *places; /* for each id still to do, its index in the whole plan */
    tally counts;
    double started;
    bool broken;
    qc_error why_broken;
} recorder;

/* Comes before all that can fail. Gives --out its default, and opens that folder. */
bool recorder_open(recorder *r, options *given, qc_error *error);

/* Takes the header. `ids` is the whole plan, and is cut down to the cases that this process has to run. */
bool recorder_begin(recorder *r, json_t *header, strings *ids, qc_error *error);

void recorder_add(recorder *r, json_t *result);

/* After Ctrl-C, or a result that could not be written. */
bool recorder_stopped(const recorder *r);

/* Writes the reports and says what is left to say. False if the run is incomplete, or a file was not written. */
bool recorder_finish(recorder *r);
void recorder_free(recorder *r);

#endif
