/* The folder of a run's results. One command holds it at a time, and from that moment nothing that an earlier run
 * left there can pass for this one's. */
#ifndef RUN_FOLDER_H
#define RUN_FOLDER_H

#include "files/results.h"

#define PREVIOUS_NAME "results.previous.jsonl"

/* Starts as {0}. */
typedef struct run_folder {
    const char *path;
    int descriptor;
    bool is_held;
    bool is_withdrawn; /* it holds an earlier run, which is marked as stale */
} run_folder;

/* If the folder exists, takes it and withdraws the earlier run, whose results move to PREVIOUS_NAME unless
 * `keep_results`. Fails, and touches nothing, if another command holds it. */
bool run_folder_open(run_folder *folder, const char *path, bool keep_results, qc_error *error);

/* Makes and takes the folder. Fails if the run's files would replace any that quantcheck did not write. */
bool run_folder_prepare(run_folder *folder, const results *run, qc_error *error);

/* Writes the results so far, and only then removes the earlier run. */
bool run_folder_begin(run_folder *folder, const results *run, bool keep_saved_failures, results_writer *writer,
                      qc_error *error);

/* As complain, and leaves the reason in place of the withdrawn reports. */
int run_folder_give_up(const run_folder *folder, const qc_error *reason);
void run_folder_close(run_folder *folder);

#endif
