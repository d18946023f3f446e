/* What `check` and `explain` read: vector files, folders of them, or one case's loose files. */
#ifndef SOURCES_H
#define SOURCES_H

#include "cli/options.h"
#include "system/json.h"

#define SOURCE_OPTIONS "case shape recipes "

/* An array of what open_source takes. NULL with a message if the arguments name nothing. */
json_t *list_sources(const options *given, const char *command_name, qc_error *error);

#endif
