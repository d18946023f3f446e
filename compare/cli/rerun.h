/* The command that runs one failing case again. */
#ifndef RERUN_H
#define RERUN_H

#include "base/json.h"
#include "cli/options.h"

/* Adds `rerun` to the result. `backend_name` serves where no --backend was given. */
void add_rerun(const options *given, const char *backend_name, json_t *result);

#endif
