#include "identify/product_orders.h"

#include <quantcheck/traits.h>

/* Where several models give the same bytes, this one is reported. */
#define LIKELIEST_MODEL "hopper"
#define MOST_PARTS 128
#define MOST_DIVISIONS 512
#define LEAST_TREE 4 /* a tree of fewer lanes is a serial sum */

#define COMMON_PROMOTIONS 2
static const int64_t promotions[] = {0, 128, 32, 64, 256, 512, 1024, 16};
static const qc_scale_point scale_points[] = {QC_SCALE_PRODUCTS, QC_SCALE_INPUTS, QC_SCALE_CHAINS};
static const qc_alpha_order scale_orders[] = {QC_ALPHA_PRODUCT, QC_ALPHA_A_FIRST, QC_ALPHA_B_FIRST};

/* Split-K gives each part a whole number of the kernel's stages, or deals the stages to a few sums in turn. */
static const int64_t stages[] = {128, 64, 512, 256, 32};
static const int64_t dealt_lanes[] = {2, 4, 8, 3, 16};

static const struct {
    qc_addend_order order;
    int least_addends;
    bool needs_residual, rounds;
} addend_orders[] = {
    {QC_ADD_BIAS_FIRST, 0},
    {QC_ADD_RESIDUAL_FIRST, 2},
    {QC_ADD_SUMMED, 2},
    {QC_ADD_ROUNDED, 1, .needs_residual = true, .rounds = true},
    {QC_ADD_EACH_ROUNDED, 1, .rounds = true},
};

typedef struct division {
    int64_t split, lanes;
    qc_reduction reduce;
} division;

typedef struct divisions {
    const qc_arithmetic *given;
    named_keys named;
    int64_t k;
    division items[MOST_DIVISIONS];
    size_t count;
} divisions;

static void add_once(divisions *list, division new) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].split == new.split && list->items[i].lanes == new.lanes &&
            list->items[i].reduce == new.reduce)
            return;
    if (list->count < MOST_DIVISIONS)
        list->items[list->count++] = new;
}

static void add_division(divisions *list, int64_t split, int64_t lanes) {
    const qc_arithmetic *given = list->given;
    split = list->named.split ? given->split : split;
    lanes = list->named.lanes ? given->lanes : lanes;
    int64_t runs = split ? ceil_div(list->k, split) : 1;
    if ((!list->named.split && split >= list->k && split) || (!list->named.lanes && lanes >= runs))
        return;
    add_once(list, (division){split, lanes, list->named.reduce ? given->reduce : QC_REDUCE_SERIAL});
    if (!list->named.reduce && (lanes ? lanes : runs) >= LEAST_TREE)
        add_once(list, (division){split, lanes, QC_REDUCE_TREE});
}

/* Returns how many of them K_WHOLE covers. They come first. */
static size_t list_divisions(divisions *list) {
    add_division(list, 0, 0);
    size_t whole = list->count;
    for (int64_t parts = 2; parts <= MOST_PARTS; parts++)
        for (size_t i = 0; i < COUNT_OF(stages); i++)
            add_division(list, round_up(ceil_div(list->k, parts), stages[i]), 0);
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        for (int64_t split = stages[i]; split < list->k && split > 0; split *= 2)
            add_division(list, split, 0);
        for (size_t j = 0; j < COUNT_OF(dealt_lanes); j++)
            add_division(list, stages[i], dealt_lanes[j]);
    }
    return whole;
}

typedef struct listing {
    const qc_call *call;
    named_keys named;
    bool only_coarse;
    orders found;
} listing;

static bool is_wanted(const listing *list, const qc_arithmetic *order) {
    qc_call tried = *list->call;
    tried.arithmetic = order;
    qc_fused_block block;
    return qc_resolve_block(&tried, &block, NULL) == QC_OK &&
           (!list->only_coarse ||
            (block.length && min_i64(block.fraction_bits, block.result_bits) < F32_FRACTION_BITS));
}

static void add_order(orders *list, const qc_arithmetic *order) {
    if ((list->count & (list->count - 1)) == 0)
        list->items = must_resize(list->items, 2 * list->count + 1, sizeof *list->items);
    list->items[list->count++] = *order;
}

static bool scales_chains(const qc_call *call, const qc_arithmetic *order) {
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    return scaling->has_blocks && (!scaling->is_microscaled || order->scale_at == QC_SCALE_CHAINS);
}

