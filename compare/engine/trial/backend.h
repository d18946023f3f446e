/* A backend that is loaded and open, with the host's own memory standing in for the functions that it lacks. */
#ifndef BACKEND_H
#define BACKEND_H

#include <quantcheck/backend.h>

#include "base/text.h"

typedef struct backend {
    qc_backend api;
    void *state;
    qc_device device;
    bool on_host;      /* operands lie in host memory */
    bool built_in;     /* the CPU code of this program */
    bool is_fast_path; /* so it cannot be its own oracle */
} backend;

/* `name` is a built-in backend, a module beside the program, or a path. QC_UNSUPPORTED means that the backend is
 * known and this machine or this build cannot run it. */
qc_status backend_open(const char *name, int device_index, backend *opened, qc_error *error);
void backend_close(backend *open);

/* Also refuses a call that sets a field newer than the backend. */
qc_status backend_supports(const backend *open, const qc_call *call, qc_error *reason);

qc_status backend_time(const backend *open, const qc_call *const *calls, size_t count, double *seconds,
                       size_t samples, qc_error *error);

/* The names that backend_open knows, whether or not they can run here. */
strings backend_names(void);

/* NULL past the last. */
const qc_backend *built_in_backend(size_t index);

void use_host_memory(qc_backend *api);

#endif
