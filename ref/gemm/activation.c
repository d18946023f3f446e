/* GELU and SiLU. Each operator is one IEEE fp32 operation, and no result depends on libm's accuracy. */
#include <math.h>

#include "bits.h"
#include "environment.h"
#include "gemm/problem.h"

static float exponential(float x) {
    static const float taylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    if (isnan(x))
        return x;
    x = fminf(fmaxf(x, -100), 100);
    float n = rintf(x * 0x1.715476p0F);
    float r = fmaf(n, -0x1.7F7D1Cp-20F, fmaf(n, -0x1.62E4p-1F, x));
    float sum = taylor[0];
    for (size_t i = 1; i < COUNT_OF(taylor); i++)
        sum = fmaf(sum, r, taylor[i]);
    /* In two steps, since 2^n itself may be out of range. */
    int half = (int)n / 2;
    return sum * (float)power_of_two(half) * (float)power_of_two((int)n - half);
}

float qc_plain_silu(float g) {
    return g / (1 + exponential(-g));
}

/* (1 + tanh(u)) / 2 is 1 / (1 + exp(-2u)), which does not cancel for negative z. */
float qc_plain_gelu(float z) {
    float u = 0.79788456F * z * fmaf(0.044715F, z * z, 1);
    return z / (1 + exponential(-2 * u));
}

static float in_ieee_mode(float (*function)(float), float argument) {
    fenv_t callers = enter_ieee_mode();
    /* volatile keeps the arithmetic between the two changes of mode. */
    volatile float value = argument;
    value = function(value);
    leave_ieee_mode(&callers);
    return value;
}

float qc_gelu(float z) {
    return in_ieee_mode(qc_plain_gelu, z);
}

float qc_silu(float g) {
    return in_ieee_mode(qc_plain_silu, g);
}