static void add_scale_uses(listing *list, qc_arithmetic order) {
    const qc_call *call = list->call;
    named_keys named = list->named;
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    size_t points = named.scale_at || !scaling->is_microscaled ? 1 : COUNT_OF(scale_points);
    for (size_t i = 0; i < points; i++) {
        order.scale_at = named.scale_at ? order.scale_at : scale_points[i];
        /* The narrow scales of MX and NVFP4 multiply exactly, in any order. */
        bool order_matters = scales_chains(call, &order) && !scaling->is_microscaled && !named.chain_scale;
        for (size_t j = 0; j < (order_matters ? COUNT_OF(scale_orders) : 1); j++) {
            order.chain_scale = named.chain_scale ? order.chain_scale : scale_orders[j];
            if (is_wanted(list, &order))
                add_order(&list->found, &order);
        }
    }
}

static void add_models(listing *list, qc_arithmetic order) {
    const qc_call *call = list->call;
    named_keys named = list->named;
    order.model = named.model ? order.model : sums_integers(call) ? "exact" : LIKELIEST_MODEL;
    add_scale_uses(list, order);
    for (size_t i = 0; !named.model && !sums_integers(call) && qc_model_at(i); i++) {
        order.model = qc_model_at(i)->name;
        if (!same(order.model, LIKELIEST_MODEL) && !qc_model_at(i)->drops_subnormals)
            add_scale_uses(list, order);
    }
}

/* A chain that is as long as its lane is the same as no promotion, unless it carries scales. */
static bool repeats_one_chain(const qc_call *call, const qc_arithmetic *order, int64_t k) {
    int64_t run = order->split ? order->split : k;
    int64_t lane = order->lanes ? ceil_div(ceil_div(k, run), order->lanes) * run : run;
    return order->promote > 0 && order->promote >= lane && !qc_scaling_traits_of(call->gemm->scaling)->has_blocks;
}

orders list_summations(const qc_call *call, int64_t longest_k, named_keys named, k_division which) {
    divisions cuts = {call->arithmetic, named, longest_k};
    size_t whole = list_divisions(&cuts);
    bool is_one_chain = call->in_c != NULL;
    qc_arithmetic order = *call->arithmetic;
    order.unexplained = 0;
    listing list = {call, named};
    for (size_t i = 0; i < (named.promote || is_one_chain ? 1 : COUNT_OF(promotions)); i++)
        for (size_t j = which == K_WHOLE ? 0 : whole; j < (which == K_WHOLE ? whole : cuts.count); j++) {
            order.promote = named.promote ? order.promote : promotions[i];
            order.split = cuts.items[j].split;
            order.lanes = cuts.items[j].lanes;
            order.reduce = cuts.items[j].reduce;
            /* A bound serves the finer accumulators well, so their rarer orders are not worth a search. */
            list.only_coarse = which == K_SPLIT_COARSE || (which == K_SPLIT && i >= COMMON_PROMOTIONS);
            if (named.promote || !repeats_one_chain(call, &order, longest_k))
                add_models(&list, order);
        }
    return list.found;
}

static bool is_distinct_addend_order(const qc_call *call, size_t index) {
    int addends = (call->in_bias != NULL) + (call->in_residual != NULL);
    bool is_narrow = call->out_d && qc_format_bits(qc_format_find(call->out_d->type)) < 32;
    /* Without a bias, each-rounded is rounded again; and an f32 output's rounding only undoes `fused`. */
    return addends >= addend_orders[index].least_addends && (is_narrow || !addend_orders[index].rounds) &&
           (addend_orders[index].needs_residual ? call->in_residual != NULL
                                                : !addend_orders[index].rounds || call->in_bias);
}

int list_endings(const qc_call *call, named_keys named, qc_arithmetic endings[MOST_ENDINGS]) {
    const qc_scaling_traits *scaling = qc_scaling_traits_of(call->gemm->scaling);
    bool two_scales = !scaling->has_blocks && call->in_scale_a && call->in_scale_b;
    bool any_scale = two_scales || call->in_alpha;
    qc_arithmetic ending = *call->arithmetic;
    int count = 0;
    for (size_t i = 0; i < (named.addends ? 1 : COUNT_OF(addend_orders)); i++)
        for (int fused = 0; fused < (named.fused || !any_scale ? 1 : 2); fused++)
            for (size_t j = 0; j < (named.alpha || !two_scales ? 1 : COUNT_OF(scale_orders)); j++) {
                ending.addends = named.addends ? ending.addends : addend_orders[i].order;
                ending.fused = named.fused ? ending.fused : fused;
                ending.alpha = named.alpha ? ending.alpha : scale_orders[j];
                if (is_distinct_addend_order(call, i))
                    endings[count++] = ending;
            }
    return count;
}

qc_arithmetic with_ending(qc_arithmetic summation, const qc_arithmetic *ending) {
    summation.alpha = ending->alpha;
    summation.addends = ending->addends;
    summation.fused = ending->fused;
    return summation;
}

_Static_assert(COUNT_OF(addend_orders) * 2 * COUNT_OF(scale_orders) <= MOST_ENDINGS, "a mask has a bit for each");
