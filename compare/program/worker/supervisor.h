/* Starts worker processes, passes them requests, and notices when one dies or hangs. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include <sys/types.h>

#include "files/results.h"

#define NO_RESTART "the backend did not start again"

typedef enum worker_state {
    WORKER_ABSENT,
    WORKER_STARTING,
    WORKER_IDLE,
    WORKER_BUSY
} worker_state;

typedef struct supervisor {
    json_t *settings; /* what each worker is told first */
    json_t *hello;    /* the backend and its device, as the first worker reported them */
    double timeout;
    double start_seconds; /* that the first worker took */
    int64_t threads;      /* for the harness's part of each request; 0 for all */
    worker_state state;
    qc_status opened; /* how the last start went */
    bool is_tainted;  /* by an error in the current request */
    bool ran_short;   /* the backend refused memory during the last request */
    pid_t keeper;     /* it ends as its worker does */
    int64_t worker_pid;
    int socket;
    text received;
} supervisor;

/* Takes the settings. The status is that of opening the backend. Stop the supervisor whatever it is. */
qc_status supervisor_start(supervisor *s, json_t *settings, double timeout, qc_error *error);

/* Another for the same backend, with no worker yet. */
supervisor supervisor_like(const supervisor *first);

/* Fails if the last worker did not end cleanly, as under a sanitizer that has found something. */
bool supervisor_stop(supervisor *s, qc_error *error);

typedef void (*message_handler)(json_t *message, void *context);

/* Hands each of the worker's messages to `handle`. Returns PASS once the request is done, or else CRASH, TIMEOUT or
 * ERROR with the reason. After any of those, or a result of `error`, the next request gets a new worker. */
verdict supervisor_request(supervisor *s, const json_t *request, message_handler handle, void *context,
                           qc_error *reason);

/* The same in steps that do not wait, for a caller with several supervisors. */

/* From absent to starting, and from idle to busy. */
bool supervisor_launch(supervisor *s, qc_error *error);
void supervisor_send(supervisor *s, const json_t *request);

static inline bool supervisor_is_waiting(const supervisor *s) {
    return s->state == WORKER_STARTING || s->state == WORKER_BUSY;
}

/* Waits a short while for any that is starting or busy to be heard from, and says which were. */
void supervisors_listen(const supervisor *all, size_t count, bool *heard);

/* For one that was heard from, or any after an interrupt. PASS unless that has ended its start or request badly. */
verdict supervisor_receive(supervisor *s, message_handler handle, void *context, qc_error *reason);

/* Ends the workers, all at once, and fails as supervisor_stop does. One that is busy is killed. */
bool supervisors_dismiss(supervisor *all, size_t count, qc_error *error);

#endif
