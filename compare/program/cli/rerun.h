/* The command that runs one failing case again. */
#ifndef RERUN_H
#define RERUN_H

#include "cli/options.h"
#include "system/json.h"

/* Adds `rerun` to the result. `backend_name` serves where no --backend was given. */
void add_rerun(const options *given, const char *backend_name, json_t *result);

#endif
