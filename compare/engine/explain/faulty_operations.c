/* What faulty kernels do and the notation cannot say, as operations that edits may use. */
#include <math.h>
#include <stdio.h>

#include "explain/editing.h"

static float argument(term_pool *pool, const term *call, int index, place at) {
    return evaluate(pool, call->arguments[index], at);
}

static float at_element(term_pool *pool, const term *call, int64_t element) {
    return argument(pool, call, 0, (place){element, block_of_element(&pool->shape, element)});
}

static float by_logarithm(term_pool *pool, const term *call, place at) {
    float logarithm = log2f(argument(pool, call, 0, at));
    return exp2f(call->op->variant > 0   ? ceilf(logarithm)
                 : call->op->variant < 0 ? floorf(logarithm)
                                         : rintf(logarithm));
}

enum coverage {
    LEADING,
    TRAILING,
    LEADING_ROWS,
    FIRST_HALF,
    SECOND_HALF,
    EVEN_COLUMNS,
    ODD_COLUMNS,
    FIRST_ROW,
    ALL_BUT_LAST,
    WHOLE_BLOCKS
};

/* The element if a reduction covers it, and else 0. */
static float covered(term_pool *pool, const term *call, place at) {
    const block_shape *shape = &pool->shape;
    int64_t col = at.element % shape->cols % shape->width;
    int64_t row = at.element / shape->cols % shape->height;
    float count = call->op->arity > 1 ? fmaxf(argument(pool, call, 1, at), 1) : 0;
    const bool covers[] = {[LEADING] = (float)col + 1 <= count,
                           [TRAILING] = (float)(shape->width - col) <= count,
                           [LEADING_ROWS] = (float)row + 1 <= count,
                           [FIRST_HALF] = 2 * col < shape->width,
                           [SECOND_HALF] = 2 * col >= shape->width,
                           [EVEN_COLUMNS] = col % 2 == 0,
                           [ODD_COLUMNS] = col % 2 == 1,
                           [FIRST_ROW] = row == 0,
                           [ALL_BUT_LAST] = col + 1 < shape->width,
                           [WHOLE_BLOCKS] = at.element % shape->cols < shape->cols / shape->width * shape->width};
    return covers[call->op->variant] ? argument(pool, call, 0, at) : 0;
}

/* The larger of a block's amax and that of what lies behind a partial block in memory. */
static float overrun(term_pool *pool, const term *call, place at) {
    const block_shape *shape = &pool->shape;
    const term *reduction = call->arguments[0];
    float amax = argument(pool, call, 0, at);
    int64_t first = first_of_block(shape, at.block);
    for (int64_t row = 0;
         is_reduction(reduction) && row < shape->height && first % shape->cols + shape->width > shape->cols; row++)
        for (int64_t i = first + row * shape->cols, end = i + shape->width;
             i < min_i64(end, shape->rows * shape->cols); i++)
            amax = qc_apply_node(&reduction->op->node, pool->input, amax, at_element(pool, reduction, i), 0);
    return amax;
}

/* At an edge a kernel may stay where it is, or go round to the other side. */
static const struct {
    int down, across;
    bool wraps;
} steps[] = {{0, -1},
             {0, -1, true},
             {0, 1},
             {0, 1, true},
             {-1, 0},
             {-1, 0, true},
             {1, 0},
             {1, 0, true},
             {0, -INT32_MAX},
             {-INT32_MAX, 0},
             {-INT32_MAX, -INT32_MAX}};

static int64_t step_along(int64_t at, int step, int64_t extent, bool wraps) {
    return wraps ? (at + step + extent) % extent : min_i64(max_i64(at + step, 0), extent - 1);
}

static float of_neighbour(term_pool *pool, const term *call, place at) {
    int64_t across = ceil_div(pool->shape.cols, pool->shape.width);
    int n = call->op->variant;
    int64_t block =
        step_along(at.block / across, steps[n].down, count_blocks(&pool->shape) / across, steps[n].wraps) * across +
        step_along(at.block % across, steps[n].across, across, steps[n].wraps);
    return argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block});
}

static float larger_amax(float a, float b) {
    return isnan(a) || a > b ? a : b;
}

/* The variant is the step between blocks that are reduced together: along a row, or down a column. */
static float with_partner(term_pool *pool, const term *call, place at) {
    int64_t across = ceil_div(pool->shape.cols, pool->shape.width);
    int64_t row = at.block / across ^ call->op->variant;
    int64_t col = at.block % across ^ !call->op->variant;
    int64_t block = col < across && row * across + col < count_blocks(&pool->shape) ? row * across + col : at.block;
    float other = argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block});
    return larger_amax(argument(pool, call, 0, at), other);
}

/* An amax that is not reset between the blocks of a row. */
static float running(term_pool *pool, const term *call, place at) {
    float amax = 0;
    for (int64_t block = at.block - at.block % ceil_div(pool->shape.cols, pool->shape.width); block <= at.block;
         block++)
        amax = larger_amax(amax, argument(pool, call, 0, (place){first_of_block(&pool->shape, block), block}));
    return amax;
}

