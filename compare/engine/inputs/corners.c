#include "inputs/corners.h"

#include <math.h>

#include "inputs/factor_canvas.h"
#include "inputs/random.h"

#define SHIFTS 44 /* beyond the widest alignment */
#define BLOCK 32

/* One sum, while it is being made. */
typedef struct draft {
    factor_canvas sides[2];
    int64_t row, k;
    uint32_t turn;   /* counts the rows of this kind */
    uint32_t random; /* moves on with each draw */
    int64_t first;   /* of the four positions that a sparse sum uses */
    float scales[2];
    float c; /* before it is scaled like the products, unless `c_is_final` */
    bool c_is_final;
} draft;

static uint32_t draw(draft *d, uint32_t bound) {
    d->random = scramble(d->random + 0x9E3779B9U);
    return d->random % bound;
}

static float any_sign(draft *d) {
    return draw(d, 2) ? -1.0F : 1.0F;
}

/* In [1, 2), with this many random fraction bits. */
static float mantissa(draft *d, int bits) {
    return 1 + ldexpf((float)draw(d, 1U << bits), -bits);
}

/* Nonzero, and in any binade that keeps a product far inside fp32's range. */
static float any_element(draft *d, int side) {
    const factor_canvas *on = &d->sides[side];
    int low = (int)max_i64(on->lowest_binade - on->format->mantissa_bits, -24);
    int high = (int)min_i64(on->top_binade, 24);
    float sign = any_sign(d);
    int binade = low + (int)draw(d, (uint32_t)(high - low + 1));
    return qc_decode(on->format, code_for(on->format, sign * ldexpf(mantissa(d, 10), binade)));
}

static void put_pair(draft *d, int64_t position, float a, float b) {
    for (int side = 0; side < 2; side++) {
        const factor_canvas *on = &d->sides[side];
        float value = side ? b : a;
        qc_overflow policy = isfinite(value) ? QC_OVERFLOW_SATURATE : QC_OVERFLOW_NONFINITE;
        if (d->row < on->data->rows)
            qc_store(on->data, on->format, d->row, (d->first + position) % d->k,
                     qc_encode(on->format, value, QC_ROUND_NEAREST_EVEN, policy, 0));
    }
}

static void put_random_pairs(draft *d, int64_t from, int64_t to) {
    for (int64_t position = from; position < to; position++) {
        float a = any_element(d, 0);
        put_pair(d, position, a, any_element(d, 1));
    }
}

static void lone_code(draft *d, int side) {
    const factor_canvas *on = &d->sides[side];
    int bits = qc_format_bits(on->format);
    put_random_pairs(d, 0, 1);
    if (d->row < on->data->rows)
        qc_store(on->data, on->format, d->row, d->first,
                 (bits <= 8 ? d->turn : d->turn << 8 | draw(d, 256)) % (1U << bits));
}

static void lone_code_of_a(draft *d) {
    lone_code(d, 0);
}

static void lone_code_of_b(draft *d) {
    lone_code(d, 1);
}

static void one_special(draft *d) {
    float inf = any_sign(d) * INFINITY;
    float a = qc_format_largest(d->sides[0].format);
    float b = qc_format_largest(d->sides[1].format);
    const float choices[][5] = {
        /* a, b, c and the two scales */
        {NAN, 1, 1, 1, 1},    {1, NAN, 1, 1, 1},    {1, 1, NAN, 1, 1},
        {1, 1, 1, NAN, 1},    {1, 1, 1, 1, NAN},    {0, 0, 0, NAN, 1},
        {0, 0, 0, 1, NAN},    {inf, 1, 1, 1, 1},    {1, inf, 1, 1, 1},
        {1, 1, inf, 1, 1},    {inf, 0, 1, 1, 1},    {0, inf, 1, 1, 1},
        {inf, 1, -inf, 1, 1}, {1, inf, -inf, 1, 1}, {1, 1, copysignf(0x1.FFFFFEp127F, inf), 1, 1},
        {a, 0.5F, 0, 1, 1},   {0.5F, b, 0, 1, 1}};
    const float *choice = choices[d->turn % COUNT_OF(choices)];
    put_pair(d, 0, choice[0], choice[1]);
    d->c = choice[2];
    d->scales[0] = choice[3];
    d->scales[1] = choice[4];
}

/* Scales saturate into their format. Sums then underflow, stay in range or overflow. */
static void extreme_scales(draft *d) {
    put_random_pairs(d, 0, 4);
    for (int side = 0; side < 2; side++) {
        const qc_format *format = d->sides[side].scale_format;
        uint32_t choice = (side ? d->turn / 3 : d->turn) % 3;
        if (d->sides[side].scales && choice < 2)
            d->scales[side] = choice ? qc_format_largest(format) : qc_decode(format, format->mantissa_bits > 0);
    }
}

