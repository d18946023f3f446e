/* results.jsonl: a header line, then one result a line. A run is complete when it has as many as it planned. */
#ifndef RESULTS_H
#define RESULTS_H

#include "base/result.h"
#include "system/json.h"

#define RESULTS_FORMAT 1
#define RESULTS_NAME "results.jsonl"
#define STALE_NAME "results.stale" /* marks the results beside it as an earlier run's */
#define PEER_NAME "peer.jsonl"

/* VERDICT_COUNT for a verdict that is missing or unknown. */
verdict verdict_of(const json_t *result);
void set_verdict(json_t *result, verdict value, const char *reason);

/* An inconclusive case is neither a pass nor a failure. Both kinds can be listed as known failures. */
bool is_failure(verdict value);
bool needs_attention(verdict value);

/* Whether the file of known failures names the case. */
bool is_known(const json_t *result);

/* A failure, and an inconclusive case, that the file does not name. */
bool fails_the_run(const json_t *result);
bool leaves_the_run_open(const json_t *result);

/* What a pass rests on, as a result's `judged` names it. */
typedef enum evidence {
    BY_EVERY_BIT,
    BY_IDENTIFYING,
    BY_BOUND,
    BY_SAMPLE,
    EVIDENCE_COUNT
} evidence;

extern const char *const evidence_names[EVIDENCE_COUNT];

/* EVIDENCE_COUNT for a result that no judge saw, such as a measured tensor. */
evidence evidence_of(const json_t *result);

typedef struct tally {
    size_t of[VERDICT_COUNT];
    size_t passed, failed, skipped;
    size_t known; /* failures that count as skipped, and not in `of` */
    size_t passed_by[EVIDENCE_COUNT];
    size_t unanswered;   /* exports that still hold the reference's outputs. They pass, on no evidence */
    size_t partial;      /* passes that left some output uncompared */
    double widest_bound; /* of the bounded passes, as a share of the outputs' RMS */
} tally;

void tally_add(tally *counts, const json_t *result);

/* The cases that the backend did not decline. */
size_t tally_judged(const tally *counts);

typedef struct results {
    json_t *header;
    json_t *lines; /* an array */
} results;

tally tally_results(const results *run);
int64_t missing_results(const results *run);

/* `path` is the file or its folder. A last line that was cut short is dropped. */
bool results_load(const char *path, results *run, qc_error *error);
bool results_load_even_if_stale(const char *path, results *run, qc_error *error);
void results_free(results *run);

/* Adds other libraries' timings to the results: JSON lines with `case`, `peer` and `seconds`, and with
 * `own_seconds` if the backend was timed again beside them. A result's `peer` is then the fastest. */
bool attach_peer_timings(results *run, const char *path, qc_error *error);

/* An object from each peer's name to the backend's speed over it, for the caller to free; and the least, or 0. */
json_t *speeds_over_peers(const json_t *result);
double speed_over_fastest_peer(const json_t *result);

/* An object from each reason for `unsupported` to how many results give it. */
json_t *count_skip_reasons(const results *run);

/* An object from each case's id to its result. */
json_t *results_by_case(const results *run);

/* The fields that say what made a run, and where. */
json_t *results_header(const char *command);

/* Writes each line to disk as it comes. Starts as {0}. */
typedef struct results_writer {
    char *path;
    int descriptor;
} results_writer;

/* Fails if the folder holds a results file that quantcheck did not write. */
bool may_write_results(const char *folder, qc_error *error);

/* Starts the file afresh with what `run` holds so far. */
bool results_begin(results_writer *writer, const char *folder, const results *run, qc_error *error);
bool results_append(const results_writer *writer, const json_t *result, qc_error *error);

/* Fails if another run has put its own file in the place of this one. */
bool results_still_ours(const results_writer *writer, qc_error *error);
void results_end(results_writer *writer);

#endif
