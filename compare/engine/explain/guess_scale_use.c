/* Guesses about scales that are read or stored wrongly. */
#include <math.h>

#include "explain/inquiry.h"

enum misuse {
    DROPPED,
    INVERTED,
    ALL_FIRST,
    FROM_FIRST_IN_ROW,
    FROM_NEIGHBOUR /* and one more for each further row of `neighbours` */
};

/* At an edge a kernel may stay where it is, or go round to the other side. */
static const struct {
    const char *words;
    int down, across;
    bool wraps;
} neighbours[] = {
    {"the block before", 0, -1, false}, {"the block before", 0, -1, true}, {"the next block", 0, 1, false},
    {"the next block", 0, 1, true},     {"the row above", -1, 0, false},   {"the row above", -1, 0, true},
    {"the row below", 1, 0, false},     {"the row below", 1, 0, true},
};

static int64_t step_along(int64_t at, int step, int64_t extent, bool wraps) {
    return wraps ? (at + step + extent) % extent : min_i64(max_i64(at + step, 0), extent - 1);
}

static int64_t source_of(const operand *item, int variant, int64_t r, int64_t c) {
    const qc_placement *p = &item->placement;
    if (variant < FROM_NEIGHBOUR)
        return qc_offset(p, variant == ALL_FIRST ? 0 : r, 0);
    int n = variant - FROM_NEIGHBOUR;
    return qc_offset(p, step_along(r, neighbours[n].down, p->rows, neighbours[n].wraps),
                     step_along(c, neighbours[n].across, p->cols, neighbours[n].wraps));
}

static bool misuse_scales(replay *r, const guess *g) {
    const operand *item = find_operand(&r->set, g->name);
    const operand *right = find_operand(&r->about->want, g->name);
    const qc_placement *p = &item->placement;
    if (g->variant <= INVERTED || !p->layout)
        for (int64_t i = 0; i < element_count(item) && g->variant <= ALL_FIRST; i++)
            put_code_at(item, i,
                        g->variant == ALL_FIRST
                            ? code_of(right, 0)
                            : nearest_code(item->format, g->variant == DROPPED ? 1 : 1 / value_of(right, i)));
    else
        for (int64_t i = 0; i < p->rows * p->cols; i++)
            put_code_at(item, qc_offset(p, i / p->cols, i % p->cols),
                        code_of(right, source_of(item, g->variant, i / p->cols, i % p->cols)));
    return !parallel_equal(item->tensor.data, right->tensor.data, operand_bytes(item));
}

static const struct {
    const char *class_name, *words, *format;
    qc_rounding rounding;
} conversions[] = {
    {"rounding", "rounded to bf16", "bf16", QC_ROUND_NEAREST_EVEN},
    {"rounding", "cut to bf16", "bf16", QC_ROUND_TOWARD_ZERO},
    {"rounding", "rounded to f16", "f16", QC_ROUND_NEAREST_EVEN},
    {"rounding", "rounded to e4m3", "e4m3", QC_ROUND_NEAREST_EVEN},
    {"scale-use", "raised to powers of two", "e8m0", QC_ROUND_UP},
    {"scale-use", "lowered to powers of two", "e8m0", QC_ROUND_DOWN},
    {"scale-use", "rounded to powers of two", "e8m0", QC_ROUND_NEAREST_EVEN},
};

/* The scales with the guess's name, or with none all that are read. */
static bool convert_scales(replay *r, const guess *g) {
    const qc_format *narrow = qc_format_find(conversions[g->variant].format);
    bool changed = false;
    for (const operand *item = r->set.items; item < r->set.items + r->set.count; item++) {
        bool is_chosen = is_scale(item) && !item->is_output && (!g->name || same(g->name, item->name));
        for (int64_t i = 0;
             is_chosen && item->format->mantissa_bits > narrow->mantissa_bits && i < element_count(item); i++) {
            float given = value_of(item, i);
            float used = qc_decode(
                narrow, qc_encode(narrow, given, conversions[g->variant].rounding, QC_OVERFLOW_NONFINITE, 0));
            if (given > 0 && used != given) {
                put_code_at(item, i, nearest_code(item->format, used));
                changed = true;
            }
        }
    }
    return changed;
}

static bool exchange_scales(replay *r, const guess *g) {
    (void)g;
    const operand *a = find_operand(&r->set, "in.scale_a");
    const operand *b = find_operand(&r->set, "in.scale_b");
    if (!a || !b || a->format != b->format || element_count(a) != element_count(b))
        return false;
    memcpy(a->tensor.data, find_operand(&r->about->want, b->name)->tensor.data, (size_t)operand_bytes(a));
    memcpy(b->tensor.data, find_operand(&r->about->want, a->name)->tensor.data, (size_t)operand_bytes(a));
    return true;
}

static void guess_conversions(guesses *list, const char *name) {
    for (size_t i = 0; i < COUNT_OF(conversions); i++) {
        guess *g = add_guess(list, conversions[i].class_name, "the %s%s were %s before they were used",
                             name ? "values of " : "scales", name ? name : "", conversions[i].words);
        g->before = convert_scales;
        g->name = name;
        g->variant = (int)i;
    }
}

void guess_scale_use(const inquiry *q, guesses *list) {
    static const char *const words[] = {"was taken as 1", "is inverted", "has its first value used throughout",
                                        "is that of each row's first block"};
    int read = 0;
    for (size_t n = 0; n < q->want.count && !q->c->op->moves_bits; n++) {
        const operand *item = &q->want.items[n];
        if (!is_scale(item))
            continue;
        if (!item->is_output)
            guess_conversions(list, item->name);
        read += !item->is_output;
        int last = item->is_output ? INVERTED : FROM_NEIGHBOUR + (int)COUNT_OF(neighbours) - 1;
        for (int variant = DROPPED; variant <= last; variant++) {
            guess *g = variant < FROM_NEIGHBOUR ? add_guess(list, "scale-use", "%s %s", item->name, words[variant])
                                                : add_guess(list, "scale-use", "%s is that of %s", item->name,
                                                            neighbours[variant - FROM_NEIGHBOUR].words);
            *(item->is_output ? &g->after : &g->before) = misuse_scales;
            g->name = item->name;
            g->variant = variant;
        }
    }
    if (read > 1) {
        guess_conversions(list, NULL);
        add_guess(list, "scale-use", "the two sides have each other's scales")->before = exchange_scales;
    }
}
