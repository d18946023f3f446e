/* One wrong output ends a candidate, so the time goes to those that survive. Where many do, as with a narrow format
 * whose sums are exact, a few scouts try each output first. */
#include "product/candidates.h"

#include <math.h>

#include "inputs/random.h"
#include "inputs/tails.h"

#define SCOUTS (SURELY_TRIED + 16)

unsigned use_of(const vector *sample) {
    const test_case *c = &sample->c;
    if (c->recipe.seed)
        return FRESH;
    if (same(c->pattern, "tails"))
        return TAILS;
    if (case_cols(c) > SHORT_K)
        return LONG_SUMS;
    return same(c->pattern, "normal") || same(c->pattern, "positive") ? SHORT_PLAIN : SHORT_EDGES;
}

void add_candidate(candidates *list, qc_arithmetic order) {
    if ((list->count & (list->count - 1)) == 0)
        list->items = must_resize(list->items, 2 * list->count + 1, sizeof *list->items);
    list->items[list->count++] = order;
}

/* One output of a sample, as a product of one row by one row. */
typedef struct observation {
    const qc_call *whole;
    qc_tensor a, b, c;
    int64_t row, col;
    float result;
} observation;

typedef struct observation_list {
    qc_call *calls; /* one for each sample */
    observation *items;
    size_t count;
    bool signs_of_zero; /* whether they count */
} observation_list;

static qc_tensor part_of(const qc_tensor *whole, int64_t row, int64_t first_col, int64_t cols) {
    const qc_format *format = qc_format_find(whole->type);
    char *line = (char *)whole->data + row * whole->stride;
    return qc_dense_tensor(format, line + first_col * qc_format_storage_bits(format) / 8, 1, cols);
}

/* Of the last `length` elements of K. */
static void observe(observation_list *all, const qc_call *call, int64_t index, int64_t length) {
    const qc_tensor *d = call->out_d;
    const qc_format *out = qc_format_find(d->type);
    observation seen = {call, .row = call->in_c ? index : index / d->cols, .col = index % d->cols};
    seen.a = part_of(call->in_a, seen.row, call->in_a->cols - length, length);
    seen.b = part_of(call->in_b, seen.col, call->in_b->cols - length, length);
    if (call->in_c)
        seen.c = part_of(call->in_c, 0, index, 1);
    seen.result = qc_decode(out, qc_load(d, out, index / d->cols, index % d->cols));
    if ((all->count & (all->count - 1)) == 0)
        all->items = must_resize(all->items, 2 * all->count + 1, sizeof *all->items);
    all->items[all->count++] = seen;
}

static observation_list begin_observing(samples from, bool signs_of_zero) {
    observation_list all = {must_allocate(from.count, sizeof *all.calls), .signs_of_zero = signs_of_zero};
    for (size_t i = 0; i < from.count; i++)
        all.calls[i] = bind_call(&from.items[i].c, &from.items[i].set);
    return all;
}

static bool predict(const qc_arithmetic *order, const observation *seen, float *result) {
    const qc_format *out = qc_format_find(seen->whole->out_d->type);
    uint32_t code = 0;
    qc_tensor d = qc_dense_tensor(out, &code, 1, 1);
    qc_tensor scales[2];
    qc_call call = *seen->whole;
    call.arithmetic = order;
    call.in_a = &seen->a;
    call.in_b = &seen->b;
    call.in_c = call.in_c ? &seen->c : NULL;
    call.out_d = &d;
    for (int side = 0; side < 2; side++) {
        const qc_tensor **own = side ? &call.in_scale_b : &call.in_scale_a;
        if (*own && (*own)->rows > 1) {
            scales[side] = part_of(*own, side ? seen->col : seen->row, 0, 1);
            *own = &scales[side];
        }
    }
    bool done = qc_run(&call, NULL) == QC_OK;
    *result = qc_decode(out, qc_load(&d, out, 0, 0));
    return done;
}

static bool gives(const qc_arithmetic *order, const observation *seen, bool signs_of_zero) {
    float due;
    return predict(order, seen, &due) &&
           (isnan(due) ? isnan(seen->result)
                       : due == seen->result && (!signs_of_zero || bits_of(due) == bits_of(seen->result)));
}

static void keep_fitting(candidates *list, const observation *seen, bool signs_of_zero) {
    bool *fits = must_allocate(list->count + 1, sizeof *fits);
#pragma omp parallel for if (list->count > 256)
    for (size_t i = 0; i < list->count; i++)
        fits[i] = gives(&list->items[i], seen, signs_of_zero);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (fits[i])
            list->items[kept++] = list->items[i];
    list->count = kept;
    free(fits);
}

