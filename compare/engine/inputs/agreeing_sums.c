/* Agreeing inputs whose sums have many terms, all small whole numbers of one unit. */
#include <math.h>

#include "inputs/agreeing.h"
#include "inputs/random.h"

/* With this many outputs under each k, random signs are sure to show its loss in some of them. */
#define MANY_OUTPUTS 32

#define SMALL_TERMS 47
#define FIRST_SMALL_TERMS 15
#define SHORTEST_PART 64 /* of split-K */
#define MOST_SCALE_BINADES 6

typedef struct sign_plan {
    int64_t slices; /* a row of the taller side has one in so many of its elements */
    bool one_sign;  /* the products of each sum have the same sign */
    bool positive;
    int64_t shift;
    uint32_t seed;
} sign_plan;

static sign_plan plan_signs(const agreement *on) {
    const qc_call *call = on->call;
    int64_t k = call->in_a->cols;
    int64_t tall = max_i64(call->in_a->rows, call->in_b->rows);
    int64_t across = min_i64(call->in_a->rows, call->in_b->rows);
    int bits = (int)min_i64(on->sum_bits, on->narrow_partials ? on->output_bits : on->sum_bits);
    /* A sum of n random signs is about the root of n, and the output must show a change of 1 in that. */
    int64_t slices = ceil_div(k, INT64_C(1) << min_i64(bits, INT64_C(2) * (on->output_bits - 1)));
    if (across * max_i64(tall / slices, 1) >= MANY_OUTPUTS)
        return (sign_plan){slices};
    return (sign_plan){ceil_div(k, (INT64_C(1) << min_i64(bits, on->output_bits)) - 1), true, is_activated(call)};
}

static int64_t count_sign_rounds(const agreement *on) {
    return has_products(on->call)
               ? ceil_div(plan_signs(on).slices, max_i64(on->call->in_a->rows, on->call->in_b->rows))
               : 0;
}

static float small_power_of_two(uint32_t random) {
    return ldexpf(1, -(int)(random % 3));
}

/* An element undoes its block's scale, so that a scale in the wrong place shows. */
static void paint_signs_row(const factor_canvas *on, int64_t row, const void *context) {
    const sign_plan *plan = context;
    bool has_blocks = on->scales && on->width < on->data->cols;
    uint32_t row_sign = plan->positive ? 0 : element_random(on, row, 0);
    for (int64_t k = (row + plan->shift) % plan->slices; k < on->data->cols; k += plan->slices) {
        uint32_t sign = plan->one_sign ? random_at(plan->seed, (uint64_t)k) ^ row_sign : element_random(on, row, k);
        float size = has_blocks ? 1 / small_power_of_two(block_random(on, row, k)) : 1;
        put_element(on, row, k, sign & 1 ? -size : size);
    }
}

static void paint_signs(const agreement *on) {
    for (int side = 0; side < 2; side++) {
        factor_canvas canvas = side_canvas(on->call, side, on->seed);
        sign_plan plan = plan_signs(on);
        plan.slices = side == taller_side(on->call) ? plan.slices : 1;
        plan.shift = on->round * canvas.data->rows;
        plan.seed = on->seed;
        paint_scales(&canvas, small_power_of_two);
        paint_rows(&canvas, paint_signs_row, &plan);
    }
}

const agreeing_kind agreeing_signs = {count_sign_rounds, paint_signs};

/* A sum starts with the largest term that the accumulator can hold beside a 1, adds an odd number of terms of 1,
 * and ends by taking the large term away. */
typedef struct width_plan {
    int side;
    float unit, large;
    int64_t last, first_small, small_step, small_count;
    bool always_cancels;
} width_plan;

static int64_t count_width_rounds(const agreement *on) {
    return has_products(on->call) && on->call->in_a->cols >= 3;
}

static int64_t count_partials_rounds(const agreement *on) {
    return has_products(on->call) && on->call->in_a->cols > SHORTEST_PART && !on->narrow_partials;
}

static int64_t small_term_at(const width_plan *plan, int64_t index) {
    return plan->first_small + min_i64(index, FIRST_SMALL_TERMS) +
           max_i64(index - FIRST_SMALL_TERMS, 0) * plan->small_step;
}

static void paint_width_row(const factor_canvas *on, int64_t row, const void *context) {
    const width_plan *plan = context;
    float large = element_random(on, row, 0) & 1 ? -plan->large : plan->large;
    put_element(on, row, 0, large);
    /* The other sums keep all their bits, which the output must round. */
    if (plan->always_cancels || row % 4 != 3)
        put_element(on, row, plan->last, plan->side ? -large : large);
    for (int64_t i = 0; i < plan->small_count; i++) {
        int64_t k = small_term_at(plan, i);
        put_element(on, row, k, element_random(on, row, k) & 1 ? -plan->unit : plan->unit);
    }
}

static void share_binades(const factor_canvas sides[2], int wanted, int binades[2]) {
    int spans[2] = {sides[0].top_binade - sides[0].lowest_binade, sides[1].top_binade - sides[1].lowest_binade};
    binades[1] = (int)min_i64(spans[1], wanted - min_i64(spans[0], (wanted + 1) / 2));
    binades[0] = (int)min_i64(spans[0], wanted - binades[1]);
}

static void paint_cancellation(const agreement *on, bool spans_k) {
    factor_canvas sides[2] = {side_canvas(on->call, 0, on->seed), side_canvas(on->call, 1, on->seed)};
    int64_t k = on->call->in_a->cols;
    int binades[2];
    share_binades(sides, on->sum_bits - 1, binades);
    /* Where the elements' range is too short, the small terms get blocks of their own, with small scales. */
    int lacking = on->sum_bits - 1 - binades[0] - binades[1];
    int64_t block = lacking > 0 && sides[1].scales && k > 2 * sides[1].width ? sides[1].width : 0;
    int64_t extent = spans_k ? k : min_i64(k, max_i64(SHORTEST_PART, 3 * block));
    int64_t room = block ? (extent - 1) / block * block - block : extent - 2;
    int bits = (int)min_i64(on->sum_bits - 1, on->output_bits);
    width_plan plan = {.last = extent - 1,
                       .first_small = block ? block : 1,
                       .always_cancels = on->narrow_partials || !on->call->out_d};
    plan.small_count = (min_i64(min_i64(room, SMALL_TERMS), INT64_C(1) << bits) - 1) | 1;
    plan.small_step = max_i64((room - FIRST_SMALL_TERMS) / (SMALL_TERMS - FIRST_SMALL_TERMS), 1);
    for (plan.side = 0; plan.side < 2; plan.side++) {
        const factor_canvas *side = &sides[plan.side];
        int span = binades[plan.side];
        int lowest = (int)min_i64(max_i64(-span / 2, side->lowest_binade), side->top_binade - span);
        plan.unit = ldexpf(1, lowest);
        plan.large = ldexpf(1, lowest + span);
        paint_rows(side, paint_width_row, &plan);
        int lowered = block && side->scales ? (int)min_i64(lacking, MOST_SCALE_BINADES) : 0;
        lacking -= lowered;
        for (int64_t row = 0; lowered && row < side->data->rows; row += side->height)
            for (int64_t at = block; at < block + room; at += block)
                put_scale(side, row, at, ldexpf(1, -lowered));
    }
}

static void paint_width(const agreement *on) {
    paint_cancellation(on, false);
}

static void paint_partials(const agreement *on) {
    paint_cancellation(on, true);
}

const agreeing_kind agreeing_width = {count_width_rounds, paint_width};
const agreeing_kind agreeing_partials = {count_partials_rounds, paint_partials};
