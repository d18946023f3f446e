#include "terms/goal.h"

#include <math.h>

#include "inputs/random.h"

#define MISS 4 /* what any wrong sample adds, before its distance does */

int64_t goal_size(const term_pool *pool, const goal *g) {
    return g->varies & BY_ELEMENT ? pool->shape.rows * pool->shape.cols
           : g->varies & BY_BLOCK ? count_blocks(&pool->shape)
           : g->varies & BY_ROW   ? pool->shape.rows
                                  : 1;
}

place goal_place(const term_pool *pool, const goal *g, int64_t index) {
    if (g->varies & BY_BLOCK)
        return (place){first_of_block(&pool->shape, index), index};
    int64_t element = g->varies & BY_ROW ? index * pool->shape.cols : index;
    return (place){element, block_of_element(&pool->shape, element)};
}

float goal_value(const term_pool *pool, const goal *g, place at) {
    return g->values[g->varies & BY_ELEMENT ? at.element
                     : g->varies & BY_ROW   ? at.element / pool->shape.cols
                                            : at.block];
}

bool same_value(float a, float b) {
    return bits_of(a) == bits_of(b) || (isnan(a) && isnan(b));
}

bool meets_at(term_pool *pool, const goal *g, term *t, int64_t index) {
    return (g->exempt && g->exempt[index]) ||
           same_value(evaluate(pool, t, goal_place(pool, g, index)), g->values[index]);
}

void add_sample(const term_pool *pool, goal *g, int64_t index) {
    place at = goal_place(pool, g, index);
    for (size_t i = 0; i < g->sample_count; i++)
        if (g->samples[i].element == at.element)
            return;
    if (g->sample_count < MAX_SAMPLES && !(g->exempt && g->exempt[index]))
        g->samples[g->sample_count++] = at;
}

void add_spread_samples(const term_pool *pool, goal *g, int64_t count) {
    int64_t size = goal_size(pool, g);
    count = min_i64(count, size);
    for (int64_t i = 0; i < count; i++) {
        int64_t first = i * size / count;
        add_sample(pool, g, first + random_at(1, (uint64_t)i) % ((i + 1) * size / count - first));
    }
}

/* Its rank among the format's values, as if that had f32's exponents. */
static int64_t rank_of(const qc_format *format, float value) {
    if (format->encoding == QC_ENCODING_INTEGER || format->encoding == QC_ENCODING_BITS)
        return (int64_t)fmaxf(fminf(value, 0x1p31F), -0x1p31F);
    int64_t size = (bits_of(value) & F32_MAGNITUDE) >> (F32_FRACTION_BITS - format->mantissa_bits);
    return signbit(value) ? -size : size;
}

static int miss_error(const goal *g, float found, float due) {
    int64_t distance = isnan(found) || isnan(due) ? 16 : llabs(rank_of(g->format, found) - rank_of(g->format, due));
    return MISS + 64 - __builtin_clzll((uint64_t)distance | 1);
}

/* The latest samples are the hardest, so they come first. */
int sample_error(term_pool *pool, const goal *g, term *t, int most) {
    int error = 0;
    for (size_t i = g->sample_count; i-- > 0 && error <= most;) {
        float found = evaluate(pool, t, g->samples[i]);
        float due = goal_value(pool, g, g->samples[i]);
        error += same_value(found, due) ? 0 : miss_error(g, found, due);
    }
    return error <= most ? error : NO_FIT;
}

int64_t count_misses(term_pool *pool, goal *g, term *t, int64_t enough, int learned) {
    int64_t kept[MAX_SAMPLES];
    int64_t misses = 0;
    for (int64_t i = 0, size = goal_size(pool, g); i < size && misses < enough; i++) {
        if (meets_at(pool, g, t, i))
            continue;
        /* Each miss has the same chance to be kept. */
        int64_t slot = misses < learned ? misses : random_at(2, (uint64_t)i) % (misses + 1);
        if (slot < learned)
            kept[slot] = i;
        misses++;
    }
    for (int64_t i = 0; i < min_i64(misses, learned); i++)
        add_sample(pool, g, kept[i]);
    return misses;
}

void list_wrong_samples(term_pool *pool, const goal *g, term *t, sample_list *wrong) {
    wrong->count = 0;
    for (size_t i = 0; i < g->sample_count; i++)
        if (!t || !same_value(evaluate(pool, t, g->samples[i]), goal_value(pool, g, g->samples[i])))
            wrong->items[wrong->count++] = (uint16_t)i;
}
