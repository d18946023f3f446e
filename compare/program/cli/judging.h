/* What the commands that judge have in common. */
#ifndef JUDGING_H
#define JUDGING_H

#include "cli/options.h"
#include "worker/supervisor.h"

#define DETAILED_FAILURES 10
#define LISTED_FAILURES 50

/* As supervisor_start, with the settings that the options give. */
qc_status start_worker_for(supervisor *s, const options *given, const char *name, qc_error *error);

/* Starts the backend that was asked for, or `fallback`. A NULL fallback means cuda where it runs and else cpu. */
bool start_backend(supervisor *s, const options *given, const char *fallback, qc_error *error);

/* The verdict with `subject`, and on request its details. */
void print_result(const json_t *result, const char *subject, bool with_details);

/* Whether a pass has details: keys to pin, a bound, or an output that was left out. */
bool has_remarks(const json_t *result);

/* Prints the closing line, and returns the exit status. `sound` is false if some input was bad or the run stopped.
 */
int conclude(const tally *counts, bool sound);

#endif
