/* Starts worker processes, passes them requests, and notices when one dies or hangs. */
#ifndef SUPERVISOR_H
#define SUPERVISOR_H

#include <sys/types.h>

#include "files/results.h"

typedef struct supervisor {
    json_t *settings; /* what each worker is told first */
    json_t *hello;    /* the backend and its device, as the first worker reported them */
    double timeout;
    pid_t worker; /* its keeper, which ends as it does */
    int socket;
    text received;
} supervisor;

/* Takes the settings. The status is that of opening the backend. Stop the supervisor whatever it is. */
qc_status supervisor_start(supervisor *s, json_t *settings, double timeout, qc_error *error);

/* Fails if the last worker did not end cleanly, as under a sanitizer that has found something. */
bool supervisor_stop(supervisor *s, qc_error *error);

typedef void (*message_handler)(json_t *message, void *context);

/* Hands each of the worker's messages to `handle`. Returns PASS once the request is done, or else CRASH, TIMEOUT or
 * ERROR with the reason. After any of those, or a result of `error`, the next request gets a new worker. */
verdict supervisor_request(supervisor *s, const json_t *request, message_handler handle, void *context,
                           qc_error *reason);

#endif
