/* What the poison says: which outputs were never written, and where those lie. */
#include "explain/regions.h"

static bool holds_poison(const operand *item, int64_t i, uint8_t byte) {
    int bits = qc_format_storage_bits(item->format);
    uint32_t pattern = bits == 4 ? (uint32_t)byte >> (i % item->tensor.cols % 2 * 4) : byte * 0x01010101U;
    return code_of(item, i) == (pattern & UINT32_MAX >> (32 - bits));
}

/* The tile, if the unwritten elements are just those past its last multiple, along rows or along columns. */
static int64_t find_tile(const operand *item, const uint8_t *unwritten, bool along_rows) {
    int64_t extent = along_rows ? item->tensor.rows : item->tensor.cols;
    for (int64_t tile = 256; tile > 1; tile /= 2) {
        bool fits = extent % tile != 0 && extent > tile;
        for (int64_t i = 0; fits && i < element_count(item); i++)
            fits = unwritten[i] ==
                   ((along_rows ? i / item->tensor.cols : i % item->tensor.cols) >= extent - extent % tile);
        if (fits)
            return tile;
    }
    return 0;
}

static const char *place_unwritten(const inquiry *left, text *words) {
    static const region places[] = {REGION_PADDING, REGION_EMPTY_SUMS, REGION_AFTER_EMPTY_GROUP};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (confined_to(left, places[i])) {
            text_printf(words, "the poison survives in %s, so they are not written", regions[places[i]].words);
            return regions[places[i]].class_name;
        }
    for (size_t n = 0; n < left->want.count; n++)
        for (int along_rows = 0; along_rows < 2 && left->wrong_count[n] && left->want.items[n].is_data;
             along_rows++) {
            int64_t tile = find_tile(&left->want.items[n], left->wrong[n], along_rows);
            if (tile == 0)
                continue;
            text_printf(words,
                        "the poison survives in the %s of %s past the last whole tile, so they are not written",
                        along_rows ? "rows" : "columns", left->want.items[n].name);
            return "ragged";
        }
    text_add(words, "the poison survives in some outputs, so they are not written");
    return NULL;
}

const char *read_poison(const inquiry *q, const observations *seen, text *words) {
    if (!seen->follows_poison)
        return NULL;
    /* The same inquiry, in which only the unwritten elements count as wrong. */
    inquiry left = {q->c, q->got, .own = q->own, .want = q->want};
    int64_t total = 0;
    for (size_t n = 0; n < q->got->count; n++) {
        const operand *item = &q->got->items[n];
        left.wrong[n] = item->is_output ? must_allocate((size_t)element_count(item) + 1, 1) : NULL;
        uint8_t *free_padding = q->c->padding == PADDING_ANY ? region_mask(q, n, REGION_PADDING) : NULL;
        for (int64_t i = 0; left.wrong[n] && i < element_count(item); i++) {
            left.wrong[n][i] = !(free_padding && free_padding[i]) && holds_poison(item, i, seen->poisons[0]) &&
                               holds_poison(&seen->repoisoned->items[n], i, seen->poisons[1]);
            left.wrong_count[n] += left.wrong[n][i];
        }
        free(free_padding);
        total += left.wrong_count[n];
    }
    const char *class_name = total ? place_unwritten(&left, words) : NULL;
    if (total == 0)
        text_add(words, "the outputs depend on what their memory held before the call");
    for (size_t n = 0; n < q->got->count; n++)
        free(left.wrong[n]);
    return class_name;
}
