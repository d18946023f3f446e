/* A term's value at one place. Each term remembers its last value, and a reduction all of its values. */
#include <math.h>

#include "terms/term.h"

static float fold(term_pool *pool, const term *reduction, float so_far, int64_t element, int64_t block) {
    float value = evaluate(pool, reduction->arguments[0], (place){element, block});
    return qc_apply_node(&reduction->op->node, pool->input, so_far, value, 0);
}

static float fold_block(term_pool *pool, const term *reduction, float so_far, int64_t block) {
    const block_shape *shape = &pool->shape;
    if (pool->shortlists) {
        for (int i = 0; i < SHORTLIST; i++)
            so_far = fold(pool, reduction, so_far, pool->shortlists[block * SHORTLIST + i], block);
        return so_far;
    }
    int64_t first = first_of_block(shape, block);
    int64_t height = min_i64(shape->height, shape->rows - first / shape->cols);
    int64_t width = min_i64(shape->width, shape->cols - first % shape->cols);
    for (int64_t row = 0; row < height; row++)
        for (int64_t col = 0; col < width; col++)
            so_far = fold(pool, reduction, so_far, first + row * shape->cols + col, block);
    return so_far;
}

static float sum_row(term_pool *pool, const term *reduction, int64_t row) {
    double sum = 0;
    for (int64_t i = row * pool->shape.cols; i < (row + 1) * pool->shape.cols; i++)
        sum += evaluate(pool, reduction->arguments[0], (place){i, block_of_element(&pool->shape, i)});
    float nearest = (float)sum;
    bool moves = pool->sum_offsets && isnormal(nearest);
    return moves ? float_of((uint32_t)((int64_t)bits_of(nearest) + pool->sum_offsets[row])) : nearest;
}

static float reduce(term_pool *pool, const term *t, int64_t index) {
    const block_shape *shape = &pool->shape;
    float so_far = qc_reduction_start(t->op->node.function);
    if (t->op->own)
        return t->op->own(pool, t, (place){first_of_block(shape, index), index});
    if (t->op->node.function == QC_FN_ROW_SUM)
        return sum_row(pool, t, index);
    if (t->varies & BY_BLOCK)
        return fold_block(pool, t, so_far, index);
    if (t->varies & BY_ROW)
        for (int64_t i = index * shape->cols; i < (index + 1) * shape->cols; i++)
            so_far = fold(pool, t, so_far, i, block_of_element(shape, i));
    else
        for (int64_t block = 0; block < count_blocks(shape); block++)
            so_far = fold_block(pool, t, so_far, block);
    return so_far;
}

static float recall_or_reduce(term_pool *pool, term *t, int64_t index) {
    if (t->varies & BY_HOLE || pool->sum_offsets)
        return reduce(pool, t, index);
    if (!t->reduced) {
        int64_t count = t->varies & BY_ROW     ? pool->shape.rows
                        : t->varies & BY_BLOCK ? count_blocks(&pool->shape)
                                               : 1;
        t->reduced = must_allocate((size_t)count, sizeof *t->reduced);
    }
    if (!t->reduced[index])
        t->reduced[index] = ~bits_of(reduce(pool, t, index));
    return float_of(~t->reduced[index]);
}

static inline int64_t index_for(const term_pool *pool, const term *t, place at) {
    unsigned varies = t->varies & (BY_ELEMENT | BY_BLOCK | BY_ROW);
    return varies == 0          ? 0
           : varies == BY_BLOCK ? at.block
           : varies == BY_ROW   ? at.element / pool->shape.cols
                                : at.element;
}

static float compute(term_pool *pool, term *t, place at, int64_t index, uint32_t hole);

static inline float look_up(term_pool *pool, term *t, place at) {
    if (is_number(t))
        return t->number;
    int64_t index = index_for(pool, t, at);
    if (!t->op)
        return t->values[index];
    uint32_t hole = t->varies & BY_HOLE ? bits_of(pool->hole_value) : 0;
    return t->known_at == index && t->known_hole == hole ? t->known : compute(pool, t, at, index, hole);
}

float evaluate(term_pool *pool, term *t, place at) {
    return look_up(pool, t, at);
}

static float compute(term_pool *pool, term *t, place at, int64_t index, uint32_t hole) {
    float value;
    if (is_reduction(t)) {
        value = recall_or_reduce(pool, t, index);
    } else if (t->op->own) {
        value = t->op->own(pool, t, at);
    } else if (t->op->node.rounding == QC_ROUND_STOCHASTIC) {
        const qc_format *format = t->op->node.format ? t->op->node.format : pool->input;
        value = qc_decode(format, qc_encode(format, look_up(pool, t->arguments[0], at), QC_ROUND_STOCHASTIC,
                                            t->op->node.overflow, qc_noise(pool->seed, (uint64_t)at.element)));
    } else {
        float a = look_up(pool, t->arguments[0], at);
        float b = t->arguments[1] ? look_up(pool, t->arguments[1], at) : 0;
        float c = t->arguments[2] ? look_up(pool, t->arguments[2], at) : 0;
        value = qc_apply_node(&t->op->node, pool->input, a, b, c);
    }
    pool->work++;
    t->known_at = index;
    t->known_hole = hole;
    t->known = value;
    return value;
}

void forget_values(term *t) {
    term_list all = {0};
    list_subterms(t, NULL, &all);
    for (size_t i = 0; i < all.count; i++)
        all.items[i]->known_at = -1;
}
