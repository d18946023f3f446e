/* The instructions that the compiler builds around the special-function unit, and the names of them all. */
#include <float.h>
#include <quantcheck/approximate.h>

#include "f32.h"

static float times(float a, float b) {
    return float_of(f32_code(a * b));
}

static float flush(float x) {
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

/* The factors that bring a divisor to where the unit neither flushes it nor its reciprocal. */
static float lift(float divisor) {
    return fabsf(divisor) < FLT_MIN ? 0x1p24F : 1;
}

static float lower(float divisor) {
    return fabsf(divisor) > 0x1p126F ? 0.25F : 1;
}

float qc_rcp_approx(float x) {
    float k = lift(x) * lower(x);
    return times(qc_rcp_approx_ftz(x * k), k);
}

float qc_rsqrt_approx(float x) {
    return fabsf(x) < FLT_MIN ? times(qc_rsqrt_approx_ftz(x * 0x1p24F), 0x1p12F) : qc_rsqrt_approx_ftz(x);
}

float qc_sqrt_approx(float x) {
    return fabsf(x) < FLT_MIN ? times(qc_sqrt_approx_ftz(x * 0x1p24F), 0x1p-12F) : qc_sqrt_approx_ftz(x);
}

float qc_ex2_approx(float x) {
    if (x < -126) {
        float root = qc_ex2_approx_ftz(x * 0.5F);
        return root * root;
    }
    return qc_ex2_approx_ftz(x);
}

static float divide_scaled(float x, float y, float k) {
    return times(x * k, qc_rcp_approx_ftz(y * k));
}

static float divide_flushing(float x, float y, float k) {
    return flush(times(flush(flush(x) * k), qc_rcp_approx_ftz(y * k)));
}

float qc_div_full(float x, float y) {
    return divide_scaled(x, y, lift(y) * lower(y));
}

float qc_div_approx(float x, float y) {
    return divide_scaled(x, y, lift(y));
}

float qc_div_full_ftz(float x, float y) {
    return divide_flushing(x, y, lower(y));
}

float qc_div_approx_ftz(float x, float y) {
    return divide_flushing(x, y, 1);
}

float qc_expf(float x) {
    float position = fminf(fmaxf(fmaf(x, 0x1.77313Ap-8F, 0.5F), 0), 1);
    int binade = (int)(252 * (double)position) - 126;
    float rest = fmaf(x, 0x1.4AE0Cp-26F, fmaf(x, 0x1.715476p0F, (float)-binade));
    return times(qc_ex2_approx_ftz(rest), ldexpf(1, binade));
}

static const qc_instruction instructions[] = {
    {"rcp.approx", .unary = qc_rcp_approx},
    {"rcp.approx.ftz", .unary = qc_rcp_approx_ftz},
    {"rsqrt.approx", .unary = qc_rsqrt_approx},
    {"rsqrt.approx.ftz", .unary = qc_rsqrt_approx_ftz},
    {"sqrt.approx", .unary = qc_sqrt_approx},
    {"sqrt.approx.ftz", .unary = qc_sqrt_approx_ftz},
    {"ex2.approx", .unary = qc_ex2_approx},
    {"ex2.approx.ftz", .unary = qc_ex2_approx_ftz},
    {"div.full", .binary = qc_div_full},
    {"div.full.ftz", .binary = qc_div_full_ftz},
    {"div.approx", .binary = qc_div_approx},
    {"div.approx.ftz", .binary = qc_div_approx_ftz},
    {"expf", .unary = qc_expf},
};

const qc_instruction *qc_instruction_at(size_t index) {
    return index < COUNT_OF(instructions) ? &instructions[index] : NULL;
}

const qc_instruction *qc_instruction_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(instructions); i++)
        if (strcmp(instructions[i].name, name) == 0)
            return &instructions[i];
    return NULL;
}
