/* Agreeing inputs whose sums have one term: each row of the taller side has a single nonzero element. */
#include <math.h>

#include "inputs/agreeing.h"
#include "inputs/random.h"

/* A random bit is set in some of this many samples, and shows through the output's rounding in some of this many.
 */
#define ENOUGH_SAMPLES 32
#define ENOUGH_ROUNDED_SAMPLES 256

#define SCALE_TENSORS 4
#define SCALE_PHASES 3
#define MANY_SCALES 48
#define SHORT_MANTISSA 3

typedef struct product_plan {
    bool is_sparse;
    int mantissa_bits; /* how many are random */
    bool any_code;     /* some elements are subnormal, or of any size */
    bool favours_three;
    uint32_t seed;
} product_plan;

static float with_sign(float value, uint32_t random) {
    return scramble(random + 5) & 1 ? -value : value;
}

static float random_significand(uint32_t random, int mantissa_bits) {
    return 1 + ldexpf((float)(scramble(random + 1) & ((1U << mantissa_bits) - 1)), -mantissa_bits);
}

static float random_element(const factor_canvas *on, const product_plan *plan, uint32_t random) {
    uint32_t codes = random % 8 ? qc_format_largest_code(on->format) : 1U << on->format->mantissa_bits;
    if (plan->any_code && random % 8 < 2)
        return qc_decode(on->format, 1 + scramble(random + 2) % codes);
    if (plan->favours_three && random >> 8 & 1)
        return 3;
    int binade = (int)max_i64((int)(random >> 16 & 3) - 2, on->lowest_binade);
    return ldexpf(random_significand(random, plan->mantissa_bits), binade);
}

/* The ends of K, where kernels most often go wrong, come first. */
static int64_t sole_k(const factor_canvas *on, int64_t row, uint32_t seed) {
    int64_t k = on->data->cols;
    return row == 0 ? k - 1 : row == 1 ? 0 : (int64_t)(random_at(seed, (uint64_t)row) % (uint64_t)k);
}

static void paint_product_row(const factor_canvas *on, int64_t row, const void *context) {
    const product_plan *plan = context;
    int64_t first = plan->is_sparse ? sole_k(on, row, plan->seed) : 0;
    for (int64_t k = first; k < (plan->is_sparse ? first + 1 : on->data->cols); k++) {
        uint32_t random = element_random(on, row, k);
        bool must_be_three = plan->favours_three && k == on->data->cols - 1;
        put_element(on, row, k, with_sign(must_be_three ? 3 : random_element(on, plan, random), random));
    }
}

static void paint_side(const agreement *on, int side, product_plan plan) {
    factor_canvas canvas = side_canvas(on->call, side, on->seed);
    plan.is_sparse = side == taller_side(on->call);
    plan.mantissa_bits = (int)min_i64(plan.mantissa_bits, canvas.format->mantissa_bits);
    plan.seed = on->seed;
    paint_rows(&canvas, paint_product_row, &plan);
}

static const qc_format *side_format(const agreement *on, int side) {
    return qc_format_find((side ? on->call->in_b : on->call->in_a)->type);
}

static int product_bits(const agreement *on) {
    return side_format(on, 0)->mantissa_bits + side_format(on, 1)->mantissa_bits + 2;
}

static int64_t count_element_rounds(const agreement *on) {
    if (!has_products(on->call))
        return 0;
    int64_t m = on->call->in_a->rows;
    int64_t n = on->call->in_b->rows;
    int64_t rounds = ceil_div(ENOUGH_SAMPLES, max_i64(m, n));
    if (max_i64(side_format(on, 0)->mantissa_bits, side_format(on, 1)->mantissa_bits) >= on->output_bits)
        rounds = max_i64(rounds, ceil_div(ENOUGH_ROUNDED_SAMPLES, m * n));
    return product_bits(on) > on->sum_bits ? 2 * rounds : rounds;
}

/* If the accumulator cannot hold a whole product, the sides take turns to be powers of two. */
static void paint_elements(const agreement *on) {
    bool fits = product_bits(on) <= on->sum_bits;
    for (int side = 0; side < 2; side++)
        paint_side(on, side,
                   (product_plan){.mantissa_bits = fits || on->round % 2 == side ? on->sum_bits - 1 : 0,
                                  .any_code = fits && qc_format_bits(side_format(on, side)) <= 8 &&
                                              !is_activated(on->call)});
}

const agreeing_kind agreeing_elements = {count_element_rounds, paint_elements};

/* Three times this lies just above a tie of the output that rounds up, so the loss of any bit shows. Its low bits
 * alternate, and the two phases have them the other way round. The third phase is all ones. */
static float telling_significand(int output_bits, int64_t phase, uint32_t random) {
    if (phase == SCALE_PHASES - 1)
        return 2 - 0x1p-23F;
    int bits = (int)min_i64(output_bits, 20);
    int64_t tie =
        (INT64_C(3) << (bits - 1)) + INT64_C(4) * (random % (uint32_t)max_i64((1 << (bits - 3)) - 2, 1)) + 3;
    while (tie % 3 != phase + 1)
        tie += 4;
    int64_t above_third = (tie << (24 - bits)) / 3 + 1;
    return ldexpf((float)above_third, -23);
}

