/* What changed between two runs. */
#ifndef DIFF_H
#define DIFF_H

#include "files/results.h"

/* Those before FIRST_HARMLESS are regressions. */
typedef enum change_kind {
    NEW_FAILURE,
    WORSE_FAILURE,
    BECAME_INCONCLUSIVE,
    VANISHED,
    BECAME_UNSUPPORTED,
    OUTPUT_CHANGED,
    LESS_ACCURATE,
    SLOWER,
    FIXED,
    NEWLY_KNOWN,
    OTHER_FAILURE,
    BOUND_WITHDRAWN,
    WEAKER_EVIDENCE,
    OUTPUT_DIFFERS,
    MORE_ACCURATE,
    FASTER,
    ADDED,
    CHANGE_KINDS,
    FIRST_HARMLESS = FIXED
} change_kind;

typedef struct run_diff {
    strings cases[CHANGE_KINDS], details[CHANGE_KINDS];
    char *other_subject; /* says so if the runs tested different backends or devices, and else is NULL */
    bool other_backend;
    strings notes;
    size_t in_both;
    bool incomplete; /* the new run is */
} run_diff;

/* A change of speed counts when it exceeds both the measured noise and `least_change`, a share. */
run_diff diff_runs(const results *old, const results *new, double least_change);
size_t diff_regressions(const run_diff *diff);
void diff_free(run_diff *diff);

/* Each lists at most `most` cases of a kind. */
void diff_as_text(const run_diff *diff, size_t most, text *to);
void diff_as_markdown(const run_diff *diff, size_t most, text *to);

/* The ownership of a file of that Markdown. */
bool is_our_diff(FILE *existing);

#endif
