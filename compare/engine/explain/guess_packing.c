/* Guesses about 4-bit integers that are packed eight to a word. */
#include <quantcheck/packing.h>

#include "cases/elements.h"
#include "explain/inquiry.h"

enum {
    WRITING = 1,
    CHANGES = 2 /* a variant is WRITING or 0, and this many times the index of its change */
};

static const struct {
    const char *class_name, *words;
    const char
        *order; /* which of the word's eight values each nibble holds, from the lowest; NULL for the packing's */
    uint32_t added; /* to each nibble, as it is stored */
} changes[] = {
    {"nibble-order", "its nibbles in plain order, the lowest first", "01234567"},
    {"nibble-order", "its nibbles in AWQ's order, 0 2 4 6 1 3 5 7", "02461357"},
    {"nibble-order", "its nibbles in the inverse of AWQ's order, 0 4 1 5 2 6 3 7", "04152637"},
    {"nibble-order", "each word's first value in its highest nibble", "76543210"},
    {"nibble-order", "each byte's first value in its high nibble", "10325476"},
    {"nibble-order", "each word's bytes reversed", "67452301"},
    {"zero-point", "each nibble's top bit flipped, as between two's complement and an offset of 8", NULL, 8},
    {"zero-point", "each value stored less 1, as GPTQ stores zero points", NULL, 15},
    {"zero-point", "each value stored plus 1, as when GPTQ's offset of 1 is left out", NULL, 1},
};

static bool is_affected(const operand *item, const guess *g) {
    return item->is_output == (g->variant & WRITING) &&
           (item->role == ROLE_CODES || item->role == ROLE_ZERO_POINTS) && (!g->name || same(g->name, item->name));
}

/* Turns a right word into the guessed kernel's, or for an input, into the right word for what that kernel read. */
static uint32_t convert_word(uint32_t word, const qc_nibbles *own, const guess *g) {
    const char *order = changes[g->variant / CHANGES].order;
    uint32_t added = changes[g->variant / CHANGES].added;
    uint32_t converted = 0;
    for (int right = 0; right < QC_NIBBLES_PER_WORD; right++) {
        int guessed = order ? (int)(strchr(order, '0' + own->order[right]) - order) : right;
        converted |= g->variant & WRITING ? (((word >> 4 * right) + added) & 0xF) << 4 * guessed
                                          : (((word >> 4 * guessed) - added) & 0xF) << 4 * right;
    }
    return converted;
}

static bool repack(replay *r, const guess *g) {
    const qc_packing *packing = qc_packing_find(r->c.recipe.packing);
    bool changed = false;
    for (const operand *item = r->set.items; item < r->set.items + r->set.count; item++)
        for (int64_t i = 0; is_affected(item, g) && i < element_count(item); i++) {
            uint32_t word = convert_word(code_of(item, i),
                                         item->role == ROLE_CODES ? &packing->codes : &packing->zero_points, g);
            changed |= word != code_of(item, i);
            put_code_at(item, i, word);
        }
    return changed;
}

static void guess_change(guesses *list, const operand *codes, const char *name, size_t change) {
    guess *g =
        add_guess(list, changes[change].class_name, "%s was %s with %s", name ? name : "every packed operand",
                  codes->is_output ? "written" : "read", changes[change].words);
    *(codes->is_output ? &g->after : &g->before) = repack;
    g->variant = (int)change * CHANGES + codes->is_output;
    g->name = name;
}

void guess_packing(const inquiry *q, guesses *list) {
    const operand *codes =
        output_with(q->got, ROLE_CODES) ? output_with(q->got, ROLE_CODES) : input_with(q->got, ROLE_CODES);
    if (!q->c->recipe.packing || !codes)
        return;
    const operand *zero_points = (codes->is_output ? output_with : input_with)(q->got, ROLE_ZERO_POINTS);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (changes[i].order || changes[i].added == 8)
            guess_change(list, codes, codes->name, i);
        if (zero_points) {
            guess_change(list, codes, zero_points->name, i);
            guess_change(list, codes, NULL, i);
        }
    }
}
