/* Several workers that run a sweep's batches at once. Each has one batch at a time, so a crash or a hang costs that
 * batch alone. The answers come out in the batches' order, whatever order they were found in. */
#ifndef CREW_H
#define CREW_H

#include "worker/schedule.h"
#include "worker/supervisor.h"

typedef struct crew_settings {
    int64_t jobs;    /* 0 for as many as are worth starting */
    double duration; /* for which the batches repeat in all, or 0 */
} crew_settings;

typedef struct answer {
    const json_t *batch;
    json_t *results; /* one for each case, unless the run was cut short */
    double progress; /* from 0 to 1, while it runs */
} answer;

typedef struct crew {
    supervisor *workers;
    struct seat *seats; /* one for each of them */
    size_t count;
    size_t lead; /* the first that has not failed to start */
    schedule plan;
    answer *answers; /* one for each task */
    size_t taken;
    double end;
    bool is_cut_short;
    bool is_unclean; /* a worker ended badly when it was dismissed */
    qc_error why_unclean;
} crew;

/* Takes over `first`, whose worker has started, and borrows the batches. Each is a request with `cases`, an
 * estimate of its `work`, and the `dense` and `spanned` bytes that it needs. One that `streams` uses every thread.
 */
void crew_open(crew *team, supervisor *first, const json_t *batches, crew_settings settings);

/* Starts what there is room for, and waits a short while. False when all is done, or after crew_cut_short. */
bool crew_advance(crew *team);

/* Kills what is running. The answers that are there can then be taken, whatever is missing before them. */
void crew_cut_short(crew *team);

/* The next answer, or NULL if it is not there yet. */
const answer *crew_take(crew *team);

/* One with nothing to do and all the threads, for requests of the caller's own about an answer just taken. */
supervisor *crew_lend(crew *team);

double crew_work_left(const crew *team);

/* Fails as supervisor_stop does. */
bool crew_close(crew *team, qc_error *error);

#endif