static bool needs_scouts(const candidates *list, const observation *seen) {
    return list->count > SCOUTS && (int64_t)list->count * seen->a.cols > (int64_t)MOST_CANDIDATES * SHORT_K;
}

/* They are the first candidates, and others that change from one output to the next. */
static bool scouts_fit(const candidates *list, const observation_list *all, size_t index) {
    for (size_t i = 0; i < SCOUTS; i++) {
        size_t scout = i < SURELY_TRIED ? i : random_at((uint32_t)index, i) % list->count;
        if (!gives(&list->items[scout], &all->items[index], all->signs_of_zero))
            return false;
    }
    return true;
}

/* An output that the scouts passed comes up again if the list has changed since. Frees `all`. */
static int64_t sift(candidates *list, observation_list all) {
    size_t *settled_at = must_allocate(all.count + 1, sizeof *settled_at); /* the list's length, or SIZE_MAX */
    for (size_t before = 0; before != list->count;) {
        before = list->count;
        for (size_t i = 0; i < all.count && list->count; i++) {
            if (settled_at[i] == list->count || settled_at[i] == SIZE_MAX)
                continue;
            bool is_passed = needs_scouts(list, &all.items[i]) && scouts_fit(list, &all, i);
            if (!is_passed)
                keep_fitting(list, &all.items[i], all.signs_of_zero);
            settled_at[i] = is_passed ? list->count : SIZE_MAX;
        }
    }
    free(settled_at);
    free(all.items);
    free(all.calls);
    return (int64_t)all.count;
}

static void observe_sample(observation_list *all, const qc_call *call, int64_t outputs) {
    int64_t count = call->out_d->rows * call->out_d->cols;
    /* A part of the outputs goes up the diagonals, to meet many rows of both sides and the longest tails first. */
    int64_t step = outputs < count && !call->in_c ? call->out_d->cols + 1 : 1;
    for (int64_t n = 0; n < min_i64(outputs, count); n++)
        observe(all, call, count - 1 - n * step % count, call->in_a->cols);
}

/* Random bits rule out the most, so they come first in whatever order the samples arrive. */
int64_t eliminate(candidates *list, samples from, unsigned uses, int64_t outputs) {
    observation_list all = begin_observing(from, uses & (SHORT_EDGES | LONG_SUMS | FRESH));
    for (int are_bits = 1; are_bits >= 0; are_bits--)
        for (size_t i = 0; i < from.count; i++)
            if (use_of(&from.items[i]) & uses && same(from.items[i].c.pattern, "bits") == are_bits)
                observe_sample(&all, &all.calls[i], outputs);
    return sift(list, all);
}

int64_t eliminate_by_tails(candidates *list, samples from, int32_t length) {
    observation_list all = begin_observing(from, false);
    for (size_t i = 0; i < from.count; i++) {
        const qc_call *call = &all.calls[i];
        bool serves = use_of(&from.items[i]) == TAILS && call->in_a->cols % length == 0;
        int64_t across = call->in_c ? 1 : call->out_d->cols;
        for (int64_t shift = 0; serves && shift < across; shift++)
            for (int64_t row = 0; row < call->in_a->rows; row++)
                if (tail_length(row) == length)
                    observe(&all, call, row * across + (row / TAIL_LENGTHS + shift) % across, length);
    }
    return sift(list, all);
}

char *keys_of(qc_arithmetic order, const test_case *c) {
    if (qc_model_find(order.model)->kind == QC_MODEL_TENSOR_CORE) {
        qc_fused_block block = resolve_block(c, &order);
        order.block_length = block.length;
        order.fraction_bits = order.datapath.align == QC_CUT_EXACT ? 0 : block.fraction_bits;
        order.result_bits = block.result_bits;
    }
    test_case found = *c;
    test_case blank = *c;
    edit_product(&found)->arithmetic = order;
    edit_product(&blank)->arithmetic = (qc_arithmetic){.promote = -1};
    text keys = {0};
    for (key_walk w = {c->op}; next_key(&w);) {
        char *value = case_value(&found, w.key->name);
        char *nothing = case_value(&blank, w.key->name);
        if (!same(value, nothing))
            text_printf(&keys, "%s%s=%s", keys.length ? "," : "", w.key->name, value);
        free(value);
        free(nothing);
    }
    return text_release(&keys);
}
