#include "inputs/extreme_codes.h"

#include <math.h>

#include "inputs/random.h"

#define F32_TOP_BINADE 127

static float with_sign(float value, uint32_t random) {
    return scramble(random + 5) & 1 ? -value : value;
}

/* In that binade or the one below. */
static float high_value(const factor_canvas *on, int binade, uint32_t random) {
    return fminf(ldexpf(1 + unit_interval(random), binade - (int)(random & 1)), qc_format_largest(on->format));
}

static float ordinary_scale(uint32_t random) {
    return ldexpf(1 + unit_interval(random), (int)(random % 2) - 2);
}

/* A subnormal meets a large partner, since the product of two would be lost in any 16-bit format. Every fourth row
 * has only subnormals, so that they also meet each other. */
static void paint_low_row(const factor_canvas *on, int64_t row, const void *side) {
    uint32_t low_codes = (1U << on->format->mantissa_bits) + 1;
    for (int64_t k = 0; k < on->data->cols; k++) {
        uint32_t random = element_random(on, row, k);
        bool is_low = row % 4 == 3 || k % 2 == *(const int *)side;
        float size =
            is_low ? qc_decode(on->format, 1 + random % low_codes) : high_value(on, on->top_binade - 1, random);
        put_element(on, row, k, with_sign(size, random));
    }
}

void paint_low_codes(const qc_call *call, uint32_t seed) {
    for (int side = 0; side < 2; side++) {
        factor_canvas on = side_canvas(call, side, seed);
        paint_scales(&on, ordinary_scale);
        paint_rows(&on, paint_low_row, &side);
    }
}

static void paint_high_row(const factor_canvas *on, int64_t row, const void *binade) {
    for (int64_t k = 0; k < on->data->cols; k++) {
        uint32_t random = element_random(on, row, k);
        put_element(on, row, k, with_sign(high_value(on, *(const int *)binade, random), random));
    }
}

/* Where the elements could overflow fp32, they stop at a size at which only a few sums do. */
void paint_high_codes(const qc_call *call, uint32_t seed) {
    int highest = (F32_TOP_BINADE - 1 - ilogb((double)call->in_a->cols + 1) / 2) / 2;
    for (int side = 0; side < 2; side++) {
        factor_canvas on = side_canvas(call, side, seed);
        int binade = (int)min_i64(on.top_binade, highest);
        paint_rows(&on, paint_high_row, &binade);
        for (int64_t row = 0; on.scales && row < on.data->rows; row += on.height)
            for (int64_t k = 0; k < on.data->cols; k += on.width) {
                int lowered = (int)min_i64(binade, on.scale_format->bias - 3);
                put_scale(&on, row, k, ldexpf(ordinary_scale(block_random(&on, row, k)), -lowered));
            }
    }
}

void plant_nan_scales(const qc_call *call, uint32_t seed) {
    for (int side = 0; side < 2; side++) {
        factor_canvas on = side_canvas(call, side, seed);
        for (int64_t row = on.height; on.data->cols > 0 && row < on.data->rows; row += 4 * on.height)
            put_scale(&on, row, element_random(&on, row, 0) % on.data->cols, NAN);
    }
}