/* The product is half of c's last set place, or a little more or less: a tie and a carry for some P. */
static void product_below_c(draft *d) {
    int shift = (int)(d->turn % SHIFTS);
    int bits = (int)min_i64(max_i64(shift - 1, 0), 23);
    float sign = any_sign(d);
    float half = draw(d, 4) ? sign : -sign;
    put_pair(d, 0, half * (draw(d, 2) ? 1 : draw(d, 2) ? 1.5F : 0.5F), 1);
    d->c = sign * ldexpf(draw(d, 3) ? mantissa(d, bits) : 2 - ldexpf(1, -bits), shift);
}

/* Where the products cancel, what alignment has left of c is the result. */
static void c_below_products(draft *d) {
    put_pair(d, 0, 1.5F, 1);
    if (draw(d, 2))
        put_pair(d, 1, -1.5F, 1);
    float sign = any_sign(d);
    d->c = sign * ldexpf(mantissa(d, 23), -(int)(d->turn % SHIFTS));
}

static void small_beside_cancelling(draft *d) {
    float a = ldexpf(1, (int)min_i64(d->sides[0].top_binade, 12));
    float b = fabsf(any_element(d, 1));
    b = d->turn % 2 ? b : ldexpf(1, (int)min_i64(d->sides[1].top_binade, 12));
    put_random_pairs(d, 2, 4);
    put_pair(d, 0, a, b);
    put_pair(d, 1, -a, b);
}

static void cancelling(draft *d) {
    float a = any_element(d, 0);
    float b = any_element(d, 1);
    put_pair(d, 0, a, b);
    if (d->turn % 3 == 0)
        put_pair(d, 1, a, -b);
    else
        d->c = -a * b * (d->turn % 3 == 1 ? 1 : 1 + ldexpf(1, -1 - (int)draw(d, 23)));
}

/* The sum grows by as many bits as it can, and c fills its low ones. */
static void crowded(draft *d) {
    float sign = any_sign(d);
    for (int position = 0; position < BLOCK; position++)
        put_pair(d, position, sign * (1.5F + mantissa(d, 4) / 4 - 0.25F), 1.75F);
    d->c = sign * mantissa(d, 23);
}

static void tiny_c(draft *d) {
    float sign = any_sign(d);
    put_pair(d, 0, 0 * sign, 1);
    d->c = sign * ldexpf(mantissa(d, 23), -125 - (int)(d->turn % 27));
    d->c_is_final = true;
}

static void dense(draft *d) {
    put_random_pairs(d, 0, d->k);
    float sign = any_sign(d);
    d->c = sign * ldexpf(mantissa(d, 23), (int)(d->turn % 40) - 16);
}

static void (*const kinds[])(draft *d) = {lone_code_of_a,
                                          lone_code_of_b,
                                          one_special,
                                          extreme_scales,
                                          product_below_c,
                                          product_below_c,
                                          product_below_c,
                                          product_below_c,
                                          c_below_products,
                                          c_below_products,
                                          small_beside_cancelling,
                                          small_beside_cancelling,
                                          cancelling,
                                          crowded,
                                          tiny_c,
                                          dense};

/* Returns the scale as it was stored. */
static float put_scales(const draft *d, int side) {
    const factor_canvas *on = &d->sides[side];
    if (!on->scales || qc_format_bits(on->scale_format) != 8 || d->row >= on->data->rows)
        return 1;
    for (int64_t k = 0; k < d->k; k += on->width)
        put_scale(on, d->row, k, d->scales[side]);
    return isfinite(d->scales[side]) ? d->scales[side] : 1;
}

void paint_corners(const qc_call *call, uint32_t seed) {
    draft blank = {{side_canvas(call, 0, 0), side_canvas(call, 1, 0)}, .k = call->in_a->cols};
    for (int64_t row = 0; blank.k > 0 && row < max_i64(call->in_a->rows, call->in_b->rows); row++) {
        draft d = blank;
        d.row = row;
        d.turn = (uint32_t)((uint64_t)row / COUNT_OF(kinds));
        d.random = random_at(seed, (uint64_t)row);
        d.first = draw(&d, (uint32_t)min_i64(d.k, INT32_MAX));
        for (int side = 0; side < 2; side++)
            d.scales[side] = ldexpf(1, (int)draw(&d, 9) - 4);
        kinds[(uint64_t)row % COUNT_OF(kinds)](&d);
        double scale = (double)put_scales(&d, 0) * put_scales(&d, 1);
        if (call->in_c)
            ((float *)call->in_c->data)[row] = d.c_is_final || d.c == 0 ? d.c : (float)(d.c * scale);
    }
}
