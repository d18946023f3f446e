/* From tensors to a search's leaves and goals. */
#include <math.h>
#include <quantcheck/tensor.h>

#include "identify/formula_search.h"
#include "terms/stored.h"

#define BLOCK_SAMPLES 48
#define ELEMENT_SAMPLES 96

static const struct {
    const char *name;
    bool interleaved;
    int which;
} halves[] = {{"first_half(in.x)", false, 0},
              {"second_half(in.x)", false, 1},
              {"even_columns(in.x)", true, 0},
              {"odd_columns(in.x)", true, 1}};

/* SiLU of A, and then its product with B. Edits reach the other ways to divide, exponentiate and round. */
static const char *const sigmoids[] = {"A / (1 + expf(-A))", "A * (1 / (1 + expf(-A)))",
                                       "div_full(A, 1 + ex2_approx(-A * 1.442695))"};
static const char *const products[] = {"A * B",    "T(A * B)",    "T(T(A) * B)",
                                       "T(A) * B", "bf16(A * B)", "bf16(bf16(A) * B)"};

static void *add_buffer(formula_search *s, int64_t bytes, qc_error *why) {
    return s->buffers[s->buffer_count++] = allocate_data(bytes, why);
}

float decode_as(const given_tensor *item, const qc_format *format, int64_t index) {
    qc_tensor tensor = item->tensor;
    tensor.cols = tensor.cols * qc_format_storage_bits(item->format) / qc_format_storage_bits(format);
    return stored_value(format, qc_load(&tensor, format, index / tensor.cols, index % tensor.cols));
}

static float *decode_all(formula_search *s, const given_tensor *item, const qc_format *format, int64_t count,
                         qc_error *why) {
    float *values = add_buffer(s, count * (int64_t)sizeof *values, why);
#pragma omp parallel for if (count > PARALLEL_FROM)
    for (int64_t i = 0; i < (values ? count : 0); i++)
        values[i] = decode_as(item, format, i);
    return values;
}

static term *half_of_input(formula_search *s, int half, qc_error *why) {
    const given_tensor *x = find_given(s->set, "in.x");
    int64_t cols = s->as.shape.cols;
    int64_t count = s->as.shape.rows * cols;
    float *values = add_buffer(s, count * (int64_t)sizeof *values, why);
    if (!values)
        return NULL;
    int which = halves[half].which;
    for (int64_t i = 0; i < count; i++)
        values[i] =
            decode_as(x, x->format, halves[half].interleaved ? 2 * i + which : i + (i / cols + which) * cols);
    return leaf_term(&s->pool, halves[half].name, values, BY_ELEMENT);
}

static void keep_extreme(int64_t *kept, float *keys, int64_t element, float key) {
    for (int i = 0; i < SHORTLIST / 2; i++)
        if (kept[i] < 0 || key > keys[i]) {
            int64_t next_element = kept[i];
            float next_key = keys[i];
            kept[i] = element;
            keys[i] = key;
            if (next_element < 0)
                return;
            element = next_element;
            key = next_key;
        }
}

/* All ways to write SiLU agree closely, so a block's extremes are among the few that are so in the first way. */
static bool make_shortlists(formula_search *s, qc_error *why) {
    const block_shape *shape = &s->as.shape;
    int64_t slots = count_blocks(shape) * SHORTLIST;
    int64_t *kept = add_buffer(s, slots * (int64_t)sizeof *kept, why);
    float *keys = kept ? add_buffer(s, slots * (int64_t)sizeof *keys, why) : NULL;
    if (!keys)
        return false;
    memset(kept, 0xFF, (size_t)slots * sizeof *kept);
    for (int64_t i = 0; i < shape->rows * shape->cols; i++) {
        place at = {i, block_of_element(shape, i)};
        float value = evaluate(&s->pool, s->values.items[0], at);
        int64_t first = at.block * SHORTLIST;
        if (!isnan(value)) {
            keep_extreme(kept + first, keys + first, i, value);
            keep_extreme(kept + first + SHORTLIST / 2, keys + first + SHORTLIST / 2, i, -value);
        } else if (kept[first + SHORTLIST - 1] < 0 || !isnan(keys[first + SHORTLIST - 1])) {
            kept[first + SHORTLIST - 1] = i;
            keys[first + SHORTLIST - 1] = NAN;
        }
    }
    for (int64_t i = 0; i < slots; i++)
        kept[i] = kept[i] < 0 ? first_of_block(shape, i / SHORTLIST) : kept[i];
    s->pool.shortlists = kept;
    return true;
}

