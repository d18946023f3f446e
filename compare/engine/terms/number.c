#include "terms/number.h"

#include <float.h>
#include <math.h>
#include <quantcheck/traits.h>

#define MOST_DIGITS 9

/* The limits of formats, and what kernels use in their place. Each times a power of two is round too. */
static const float familiar[] = {1, 448, 127, 255, 240, 6, 57344, 224, 128, 2688, 127.5F, 7.5F, 28, 7, 15};

typedef struct decimal {
    int64_t digits;
    int exponent, count; /* a power of ten counts no digit */
} decimal;

static double power_of_ten(int exponent) {
    static const double small[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    static const double large[] = {1, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48, 1e56};
    return exponent < 0 || exponent >= 64 ? INFINITY : small[exponent & 7] * large[exponent >> 3];
}

static double times_power_of_ten(double value, int exponent) {
    return exponent < 0 ? value / power_of_ten(-exponent) : value * power_of_ten(exponent);
}

static float value_of_decimal(decimal d) {
    return (float)times_power_of_ten((double)d.digits, d.exponent);
}

/* For 0 < low <= high <= FLT_MAX. */
static decimal shortest_decimal(float low, float high) {
    double middle = sqrt((double)low * high);
    int lead = (int)floor(log10(middle));
    decimal d = {1, (int)lround(log10(middle)), 0};
    if (value_of_decimal(d) >= low && value_of_decimal(d) <= high)
        return d;
    for (d.count = 1; d.count <= MOST_DIGITS; d.count++) {
        d.exponent = lead + 1 - d.count;
        d.digits = llround(times_power_of_ten(middle, -d.exponent));
        if (value_of_decimal(d) >= low && value_of_decimal(d) <= high)
            break;
    }
    return d;
}

static bool suits(const term_pool *pool, float limit) {
    return !qc_encoding_traits_of(pool->element->encoding)->is_float || (bits_of(limit) & F32_FRACTION >> 4) == 0;
}

int number_length(const term_pool *pool, float number) {
    float size = fabsf(number);
    if (size == 0 || size == 1 || !isfinite(size) || size == qc_format_largest(pool->element))
        return 3;
    int length = size == FLT_MAX ? 6 : (int)max_i64(3 + 2 * shortest_decimal(size, size).count, 4);
    for (size_t i = 0; i < COUNT_OF(familiar); i++)
        if ((bits_of(size) & F32_FRACTION) == (bits_of(familiar[i]) & F32_FRACTION) && suits(pool, familiar[i]))
            length = (int)min_i64(length, size == familiar[i] ? 4 : familiar[i] == 1 ? 5 : 6);
    return length;
}

static term *shorter(term_pool *pool, term *best, term *rival, float low, float high) {
    float value = evaluate(pool, rival, (place){0});
    bool wins = value >= low && value <= high &&
                (!best || formula_length(pool, &rival, 1) < formula_length(pool, &best, 1));
    return wins ? rival : best;
}

static term *roundest_number(term_pool *pool, float low, float high) {
    if (low == 0)
        return number_term(pool, 0);
    float best = high == FLT_MAX && low > 0x1p127F ? FLT_MAX : value_of_decimal(shortest_decimal(low, high));
    int length = number_length(pool, best);
    float largest = qc_format_largest(pool->element);
    for (size_t i = 0; i <= 2 * COUNT_OF(familiar); i++) {
        float rival = i == 0 ? largest : familiar[(i - 1) % COUNT_OF(familiar)];
        if (i > COUNT_OF(familiar))
            rival = ldexpf(rival, ilogbf(low) - ilogbf(rival));
        rival = i > COUNT_OF(familiar) && rival < low ? 2 * rival : rival;
        if (rival < low || rival > high)
            continue;
        /* A familiar number wins a tie. */
        if (number_length(pool, rival) < length + (i <= COUNT_OF(familiar))) {
            best = rival;
            length = number_length(pool, rival) - (i <= COUNT_OF(familiar));
        }
    }
    return number_term(pool, best);
}

static term *number_or_reciprocal(term_pool *pool, float low, float high) {
    term *best = roundest_number(pool, low, high);
    if (low < FLT_MIN || high >= 1)
        return best;
    /* The divisors reach an ulp further, since each quotient is rounded. */
    term *divisor = roundest_number(pool, nextafterf(1 / high, 0), nextafterf(1 / low, FLT_MAX));
    term *quotient = call_term(pool, find_operation(pool, "/"), (term *[]){number_term(pool, 1), divisor});
    return shorter(pool, best, quotient, low, high);
}

term *roundest_constant(term_pool *pool, float low, float high) {
    term *best = number_or_reciprocal(pool, low, high);
    static const char *const narrow[] = {"bf16", "f16"};
    for (size_t i = 0; i < COUNT_OF(narrow) && low > 0; i++) {
        const operation *conversion = find_operation(pool, narrow[i]);
        float rounded = qc_apply_node(&conversion->node, NULL, low + (high - low) / 2, 0, 0);
        float reach = ldexpf(rounded, -conversion->node.format->mantissa_bits - 1);
        if (rounded < low || rounded > high || !isfinite(rounded + reach))
            continue;
        term *wide = number_or_reciprocal(pool, rounded - reach, rounded + reach);
        best = shorter(pool, best, call_term(pool, conversion, &wide), low, high);
    }
    return best;
}
