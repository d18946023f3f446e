/* The engine's results, as a results file holds them. */
#ifndef RESULT_JSON_H
#define RESULT_JSON_H

#include "files/results.h"

/* `backend` may be NULL. */
json_t *result_to_json(const qc_result *result, const char *backend);

#endif
