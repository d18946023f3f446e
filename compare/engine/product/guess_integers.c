/* Guesses about sums of int8, and about zero points. */
#include <math.h>
#include <quantcheck/sums.h>

#include "product/product.h"

static int32_t zero_point_at(const operand *points, int64_t row) {
    return points ? (int32_t)code_of(points, points->tensor.rows > 1 ? row : 0) : 0;
}

/* Only i32 can show it: any other output converts the sum to f32 anyway. */
static bool round_sums_to_f32(replay *r, const guess *g) {
    (void)g;
    const operand *out = main_output(&r->set);
    for (int64_t i = 0; i < element_count(out); i++)
        put_code_at(out, i, (uint32_t)(int64_t)(float)(int32_t)code_of(out, i));
    return true;
}

/* Parts of `variant` products are exact, and are added in f32. */
static bool add_parts_in_f32(replay *r, const guess *g) {
    const operand *a = find_operand(&r->set, "in.a");
    const operand *b = find_operand(&r->set, "in.b");
    const operand *a_points = find_operand(&r->set, "in.zero_point_a");
    const operand *b_points = find_operand(&r->set, "in.zero_point_b");
    const operand *out = main_output(&r->set);
    qc_call call = bind_call(&r->c, &r->set);
    int64_t k = a->tensor.cols;
    bool is_bare = same(r->c.out, "i32");
    int refused = 0;
#pragma omp parallel for reduction(| : refused) if (element_count(out) * k > PARALLEL_FROM)
    for (int64_t i = 0; i < element_count(out); i++) {
        int64_t row = i / out->tensor.cols;
        int64_t col = i % out->tensor.cols;
        const int8_t *x = (const int8_t *)a->tensor.data + row * k;
        const int8_t *y = (const int8_t *)b->tensor.data + col * k;
        double x_point = zero_point_at(a_points, row);
        double y_point = zero_point_at(b_points, col);
        float sum = 0;
        for (int64_t from = 0; from < k; from += g->variant) {
            double part = 0;
            for (int64_t at = from; at < min_i64(from + g->variant, k); at++)
                part += (x[at] - x_point) * (y[at] - y_point);
            sum += (float)part;
        }
        uint32_t code = (uint32_t)(int64_t)fmax(fmin(sum, INT32_MAX), INT32_MIN);
        refused |= !is_bare && qc_finish_sums(&call, row, col, 1, &sum, &code, NULL) != QC_OK;
        put_code_at(out, i, code);
    }
    return !refused;
}

enum zero_point_fault {
    LEFT_OUT,
    ADDED,
    WRAPS
};

static bool misuse_zero_points(replay *r, const guess *g) {
    const operand *points = find_operand(&r->set, g->name);
    const operand *data = find_operand(&r->set, ends_with(g->name, "_b") ? "in.b" : "in.a");
    int64_t k = data->tensor.cols;
    int64_t width = points->tensor.cols > 1
                        ? qc_gemm_side_recipe(&r->c.recipe, product_of(&r->c)->gemm.scaling, 1).block_cols
                        : k;
    uint32_t mask = (1U << qc_format_bits(data->format)) - 1;
    for (int64_t i = 0; g->variant == WRAPS && i < element_count(data); i++) {
        int64_t at = (points->tensor.rows > 1 ? i / k : 0) * points->tensor.cols + i % k / width;
        put_code_at(data, i, (code_of(data, i) - code_of(points, at)) & mask);
    }
    for (int64_t i = 0; i < element_count(points); i++)
        put_code_at(points, i, g->variant == ADDED ? 0 - code_of(points, i) : 0);
    return true;
}

static void guess_zero_points(const char *name, guesses *list) {
    static const char *const faults[][2] = {
        [LEFT_OUT] = {"scale-use", "was left out"},
        [ADDED] = {"scale-use", "was added, not taken off"},
        [WRAPS] = {"overflow", "was taken off in the elements' own bits, where the difference wraps"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        guess *g = add_guess(list, faults[i][0], "%s %s", name, faults[i][1]);
        g->before = misuse_zero_points;
        g->name = name;
        g->variant = (int)i;
    }
}

void guess_integer_faults(const inquiry *q, guesses *list) {
    static const int parts[] = {1, 16, 32, 64, 128};
    if (product_of(q->c)->zeros[0])
        guess_zero_points("in.zero_point_a", list);
    if (product_of(q->c)->zeros[1])
        guess_zero_points("in.zero_point_b", list);
    if (same(q->c->out, "i32"))
        add_guess(list, "accumulation", "the int32 sum passed through f32")->after = round_sums_to_f32;
    for (size_t i = 0; has_integer_factors(q->c) && i < COUNT_OF(parts); i++) {
        guess *g = add_guess(list, "accumulation",
                             "the sum was kept in f32, not int32, taking %d products at a time", parts[i]);
        g->compute = add_parts_in_f32;
        g->variant = parts[i];
    }
}
