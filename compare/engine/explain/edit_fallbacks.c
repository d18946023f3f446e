/* Where no edit gives an output, the formula may still show which of its steps went wrong. */
#include <float.h>
#include <math.h>

#include "explain/editing.h"
#include "explain/regions.h"

#define VALUES_OF_NOISE 64
#define VALUES_OF_GAINS 32
#define LEAST_BLOCK 16
#define LEAST_SCALES 8
#define CLEAR_GAIN 0x1p-6F /* more than a multiplier in 16 bits is off */

static float round_toward(editor *e, const term *conversion, qc_rounding rounding, float value) {
    qc_node node = conversion->op->node;
    node.rounding = rounding;
    node.overflow = QC_OVERFLOW_SATURATE;
    return qc_apply_node(&node, e->pool.input, value, 0, 0);
}

static bool is_dithered(editor *e, const goal *g, term *root) {
    int64_t far[2] = {0}; /* by whether they grew */
    for (int64_t i = 0; i < goal_size(&e->pool, g); i++) {
        if (meets_at(&e->pool, g, root, i))
            continue;
        float exact = evaluate(&e->pool, root->arguments[0], goal_place(&e->pool, g, i));
        float below = round_toward(e, root, QC_ROUND_DOWN, exact);
        float above = round_toward(e, root, QC_ROUND_UP, exact);
        if (g->values[i] != below && g->values[i] != above)
            return false;
        far[fabsf(g->values[i]) > fabsf(exact)] += fabsf(g->values[i] - exact) > 0.7F * (above - below);
    }
    return far[0] + far[1] >= VALUES_OF_NOISE && far[0] < 3 * far[1] && far[1] < 3 * far[0];
}

typedef struct block_gain {
    float low, high;
    bool has_wrong;
} block_gain;

/* To the gains under which `exact` rounds to `code`. */
static void narrow_gain(editor *e, const term *root, block_gain *gain, float exact, float code) {
    float size = fabsf(code);
    float next = round_toward(e, root, QC_ROUND_UP, nextafterf(size, INFINITY));
    float low = size == 0 ? 0 : (size + round_toward(e, root, QC_ROUND_DOWN, nextafterf(size, 0))) / 2;
    if (isnan(code) || isnan(exact) || (code != 0 && !(exact * code > 0))) {
        gain->high = isnan(code) && isnan(exact) ? gain->high : -1;
        return;
    }
    gain->low = fmaxf(gain->low, low / fabsf(exact) * (1 - 0x1p-20F));
    gain->high = next <= size ? gain->high : fminf(gain->high, (size + next) / 2 / fabsf(exact) * (1 + 0x1p-20F));
}

static bool has_block_gains(editor *e, const goal *g, term *root) {
    int64_t blocks = count_blocks(&e->pool.shape);
    block_gain *gains = allocate_data(blocks * (int64_t)sizeof *gains, &(qc_error){0});
    if (!gains)
        return false;
    for (int64_t block = 0; block < blocks; block++)
        gains[block] = (block_gain){0, INFINITY};
    int64_t misses = 0;
    for (int64_t i = 0; i < goal_size(&e->pool, g); i++) {
        place at = goal_place(&e->pool, g, i);
        bool is_wrong = !meets_at(&e->pool, g, root, i);
        misses += is_wrong;
        gains[at.block].has_wrong |= is_wrong;
        if (!g->exempt[i])
            narrow_gain(e, root, &gains[at.block], evaluate(&e->pool, root->arguments[0], at), g->values[i]);
    }
    bool fits = misses >= VALUES_OF_GAINS && e->pool.shape.height * e->pool.shape.width >= LEAST_BLOCK;
    int64_t clear = 0;
    for (const block_gain *gain = gains; gain < gains + blocks; gain++)
        if (gain->has_wrong) {
            fits &= gain->low > 0 && gain->low <= gain->high;
            clear += gain->high < INFINITY && (gain->low > 1 + CLEAR_GAIN || gain->high < 1 - CLEAR_GAIN) ? 1 : -1;
        }
    free(gains);
    return fits && clear > 0;
}

static void add_fallback(diagnoses *found, const edited_output *output, const char *class_name, const char *words) {
    diagnosis *added = add_diagnosis(found, class_name, words);
    added->outputs = output->whole ? 1U << output->operand : 0;
    added->rarity = 2 * FITTED_RARITY;
}

void fall_back_on_elements(editor *e, const edited_output *output, term *root, diagnoses *found) {
    if (!is_conversion(root) || !(output->g.varies & BY_ELEMENT) ||
        e->q->want.items[output->operand].role != ROLE_CODES)
        return;
    if (is_dithered(e, &output->g, root))
        add_fallback(found, output, "rounding",
                     "each wrong element is the other neighbour of its exact value, and is as often above it as "
                     "below, as with stochastic rounding");
    else if (e->q->wrong_count[output->operand] == e->q->mismatches && root->arguments[0]->op &&
             !confined_to(e->q, REGION_PARTIAL_BLOCKS) && has_block_gains(e, &output->g, root))
        add_fallback(found, output, "scale-use",
                     "each wrong block of elements is right for another scale than its own");
}

/* Faults that keep to special, tiny or partial blocks have other classes, so many ordinary blocks must be wrong. */
void fall_back_on_scales(editor *e, const edited_output *output, diagnoses *found) {
    const block_shape *shape = &e->pool.shape;
    int64_t ordinary = 0;
    term *amax = e->values ? build_term(&e->pool, "amax_nan(A)", e->values, NULL) : NULL;
    if (!amax || output->g.varies != BY_BLOCK || e->q->want.items[output->operand].role != ROLE_SCALES)
        return;
    for (int64_t block = 0; block < count_blocks(shape); block++) {
        place at = goal_place(&e->pool, &output->g, block);
        float reach = evaluate(&e->pool, amax, at);
        float ratio = output->g.values[block] / evaluate(&e->pool, output->due, at);
        bool is_whole = at.element % shape->cols + shape->width <= shape->cols &&
                        at.element / shape->cols + shape->height <= shape->rows;
        ordinary += is_whole && reach > 0x1p-40F && reach <= FLT_MAX && ratio > 0x1p-8F && ratio < 0x1p8F &&
                    fabsf(ratio - 1) > CLEAR_GAIN;
    }
    if (ordinary >= max_i64(LEAST_SCALES, count_blocks(shape) / 10))
        add_fallback(
            found, output, "scale-rule",
            "the elements are right for the stored scales, which follow a rule that no edit of the recipe gives");
}
