/* Guesses about how values are stored: nibbles, layouts, and the bottom of a format's range. */
#include <math.h>

#include "cases/own_values.h"
#include "explain/inquiry.h"

enum {
    READING = 1,
    LIVE_STRIDE = 2,
    WITHOUT_SIGN = 4,
    DIGIT_PAIR = 8, /* times the places of two digits to exchange, as one number in base QC_MAX_DIGITS */
};

static bool is_chosen(const operand *item, const guess *g) {
    return item->is_output == !(g->variant & READING) && (!g->name || same(g->name, item->name));
}

static bool swap_nibbles(replay *r, const guess *g) {
    bool swapped = false;
    for (size_t n = 0; n < r->set.count; n++) {
        const operand *item = &r->set.items[n];
        uint8_t *bytes = item->tensor.data;
        if (!is_chosen(item, g) || qc_format_storage_bits(item->format) != 4)
            continue;
        for (int64_t i = 0; i < operand_bytes(item); i++)
            bytes[i] = (uint8_t)(bytes[i] << 4 | bytes[i] >> 4);
        swapped = true;
    }
    return swapped;
}

static bool flush_subnormals(replay *r, const guess *g) {
    bool flushed = false;
    for (size_t n = 0; n < r->set.count; n++) {
        const operand *item = &r->set.items[n];
        if (!is_chosen(item, g) || !qc_encoding_traits_of(item->format->encoding)->is_float)
            continue;
        float least_normal = ldexpf(1, 1 - item->format->bias);
        for (int64_t i = 0; i < element_count(item); i++) {
            float value = value_of(item, i);
            if (value == 0 || !(fabsf(value) < least_normal))
                continue;
            put_code_at(item, i, nearest_code(item->format, g->variant & WITHOUT_SIGN ? 0 : copysignf(0, value)));
            flushed = true;
        }
    }
    return flushed;
}

/* How many rows lie together in a layout of the user's own: the unit of its highest digit of r. */
static int64_t own_row_tile(const qc_placement *p) {
    qc_placed_digit digits[QC_MAX_DIGITS];
    int64_t tile = 1;
    for (int i = qc_placed_digits(p, digits); i-- > 0;)
        tile = digits[i].axis == 'r' ? max_i64(tile, digits[i].unit) : tile;
    return tile;
}

static int64_t guessed_offset(const qc_placement *p, bool live_stride, int64_t r, int64_t c) {
    if (!live_stride)
        return qc_offset(p, r, c);
    if (p->layout->digits[0].axis == 'r' && p->layout->digits[0].radix == 0)
        return c * p->rows + r;
    int64_t tile = p->layout->row_tile < 0 ? (int64_t)-p->layout->row_tile * p->warps : p->layout->row_tile;
    tile = tile ? tile : own_row_tile(p);
    return r / tile * tile * p->cols + qc_offset(p, r % tile, c);
}

static qc_placement guessed_placement(const test_case *c, const qc_placement *own, const guess *g) {
    qc_recipe naming = {sizeof naming, .layout = g->name};
    int pair = g->variant / DIGIT_PAIR;
    if (pair) {
        naming = c->recipe;
        naming.own_layout.digits[pair / QC_MAX_DIGITS] = c->recipe.own_layout.digits[pair % QC_MAX_DIGITS];
        naming.own_layout.digits[pair % QC_MAX_DIGITS] = c->recipe.own_layout.digits[pair / QC_MAX_DIGITS];
    }
    return naming.layout ? qc_place(&naming, QC_ROWWISE, own->rows, own->cols) : *own;
}

/* What a writer in another layout does not reach may hold anything, so it starts from the given bytes. */
static bool move_to_layout(const test_case *c, const operand *item, const operand *given, const guess *g) {
    const qc_placement *own = &item->placement;
    qc_placement other = guessed_placement(c, own, g);
    operand old = *item;
    if (!(old.tensor.data = allocate_data(operand_bytes(item), &(qc_error){0})))
        return false;
    memcpy(old.tensor.data, item->tensor.data, (size_t)operand_bytes(item));
    memcpy(item->tensor.data, given->tensor.data, (size_t)operand_bytes(item));
    int64_t size = own->padded_rows * own->padded_cols;
    int64_t moved = 0;
    int64_t lost = 0;
    for (int64_t start = 0; start < element_count(item); start += size)
        for (int64_t i = 0; i < own->rows * own->cols; i++) {
            int64_t right = qc_offset(own, i / own->cols, i % own->cols);
            int64_t used = guessed_offset(&other, g->variant & LIVE_STRIDE, i / own->cols, i % own->cols);
            moved += used != right;
            lost += used >= size;
            if (used < size)
                put_code_at(item, start + (item->is_output ? used : right),
                            code_of(&old, start + (item->is_output ? right : used)));
        }
    free(old.tensor.data);
    return moved > 0 && lost == 0;
}

