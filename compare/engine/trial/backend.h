/* A backend that is open, with the host's own memory standing in for the functions that it lacks. */
#ifndef BACKEND_H
#define BACKEND_H

#include <quantcheck/backend.h>

#include "cases/operands.h"
#include "judge/oracle.h"

typedef struct backend {
    qc_backend api;
    void *state;
    qc_device device;
    bool on_host;            /* operands lie in host memory */
    const oracle *built_in;  /* the CPU code that it is, or NULL */
    bool leaves_float_modes; /* it is known never to change them */

    /* Optional. Called as the backend gets control and as it gives it back. */
    void (*watch)(bool has_control);
    /* Optional, in the place of api.run, for a caller that wants operands by their names. */
    qc_status (*run_operands)(const struct backend *self, const test_case *c, const operands *set, qc_error *error);
} backend;

/* Reads as much of `api` as its header had, and opens it. Set `watch` and `leaves_float_modes` first. */
qc_status backend_open(backend *b, const qc_backend *api, int device_index, qc_error *error);
void backend_close(backend *b);

/* Every use of the backend's own functions lies between these two. */
void enter_backend(const backend *b);
void leave_backend(const backend *b);

/* Also refuses a call that sets a field newer than the backend, in itself or in one of `set`, which may be NULL. */
qc_status backend_supports(const backend *b, const qc_call *call, const operands *set, qc_error *reason);
qc_status backend_run(const backend *b, const test_case *c, const operands *staged, qc_error *error);

/* Whether it is the fast path, and the oracle that may judge it. */
bool is_fast_path(const backend *b);
oracle oracle_for(const backend *b, const operands *set);

/* NULL past the last. */
const qc_backend *built_in_backend(size_t index);

/* NULL unless `api` is one of those and is open. */
const oracle *built_in_code(const qc_backend *api, const void *state);

void use_host_memory(qc_backend *api);

#endif
