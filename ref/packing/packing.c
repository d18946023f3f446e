#include <quantcheck/packing.h>

#include "bits.h"

// clang-format off
#define IN_ORDER .order = {0, 1, 2, 3, 4, 5, 6, 7}
#define AWQ {.holds_rows = true, .transposed = true, .order = {0, 2, 4, 6, 1, 3, 5, 7}}

static const qc_packing packings[] = {
    {"compressed-tensors", {IN_ORDER}, {.holds_rows = true, IN_ORDER}},
    {"gptq", {.transposed = true, IN_ORDER}, {.holds_rows = true, .transposed = true, .less = 1, IN_ORDER},
     .transposed_scales = true},
    {"awq", AWQ, AWQ, .transposed_scales = true, .transposed_output = true},
};
// clang-format on

const qc_packing *qc_packing_at(size_t index) {
    return index < COUNT_OF(packings) ? &packings[index] : NULL;
}

const qc_packing *qc_packing_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(packings); i++)
        if (strcmp(packings[i].name, name) == 0)
            return &packings[i];
    return NULL;
}

qc_tensor qc_word_tensor(const qc_nibbles *nibbles, int64_t rows, int64_t cols) {
    int64_t down = nibbles->holds_rows ? ceil_div(rows, QC_NIBBLES_PER_WORD) : rows;
    int64_t across = nibbles->holds_rows ? cols : ceil_div(cols, QC_NIBBLES_PER_WORD);
    const qc_format *i32 = qc_format_find("i32");
    return nibbles->transposed ? qc_dense_tensor(i32, NULL, across, down)
                               : qc_dense_tensor(i32, NULL, down, across);
}

static bool is_named(const char *name, const char *ending) {
    const char *dot = strchr(name, '.');
    return dot && strcmp(dot + 1, ending) == 0;
}

qc_tensor qc_stored_tensor(const qc_packing *packing, const char *name, qc_tensor logical) {
    if (!packing || !logical.type)
        return logical;
    if (is_named(name, "q") || is_named(name, "zero_point"))
        return qc_word_tensor(is_named(name, "q") ? &packing->codes : &packing->zero_points, logical.rows,
                              logical.cols);
    if ((is_named(name, "scale") && packing->transposed_scales) ||
        (strcmp(name, "out.x") == 0 && packing->transposed_output))
        return qc_dense_tensor(qc_format_find(logical.type), NULL, logical.cols, logical.rows);
    return logical;
}

/* The word whose first value is at (row, col). */
static uint8_t *word_at(const qc_nibbles *nibbles, const qc_tensor *words, int64_t row, int64_t col) {
    int64_t i = nibbles->holds_rows ? row / QC_NIBBLES_PER_WORD : row;
    int64_t j = nibbles->holds_rows ? col : col / QC_NIBBLES_PER_WORD;
    return (uint8_t *)words->data + (nibbles->transposed ? j : i) * words->stride +
           (nibbles->transposed ? i : j) * (int64_t)sizeof(uint32_t);
}

static void move_nibbles(const qc_nibbles *nibbles, const qc_tensor *logical, const qc_tensor *words, bool packs) {
    const qc_format *format = qc_format_find(logical->type);
    /* In two's complement, adding 8 flips the top bit. */
    uint32_t flip = format->encoding == QC_ENCODING_INTEGER ? 8 : 0;
    uint32_t less = (uint32_t)nibbles->less;
    int64_t height = nibbles->holds_rows ? QC_NIBBLES_PER_WORD : 1;
    int64_t width = QC_NIBBLES_PER_WORD / height;
    for (int64_t top = 0; top < logical->rows; top += height)
        for (int64_t left = 0; left < logical->cols; left += width) {
            uint32_t word = 0;
            if (!packs)
                memcpy(&word, word_at(nibbles, words, top, left), sizeof word);
            for (int i = 0; i < QC_NIBBLES_PER_WORD; i++) {
                int64_t row = top + (nibbles->holds_rows ? nibbles->order[i] : 0);
                int64_t col = left + (nibbles->holds_rows ? 0 : nibbles->order[i]);
                if (row >= logical->rows || col >= logical->cols)
                    continue;
                if (packs)
                    word |= (((qc_load(logical, format, row, col) ^ flip) - less) & 0xF) << 4 * i;
                else
                    qc_store(logical, format, row, col, ((word >> 4 * i & 0xF) + less) ^ flip);
            }
            if (packs)
                memcpy(word_at(nibbles, words, top, left), &word, sizeof word);
        }
}

void qc_pack(const qc_nibbles *nibbles, const qc_tensor *logical, const qc_tensor *words) {
    move_nibbles(nibbles, logical, words, true);
}

void qc_unpack(const qc_nibbles *nibbles, const qc_tensor *words, const qc_tensor *logical) {
    move_nibbles(nibbles, logical, words, false);
}