static bool use_other_layout(replay *r, const guess *g) {
    bool moved = false;
    for (size_t n = 0; n < r->set.count; n++) {
        const operand *item = &r->set.items[n];
        const operand *given = &r->about->got->items[n];
        if (item->placement.layout && item->is_output == !(g->variant & READING) && given->tensor.data &&
            element_count(item) > 1)
            moved |= move_to_layout(&r->c, item, given, g);
    }
    return moved;
}

static bool transpose_outputs(replay *r, const guess *g) {
    const operand *item = find_operand(&r->set, g->name);
    const operand *right = find_operand(&r->about->want, g->name);
    for (int64_t i = 0; i < element_count(item); i++)
        put_code_at(item, i % item->tensor.cols * item->tensor.rows + i / item->tensor.cols, code_of(right, i));
    return true;
}

static void attach(guess *g, replay_step step, int variant, const char *name) {
    *(variant & READING ? &g->before : &g->after) = step;
    g->variant = variant;
    g->name = name;
}

static void guess_layouts(const test_case *c, guesses *list, int side) {
    const char *verb = side ? "were read as" : "are right, but";
    for (size_t i = 0; qc_layout_at(i); i++)
        attach(add_guess(list, "layout", "the scales %s %s", verb, qc_layout_at(i)->name), use_other_layout, side,
               qc_layout_at(i)->name);
    attach(add_guess(list, "layout", "the scales %s tiled by the live stride, not the padded one", verb),
           use_other_layout, side | LIVE_STRIDE, NULL);
    const qc_own_name *own = own_name_of(c, "layout");
    strings digits = split(own ? own->definition : "", '_');
    for (int high = 1; own && high < QC_MAX_DIGITS && c->recipe.own_layout.digits[high]; high++)
        for (int low = 0; low < high; low++)
            attach(add_guess(list, "layout", "the scales %s laid out with the digits %s and %s exchanged", verb,
                             digits.items[low], digits.items[high]),
                   use_other_layout, side | DIGIT_PAIR * (low * QC_MAX_DIGITS + high), NULL);
    strings_free(&digits);
}

/* Any misplaced read of a NaN gives NaNs, so they say nothing of where it was. */
static bool only_nans_are_wrong(const inquiry *q) {
    int64_t nans = 0;
    for (size_t n = 0; n < q->got->count; n++)
        for (int64_t i = 0; q->wrong_count[n] && i < element_count(&q->got->items[n]); i++)
            nans += q->wrong[n][i] && isnan(value_of(&q->got->items[n], i));
    return nans >= q->mismatches;
}

void guess_storage(const inquiry *q, guesses *list) {
    guess_packing(q, list);
    for (int side = 0; side <= READING; side++) {
        const char *sides = side ? "inputs" : "outputs";
        attach(add_guess(list, "nibble-order", "the %s have each pair's first element in the high nibble", sides),
               swap_nibbles, side, NULL);
        if (!q->c->op->moves_bits)
            attach(add_guess(list, "subnormal", "subnormal %s are flushed to zero", sides), flush_subnormals, side,
                   NULL);
        if (side != READING || !only_nans_are_wrong(q))
            guess_layouts(q->c, list, side);
    }
    for (size_t n = 0; n < q->want.count; n++) {
        const operand *item = &q->want.items[n];
        int side = item->is_output ? 0 : READING;
        for (int sign = 0; !q->c->op->moves_bits && sign <= WITHOUT_SIGN; sign += WITHOUT_SIGN)
            attach(add_guess(list, "subnormal", "subnormals in %s are flushed to %s", item->name,
                             sign ? "+0" : "zero"),
                   flush_subnormals, side | sign, item->name);
        if (item->role == ROLE_FACTOR && qc_format_storage_bits(item->format) == 4)
            attach(add_guess(list, "nibble-order", "%s was read with its first element in the high nibble",
                             item->name),
                   swap_nibbles, side, item->name);
        if (item->is_output && item->is_data && item->tensor.rows > 1 && item->tensor.cols > 1)
            attach(add_guess(list, "layout", "%s is right, but transposed", item->name), transpose_outputs, 0,
                   item->name);
    }
}
