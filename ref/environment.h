/* The caller may have set flush-to-zero or another rounding mode. Arithmetic runs between these two. */
#ifndef QC_ENVIRONMENT_H
#define QC_ENVIRONMENT_H

#include <fenv.h>

static inline fenv_t enter_ieee_mode(void) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void leave_ieee_mode(const fenv_t *callers) {
    fesetenv(callers);
}

#endif
