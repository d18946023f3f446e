/* Replays with a free parameter. Each must account for every byte, and for more of them than it was fitted to. */
#include "explain/regions.h"

#define LEAST_MOVED 8

const char *fit_padding(const inquiry *q, text *words) {
    if (!confined_to(q, REGION_PADDING))
        return NULL;
    text_add(words, "every scale is right, and the padding is not zero; these bytes match padding=any");
    return "padding";
}

/* How many elements of the region there are, if they hold one code but for the sign, and otherwise -1. */
static int64_t count_constant(const inquiry *q, size_t n, region which, uint32_t *code) {
    const operand *got = &q->got->items[n];
    uint32_t sign =
        qc_encoding_traits_of(got->format->encoding)->is_float ? 1U << (qc_format_bits(got->format) - 1) : 0;
    uint8_t *mask = region_mask(q, n, which);
    int64_t count = 0;
    for (int64_t i = 0; mask && count >= 0 && i < element_count(got); i++)
        if (mask[i]) {
            *code = count ? *code : code_of(got, i);
            count = (code_of(got, i) ^ *code) & ~sign ? -1 : count + 1;
        }
    free(mask);
    return count;
}

static bool fits_region(const inquiry *q, region which, text *words) {
    int64_t inside = 0;
    int64_t all = 0;
    text_printf(words, "%s hold one code throughout, and all else is right:", regions[which].words);
    for (size_t n = 0; n < q->want.count; n++) {
        uint32_t code = 0;
        int64_t count = q->wrong_count[n] ? count_constant(q, n, which, &code) : 0;
        if (count < 0)
            return false;
        if (count > 0)
            text_printf(words, "%s 0x%02" PRIX32 " in %s", inside ? "," : "", code, q->want.items[n].name);
        inside += count;
        all += count > 0 ? element_count(&q->want.items[n]) : 0;
    }
    return inside > 1 && inside < all;
}

const char *fit_constant(const inquiry *q, text *words) {
    for (region which = REGION_ZERO_BLOCKS; which < REGION_COUNT; which++) {
        if (confined_to(q, which) && fits_region(q, which, words))
            return regions[which].class_name;
        text_free(words);
    }
    return NULL;
}

static int compare_codes(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_permuted(const inquiry *q, size_t n) {
    size_t count = (size_t)q->wrong_count[n];
    uint32_t *codes = must_allocate(2 * count, sizeof *codes);
    size_t at = 0;
    for (int64_t i = 0; i < element_count(&q->want.items[n]); i++)
        if (q->wrong[n][i]) {
            codes[at] = code_of(&q->want.items[n], i);
            codes[count + at++] = code_of(&q->got->items[n], i);
        }
    qsort(codes, count, sizeof *codes, compare_codes);
    qsort(codes + count, count, sizeof *codes, compare_codes);
    int64_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        distinct += codes[i] != codes[i - 1];
    bool permuted =
        count >= LEAST_MOVED && distinct > 2 && memcmp(codes, codes + count, count * sizeof *codes) == 0;
    free(codes);
    return permuted;
}

const char *fit_permutation(const inquiry *q, text *words) {
    const char *moved = NULL;
    for (size_t n = 0; n < q->want.count; n++) {
        if (q->wrong_count[n] && !is_permuted(q, n))
            return NULL;
        moved = q->wrong_count[n] ? q->want.items[n].name : moved;
    }
    if (moved)
        text_printf(words, "%s holds the right values in the wrong places, in no order that has a name here",
                    moved);
    return moved ? "layout" : NULL;
}
