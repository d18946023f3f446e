/* The smallest shape at which a case still fails. */
#ifndef TRIAL_SHRINK_H
#define TRIAL_SHRINK_H

#include "cases/case.h"

/* Whether the case fails as the first one did. */
typedef bool (*failure_test)(const test_case *c, void *context);

/* The id of a smaller case that fails, or NULL. The caller frees it. */
char *shrink_case(const char *id, failure_test still_fails, void *context);

#endif
