#include "inputs/tails.h"

#include <math.h>

#include "inputs/random.h"

/* Products then span more bits than any alignment keeps, and stay far inside fp32's range. */
#define MOST_BINADES 12
#define SPREADS 4

int32_t tail_length(int64_t row) {
    static const int32_t lengths[TAIL_LENGTHS] = {1, 2, 4, 8, 12, 16, 24, 32, 48, 64};
    return lengths[row % TAIL_LENGTHS];
}

/* Within `binades` of 1, or as far as the format goes, subnormals included. */
static float random_element(const qc_format *format, uint32_t random, int binades) {
    int top = (int)min_i64(binades, ilogbf(qc_format_largest(format)));
    int bottom = (int)max_i64(-binades - MOST_BINADES / 3, 1 - format->bias - format->mantissa_bits);
    float magnitude =
        ldexpf(1 + unit_interval(scramble(random + 1)), bottom + (int)(random / 2 % (uint32_t)(top - bottom + 1)));
    return random % 2 ? -magnitude : magnitude;
}

/* Products that are nearly all just below one power of two, so that a sum grows by as many bits as it can, and
 * must be rounded. The small ones among them fill its low bits. */
static float crowded_element(const qc_format *format, uint32_t random, bool is_small) {
    float top = ldexpf(1, (int)min_i64(MOST_BINADES / 2, ilogbf(qc_format_largest(format)) - 1));
    return is_small ? random_element(format, random, 0) / 4 : top * (1.75F + unit_interval(random) / 4);
}

/* A row of B has equal neighbours in places. Where A's are opposite and large, their products cancel, and leave the
 * small terms in view. */
static float element_at(const qc_format *format, int side, uint32_t seed, int64_t row, int64_t col) {
    uint32_t of_row = random_at(seed, (uint64_t)row);
    if (row / TAIL_LENGTHS % 4 == 3 || (side == 1 && row < TAIL_LENGTHS && row % 3 == 0))
        return crowded_element(format, random_at(of_row, (uint64_t)col), col % 16 == 7) *
               (side == 0 && of_row % 2 ? -1.0F : 1.0F);
    int binades = of_row % SPREADS ? MOST_BINADES : 1;
    bool is_paired = col % 4 >= 2 && of_row / SPREADS % 4 >= (side ? 1U : 2U) && col / 4 % 2 == 0;
    float value = random_element(format, random_at(of_row, (uint64_t)(is_paired ? col / 2 * 2 : col)), binades);
    if (!is_paired)
        return side || of_row / SPREADS % 4 < 3 ? value : ldexpf(value, -MOST_BINADES / 2);
    return side == 0 && col % 2 ? -value : value;
}

static void fill_side(const qc_tensor *data, int side, uint32_t seed) {
    const qc_format *format = qc_format_find(data->type);
    for (int64_t row = 0; row < data->rows; row++)
        for (int64_t col = 0; col < data->cols; col++) {
            bool is_kept = side == 1 || col >= data->cols - tail_length(row);
            float value = is_kept ? element_at(format, side, seed, row, col) : 0;
            qc_store(data, format, row, col,
                     qc_encode(format, value, QC_ROUND_TOWARD_ZERO, QC_OVERFLOW_SATURATE, 0));
        }
}

void paint_tails(const qc_call *call, uint32_t seed) {
    fill_side(call->in_a, 0, seed);
    fill_side(call->in_b, 1, scramble(seed + 1));
    if (call->in_c)
        memset(call->in_c->data, 0, (size_t)call->in_c->cols * sizeof(float));
}
