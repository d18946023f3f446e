/* The process between a supervisor and its worker. A backend may start processes of its own, which would hold the
 * worker's socket open and outlive the run, so the keeper ends them all when the worker or the supervisor ends.
 * It also tells the supervisor when the backend has outlasted its time. */
#ifndef KEEPER_H
#define KEEPER_H

#include <signal.h>

/* Asks a keeper to kill its worker. */
#define END_WORKER_SIGNAL SIGUSR1

/* Runs `work` in a child, which first sends its `pid` to the supervisor. The keeper ends as that child did. Call it
 * before any use of OpenMP, which does not survive a fork. */
int keep_worker(int (*work)(void));

#endif
