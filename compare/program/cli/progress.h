/* How far a run has got: a bar on a terminal, and a plain line now and then elsewhere. */
#ifndef PROGRESS_H
#define PROGRESS_H

#include "files/results.h"

typedef struct progress {
    bool on_terminal, drawn;
    size_t cases;
    double work; /* in whatever unit `done` is given */
    double started, last_shown;
} progress;

progress progress_start(size_t cases, double work);
void progress_show(progress *p, double done, const tally *counts);

/* Call it before printing anything else. */
void progress_clear(progress *p);

#endif