static float swapped(term_pool *pool, const term *call, place at) {
    int64_t col = at.element % pool->shape.cols;
    return (col ^ 1) < pool->shape.cols ? at_element(pool, call, at.element - col + (col ^ 1)) : 0;
}

static float flushed(term_pool *pool, const term *call, place at) {
    const term *inner = call->arguments[0];
    const qc_format *format = call->op->variant                                ? pool->element
                              : is_conversion(inner) && inner->op->node.format ? inner->op->node.format
                              : inner->op || !(inner->varies & BY_ELEMENT)     ? NULL
                                                                               : pool->input;
    float value = argument(pool, call, 0, at);
    return fabsf(value) < ldexpf(1, 1 - (format ? format->bias : F32_BIAS)) ? copysignf(0, value) : value;
}

/* A conversion whose ties go up, or with the variant down. */
static float with_directed_ties(term_pool *pool, const term *call, place at) {
    const term *conversion = call->arguments[0];
    if (!is_conversion(conversion))
        return argument(pool, call, 0, at);
    float value = argument(pool, conversion, 0, at);
    qc_node node = conversion->op->node;
    node.rounding = (value < 0) == call->op->variant ? QC_ROUND_NEAREST_AWAY : QC_ROUND_NEAREST_ZERO;
    return qc_apply_node(&node, pool->input, value, 0, 0);
}

/* The code of the twin format, read as the right one. */
static float as_twin(term_pool *pool, const term *call, place at) {
    const term *conversion = call->arguments[0];
    const qc_node *node = is_conversion(conversion) ? &conversion->op->node : NULL;
    const qc_format *twin = node && node->format ? qc_format_find(twin_format(node->format->name)) : NULL;
    if (!twin)
        return argument(pool, call, 0, at);
    return qc_decode(node->format,
                     qc_encode(twin, argument(pool, conversion, 0, at), node->rounding, node->overflow, 0));
}

static float masked(term_pool *pool, const term *call, place at) {
    float value = argument(pool, call, 0, at);
    return isfinite(value) ? float_of(bits_of(value) & ~(uint32_t)argument(pool, call, 1, at)) : value;
}

static float wrapped(term_pool *pool, const term *call, place at) {
    float value = rintf(argument(pool, call, 0, at));
    return fabsf(value) < 0x1p31F ? (float)((int32_t)(((uint32_t)(int32_t)value + 128) & 0xFF) - 128) : value;
}

// clang-format off
static const struct {
    const char *name;
    float (*own)(term_pool *pool, const term *call, place at);
    int variant, arity;
} own_operations[] = {
    {"log2_up", by_logarithm, 1, 1}, {"log2_down", by_logarithm, -1, 1}, {"log2_nearest", by_logarithm, 0, 1},
    {"leading", covered, LEADING, 2}, {"trailing", covered, TRAILING, 2}, {"leading_rows", covered, LEADING_ROWS, 2},
    {"front_half", covered, FIRST_HALF, 1}, {"back_half", covered, SECOND_HALF, 1},
    {"evens", covered, EVEN_COLUMNS, 1}, {"odds", covered, ODD_COLUMNS, 1}, {"top_row", covered, FIRST_ROW, 1},
    {"but_last", covered, ALL_BUT_LAST, 1}, {"whole_blocks", covered, WHOLE_BLOCKS, 1},
    {"overrun", overrun, 0, 1}, {"paired_across", with_partner, 0, 1}, {"paired_down", with_partner, 1, 1},
    {"running", running, 0, 1},
    {"before", of_neighbour, 0, 1}, {"before_around", of_neighbour, 1, 1},
    {"after", of_neighbour, 2, 1}, {"after_around", of_neighbour, 3, 1},
    {"above", of_neighbour, 4, 1}, {"above_around", of_neighbour, 5, 1},
    {"below", of_neighbour, 6, 1}, {"below_around", of_neighbour, 7, 1},
    {"leftmost", of_neighbour, 8, 1}, {"topmost", of_neighbour, 9, 1}, {"very_first", of_neighbour, 10, 1},
    {"swapped", swapped, 0, 1}, {"flushed", flushed, 0, 1}, {"flushed_early", flushed, 1, 1},
    {"ties_up", with_directed_ties, 0, 1}, {"ties_down", with_directed_ties, 1, 1},
    {"as_twin", as_twin, 0, 1}, {"masked", masked, 0, 2}, {"wrapped", wrapped, 0, 1},
};
// clang-format on

void add_faulty_operations(term_pool *pool) {
    for (size_t i = 0; i < COUNT_OF(own_operations); i++) {
        operation own = {.kind = QC_KIND_POINTWISE,
                         .arity = own_operations[i].arity,
                         .own = own_operations[i].own,
                         .variant = own_operations[i].variant,
                         .length = 4};
        snprintf(own.name, sizeof own.name, "%s", own_operations[i].name);
        add_operation(pool, &own);
    }
}