static float telling_scale(const agreement *on, const qc_format *format, int64_t phase, uint32_t random) {
    const qc_tensor *d = on->call->out_d;
    if (format->mantissa_bits == 0 && d && qc_format_find(d->type)->exponent_bits == format->exponent_bits)
        return ldexpf(1, (int)(random % 41) - 20);
    float significand = format->mantissa_bits == F32_FRACTION_BITS
                            ? telling_significand(on->output_bits, phase, random >> 8)
                        : phase == 0 ? 2 - ldexpf(1, -format->mantissa_bits)
                                     : random_significand(random, format->mantissa_bits);
    return ldexpf(significand, (int)(random % 4) - 2);
}

/* One tensor of scales at a time has mantissas, so that each output is rounded once in fp32, in any order. */
static int list_scales(const qc_call *call, const qc_tensor *scales[SCALE_TENSORS]) {
    const qc_tensor *all[] = {call->in_scale_a, call->in_scale_b, call->in_alpha, call->in_scale_d};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i])
            scales[count++] = all[i];
    return count;
}

static int64_t rounds_of_scales(const agreement *on, const qc_tensor *scales) {
    const qc_call *call = on->call;
    factor_canvas side = side_canvas(call, scales == call->in_scale_b, 0);
    int64_t reached = scales != side.scales ? 1
                                            : min_i64(side.placement.rows * side.placement.cols,
                                                      max_i64(call->in_a->rows, call->in_b->rows));
    return reached >= MANY_SCALES || qc_format_find(scales->type)->mantissa_bits == 0 ? 1 : SCALE_PHASES;
}

static int64_t count_scale_rounds(const agreement *on) {
    const qc_tensor *scales[SCALE_TENSORS];
    int64_t rounds = 0;
    for (int i = has_products(on->call) ? list_scales(on->call, scales) : 0; i-- > 0;)
        rounds += rounds_of_scales(on, scales[i]);
    return rounds;
}

static void paint_telling_scales(const agreement *on, int side, int64_t round) {
    factor_canvas canvas = side_canvas(on->call, side, on->seed);
    /* A kernel may round widened weights to A's type, which must hold their scales. */
    qc_format format = *canvas.scale_format;
    if (qc_scaling_traits_of(on->call->gemm->scaling)->widens_b)
        format.mantissa_bits = (int)min_i64(format.mantissa_bits, side_format(on, 0)->mantissa_bits);
    for (int64_t row = 0; row < canvas.data->rows; row += canvas.height)
        for (int64_t k = 0; k < canvas.data->cols; k += canvas.width) {
            int64_t phase = (round + row / canvas.height + k / canvas.width) % SCALE_PHASES;
            put_scale(&canvas, row, k, telling_scale(on, &format, phase, block_random(&canvas, row, k)));
        }
}

static void paint_scale_bits(const agreement *on) {
    const qc_call *call = on->call;
    const qc_tensor *scales[SCALE_TENSORS];
    int count = list_scales(call, scales);
    int64_t round = on->round;
    int chosen = 0;
    for (; chosen + 1 < count && round >= rounds_of_scales(on, scales[chosen]); chosen++)
        round -= rounds_of_scales(on, scales[chosen]);
    if (count > 0 && (scales[chosen] == call->in_scale_a || scales[chosen] == call->in_scale_b))
        paint_telling_scales(on, scales[chosen] == call->in_scale_b, round);
    else if (count > 0)
        put_value(scales[chosen], 0, 0, telling_scale(on, qc_format_find("f32"), round, on->seed));
    int plain = qc_scaling_traits_of(call->gemm->scaling)->widens_b || taller_side(call);
    paint_side(on, plain, (product_plan){0});
    paint_side(
        on, !plain,
        (product_plan){.mantissa_bits = (int)min_i64(SHORT_MANTISSA, on->sum_bits - 1), .favours_three = true});
}

const agreeing_kind agreeing_scales = {count_scale_rounds, paint_scale_bits};

static int64_t count_addend_rounds(const agreement *on) {
    int addends = (on->call->in_bias != NULL) + (on->call->in_residual != NULL);
    return !has_products(on->call) ? 0 : addends == 2 ? 3 : addends;
}

/* Each addend has a round to itself. Together they must be short, since they may be added in any order. */
static void paint_addends(const agreement *on) {
    const qc_tensor *addends[] = {on->call->in_bias ? on->call->in_bias : on->call->in_residual,
                                  on->call->in_residual};
    paint_side(on, 0, (product_plan){0});
    paint_side(on, 1, (product_plan){0});
    for (int i = 0; i < 2; i++) {
        const qc_tensor *addend = addends[i];
        const qc_format *format =
            addend && (on->round == i || on->round == 2) ? qc_format_find(addend->type) : NULL;
        for (int64_t at = 0; format && at < addend->rows * addend->cols; at++) {
            uint32_t random = random_at(on->seed + 2 + (uint32_t)i, (uint64_t)at);
            float size = random_significand(random, on->round == 2 ? 1 : format->mantissa_bits);
            qc_store(addend, format, at / addend->cols, at % addend->cols,
                     code_for(format, with_sign(size, random)));
        }
    }
}

const agreeing_kind agreeing_addends = {count_addend_rounds, paint_addends};
