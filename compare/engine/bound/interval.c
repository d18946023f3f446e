#include "bound/interval.h"

#include <math.h>

/* Two scales, two addends, and one to spare for double's own error. */
#define ROUNDINGS 5

/* The PTX ISA gives tanh.approx.f32 a relative error of 2^-11, and a sigmoid is half of 1 + tanh. */
#define SIGMOID_ERROR 0x1p-12

interval around(double value, double radius) {
    return isfinite(value) ? (interval){value - radius, value + radius} : (interval){value, value};
}

bool is_unbounded(interval range) {
    return range.low == -INFINITY && range.high == INFINITY;
}

bool contains(interval range, double value) {
    return is_unbounded(range) || (isnan(range.low) ? isnan(value) : value >= range.low && value <= range.high);
}

interval allow_roundings(interval range, double magnitude) {
    double slack = isfinite(magnitude) ? ROUNDINGS * (magnitude * 0x1p-24 + 0x1p-150) : 0;
    return (interval){range.low - slack, range.high + slack};
}

interval multiply_intervals(interval a, interval b) {
    const interval anything = {-INFINITY, INFINITY};
    if (isnan(a.low) || isnan(b.low))
        return (interval){NAN, NAN};
    const double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    interval range = {INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++) {
        if (isnan(corners[i]))
            return anything;
        range = (interval){fmin(range.low, corners[i]), fmax(range.high, corners[i])};
    }
    return range;
}

/* Rounding keeps order, so the ends of the interval round to the ends of what may be stored. */
interval round_into(const qc_format *format, qc_overflow overflow, interval range) {
    if (is_unbounded(range))
        return range;
    return (interval){qc_decode(format, qc_encode(format, (float)range.low, QC_ROUND_NEAREST_EVEN, overflow, 0)),
                      qc_decode(format, qc_encode(format, (float)range.high, QC_ROUND_NEAREST_EVEN, overflow, 0))};
}

static double gelu(double z) {
    return z / (1 + exp(-2 * 0.79788456 * z * (1 + 0.044715 * z * z)));
}

static double silu(double g) {
    return g / (1 + exp(-g));
}

/* Both functions fall to one minimum, then rise. */
static interval activate(double (*function)(double), double lowest_at, interval x) {
    if (is_unbounded(x) || isnan(x.low))
        return x;
    if (isinf(x.low) || isinf(x.high))
        return x.low > 0 ? (interval){x.low * (1 - SIGMOID_ERROR), x.high} : (interval){-INFINITY, INFINITY};
    double size = fmax(fabs(x.low), fabs(x.high));
    interval range = {function(fmin(fmax(lowest_at, x.low), x.high)), fmax(function(x.low), function(x.high))};
    return allow_roundings((interval){range.low - size * SIGMOID_ERROR, range.high + size * SIGMOID_ERROR}, size);
}

interval approximate_gelu(interval z) {
    return activate(gelu, -0.7524614, z);
}

interval approximate_silu(interval g) {
    return activate(silu, -1.2784645, g);
}
