#include "base/float_modes.h"

#include <fenv.h>
#include <float.h>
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

void take_float_modes(void) {
    int unusual = 0;
#pragma omp parallel reduction(| : unusual)
    {
        unusual = theirs_is_unusual = mode_is_unusual();
        if (unusual) {
            fegetenv(&theirs);
            fesetenv(FE_DFL_ENV);
        }
    }
    team_is_unusual = unusual;
}

void return_float_modes(void) {
    if (!team_is_unusual)
        return;
#pragma omp parallel
    if (theirs_is_unusual)
        fesetenv(&theirs);
}
