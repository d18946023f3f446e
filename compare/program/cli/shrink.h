/* Finding the smallest shape at which a case still fails. */
#ifndef SHRINK_H
#define SHRINK_H

#include "worker/supervisor.h"

/* Adds `smallest`, a case id, to a failed result. Each try is a request of its own, so a crash shrinks too. */
void shrink_failure(supervisor *workers, json_t *result);

#endif
