/* Finding a backend by its name, and loading it. */
#ifndef MODULES_H
#define MODULES_H

#include "trial/backend.h"

/* `name` is a built-in backend, a module beside the program, or a path. QC_UNSUPPORTED means that the backend is
 * known and this machine or this build cannot run it. Set `watch` first. */
qc_status open_named_backend(const char *name, int device_index, backend *b, qc_error *error);

/* Whether the name is the path of a user's plug-in. */
bool names_plugin(const char *name);

/* The names that it knows, whether or not they can run here. */
strings backend_names(void);

#endif
