#include "base/float_modes.h"

#include <fenv.h>
#include <float.h>
#include <omp.h>
#include <stdbool.h>

static _Thread_local fenv_t theirs;
static _Thread_local bool theirs_is_unusual, team_is_unusual;

static bool mode_is_unusual(void) {
    if (fegetexcept() > 0)
        return true;
    /* On x86, fegetround reads only the x87's mode, so the arithmetic itself is asked. */
    volatile float least = FLT_MIN;
    volatile float small = 0x1.8p-24F;
    volatile float half = least / 2;
    return fegetround() != FE_TONEAREST || half * 2 != FLT_MIN || 1 + small == 1 || -1 - small == -1;
}

static bool take_own_mode(void) {
    theirs_is_unusual = mode_is_unusual();
    if (theirs_is_unusual) {
        fegetenv(&theirs);
        fesetenv(FE_DFL_ENV);
    }
    return theirs_is_unusual;
}

static void return_own_mode(void) {
    if (theirs_is_unusual)
        fesetenv(&theirs);
}

/* The calling thread acts outside the region, at whose end LLVM's OpenMP would undo the change. */
void take_float_modes(void) {
    int unusual = 0;
#pragma omp parallel reduction(| : unusual)
    unusual = omp_get_thread_num() > 0 && take_own_mode();
    team_is_unusual = unusual;
    take_own_mode();
}

void return_float_modes(void) {
    if (team_is_unusual) {
#pragma omp parallel
        if (omp_get_thread_num() > 0)
            return_own_mode();
    }
    return_own_mode();
}
