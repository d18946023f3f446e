#include "accuracy/candidates.h"

bool list_candidates(const qc_recipe *recipe, schemes *list, qc_error *error) {
    text lines = {0};
    if (recipe->method == QC_METHOD_RULE) {
        for (int i = 0; i < 2; i++)
            text_printf(&lines, "mx element=%s rule=*%s\n", recipe->element,
                        i ? " rounding=nearest-away|nearest-zero" : "");
    } else if (recipe->method == QC_METHOD_NV_TE) {
        const char *global = recipe->global == QC_GLOBAL_GIVEN ? "given" : "divisor";
        for (int i = 0; i < 2; i++)
            text_printf(&lines, "nvfp4|torchao-nvfp4|flashinfer-nvfp4 global=%s%s\n", global,
                        i ? " scale_order=|reciprocal|divide element_order=|divide" : "");
    } else {
        char *block = recipe->block_rows == QC_WHOLE_AXIS ? must_copy("tensor")
                      : recipe->block_cols == QC_WHOLE_AXIS
                          ? must_copy("row")
                          : format_string("%" PRId64 "x%" PRId64, recipe->block_rows, recipe->block_cols);
        text_printf(&lines, "fp8-block block=%s pow2=|1 scale_order=|reciprocal element_order=|divide\n", block);
        text_printf(&lines, "te-block|deepgemm-fp8 block=%s pow2=0|1 scale_order=|reciprocal\n", block);
        free(block);
    }
    strings each = split(lines.chars, '\n');
    bool listed = true;
    for (size_t i = 0; listed && *each.items[i]; i++)
        listed = schemes_add(list, each.items[i], error);
    strings_free(&each);
    text_free(&lines);
    return listed && (list->count <= MOST_CANDIDATES || FAIL(error, "there are too many recipes to try"));
}

/* One nibble or the whole of each byte. `magnitude` leaves the sign out of it. */
VECTORISED static void count_codes(const uint8_t *a, const uint8_t *b, int64_t bytes, uint8_t mask,
                                   differences *to) {
    uint8_t magnitude = mask & mask >> 1;
    int32_t differing = 0;
    int32_t zero_signs = 0;
    for (int64_t i = 0; i < bytes; i++) {
        int differs = ((a[i] ^ b[i]) & mask) != 0;
        differing += differs;
        zero_signs += differs & (((a[i] | b[i]) & magnitude) == 0);
    }
    to->codes += differing - zero_signs;
    to->zero_signs += zero_signs;
}

static const uint8_t *row_of(const qc_tensor *tensor, int64_t row) {
    return (const uint8_t *)tensor->data + row * tensor->stride;
}

void count_differences(const tile *t, const coded_tile *stored, const coded_tile *made, differences *to) {
    bool packed = stored->codes.stride < stored->codes.cols;
    for (int64_t row = 0; row < stored->codes.rows; row++)
        for (int half = 0; half <= packed; half++)
            count_codes(row_of(&stored->codes, row), row_of(&made->codes, row), stored->codes.stride,
                        !packed ? 0xFF
                        : half  ? 0xF0
                                : 0x0F,
                        to);
    /* A scale that several tiles share counts in the first. */
    if ((stored->recipe.block_cols == QC_WHOLE_AXIS && t->at.col > 0) ||
        (stored->recipe.block_rows == QC_WHOLE_AXIS && t->at.row > 0))
        return;
    int64_t width = stored->scales.stride / stored->scales.cols;
    for (int64_t row = 0; row < stored->scales.rows; row++) {
        const uint8_t *a = row_of(&stored->scales, row);
        const uint8_t *b = row_of(&made->scales, row);
        for (int64_t at = 0; at < stored->scales.stride; at += width)
            to->scales += width == 1 ? a[at] != b[at] : memcmp(a + at, b + at, (size_t)width) != 0;
    }
}
