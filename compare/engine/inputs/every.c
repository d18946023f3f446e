#include "inputs/every.h"

#define GROUP INT64_C(16)
#define MAGNITUDES 32768

static int64_t chunks_for(const test_case *c, int bits, qc_error *error) {
    int64_t elements = case_rows(c) * case_cols(c);
    if (elements == 0)
        set_error(error, "an exhaustive pattern needs a shape that is not empty");
    return elements ? ceil_div(INT64_C(1) << bits, elements) : 0;
}

int64_t every_value_chunks(const test_case *c, qc_error *error) {
    return chunks_for(c, qc_format_bits(qc_format_find(c->input)), error);
}

int64_t every_amax_chunks(const test_case *c, qc_error *error) {
    return chunks_for(c, qc_format_bits(qc_format_find(c->input)) - 1, error);
}

void every_value_codes(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes) {
    uint32_t first = (uint32_t)((on->first_row + row) * on->cols + col);
    for (int i = 0; i < count; i++)
        codes[i] = first + (uint32_t)i;
}

/* The amax of code m has m + 1 magnitudes under it, each with both signs. A row holds `per_row` magnitudes, so the
 * amaxes come in bands of `per_row`: those of band n take n + 1 rows each. */
static int64_t magnitudes_per_row(int64_t cols) {
    return cols / GROUP * (GROUP - 1) / 2;
}

static int64_t rows_before_band(int64_t band, int64_t per_row) {
    return band * (band + 1) / 2 * per_row;
}

int64_t every_pair_chunks(const test_case *c, qc_error *error) {
    if (qc_format_bits(qc_format_find(c->input)) != 16 || case_rows(c) == 0 || case_cols(c) == 0 ||
        case_cols(c) % (2 * GROUP)) {
        set_error(error, "pattern=every-pair needs a 16-bit input, and columns in a multiple of %" PRId64,
                  2 * GROUP);
        return 0;
    }
    int64_t per_row = magnitudes_per_row(case_cols(c));
    int64_t full_bands = MAGNITUDES / per_row;
    return ceil_div(rows_before_band(full_bands, per_row) + MAGNITUDES % per_row * (full_bands + 1), case_rows(c));
}

void every_pair_codes(const canvas *on, int64_t row, int64_t col, int count, uint32_t *codes) {
    int64_t per_row = magnitudes_per_row(on->cols);
    row += on->first_row;
    int64_t band = 0;
    while (rows_before_band(band + 1, per_row) <= row)
        band++;
    int64_t within = row - rows_before_band(band, per_row);
    int64_t amax = min_i64(band * per_row + within / (band + 1), MAGNITUDES - 1);
    int64_t first_element = within % (band + 1) * 2 * per_row;
    for (int i = 0; i < count; i++) {
        int64_t group = (col + i) / GROUP;
        int64_t slot = (col + i + group) % GROUP; /* the amax moves through the positions */
        int64_t element = first_element + group * (GROUP - 1) + slot - 1;
        codes[i] = (uint32_t)(slot == 0 ? amax | (group / GROUP & 1) << 15
                                        : min_i64(element / 2, amax) | (element & 1) << 15);
    }
}