static bool add_values(formula_search *s, qc_error *why) {
    const given_tensor *x = find_given(s->set, "in.x");
    if (!s->as.pairing) {
        const float *values = decode_all(s, x, x->format, x->tensor.rows * x->tensor.cols, why);
        s->values.items[s->values.count++] = leaf_term(&s->pool, "in.x", values, BY_ELEMENT);
        return values != NULL;
    }
    term *gate = half_of_input(s, s->as.pairing - 1, why);
    term *factor = gate ? half_of_input(s, (s->as.pairing - 1) ^ 1, why) : NULL;
    for (size_t i = 0; factor && i < COUNT_OF(sigmoids); i++)
        for (size_t n = 0; n < COUNT_OF(products); n++)
            if (n < 4 ? n == 0 || !same(x->format->name, "f32") : !same(x->format->name, "bf16"))
                s->values.items[s->values.count++] =
                    build_term(&s->pool, products[n], build_term(&s->pool, sigmoids[i], gate, NULL), factor);
    return factor && (!s->as.formats[STAGE_SCALE] || make_shortlists(s, why));
}

static bool exempt_unused_rows(formula_search *s, goal *g, qc_error *why) {
    const given_tensor *counts = find_given(s->set, "in.counts");
    if (!counts || !g->varies || (g->varies & BY_BLOCK && s->as.shape.height > 1))
        return true;
    int64_t size = goal_size(&s->pool, g);
    uint8_t *exempt = add_buffer(s, size, why);
    for (int64_t i = 0; exempt && i < size; i++)
        exempt[i] = is_unused_row(counts, s->as.shape.rows, goal_place(&s->pool, g, i).element / s->as.shape.cols);
    g->exempt = exempt;
    return exempt != NULL;
}

static bool add_goal(formula_search *s, stage which, qc_error *why) {
    goal *g = &s->goals[which];
    g->name = stage_names[which];
    g->format = s->as.formats[which];
    const given_tensor *stored = find_given(s->set, g->name);
    g->varies = which == STAGE_ELEMENTS                         ? BY_ELEMENT
                : which != STAGE_GLOBAL                         ? BY_BLOCK
                : stored->tensor.rows * stored->tensor.cols > 1 ? BY_ROW
                                                                : 0;
    g->values = decode_all(s, stored, g->format, goal_size(&s->pool, g), why);
    if (!g->values || !exempt_unused_rows(s, g, why))
        return false;
    add_spread_samples(&s->pool, g, which == STAGE_ELEMENTS ? ELEMENT_SAMPLES : BLOCK_SAMPLES);
    return true;
}

bool open_search(formula_search *s, const tensor_set *set, const reading *as, qc_error *why) {
    s->set = set;
    s->as = *as;
    s->error = NO_FIT;
    pool_open(&s->pool, as->shape, find_given(set, "in.x")->format, as->formats[STAGE_ELEMENTS]);
    for (const given_tensor *item = set->items; item < set->items + set->count; item++) {
        if (!starts_with(item->name, "in.") || same(item->name, "in.x") || same(item->name, "in.counts"))
            continue;
        int64_t count = item->tensor.rows * item->tensor.cols;
        const float *values = decode_all(s, item, item->format, count, why);
        if (!values)
            return false;
        s->given.items[s->given.count++] = leaf_term(&s->pool, item->name, values, count > 1 ? BY_BLOCK : 0);
    }
    open_rule_book(&s->pool, &s->book, &s->given);
    for (stage which = 0; which != STAGE_COUNT; which++)
        if (as->formats[which] && !add_goal(s, which, why))
            return false;
    return add_values(s, why);
}

void close_search(formula_search *s) {
    for (size_t i = 0; i < s->buffer_count; i++)
        free(s->buffers[i]);
    close_rule_book(&s->book);
    pool_close(&s->pool);
}
