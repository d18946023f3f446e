#include <quantcheck/layout.h>

#include "bits.h"
#include "error.h"
#include "expect.h"
#include "own_layout.h"

#define REST 0
#define WARPS(factor) (-(factor))
#define MAX_WARPS 1024
#define MAX_PAD_ROWS 65536

// clang-format off
static const qc_layout layouts[] = {
    {"row-major", "most libraries", 1, 1,
     {{'c', 1, REST}, {'r', 1, REST}}},
    {"column-major", "aiter's FP4 kernels", 1, 1,
     {{'r', 1, REST}, {'c', 1, REST}}},
    {"128x4", "cuBLAS, Blackwell tensor cores", 128, 4,
     {{'c', 1, 4}, {'r', 32, 4}, {'r', 1, 32}, {'c', 4, REST}, {'r', 128, REST}}},
    {"8x4", "FlashInfer", 8, 4,
     {{'c', 1, 4}, {'r', 1, 8}, {'c', 4, REST}, {'r', 8, REST}}},
    {"hopper", "Triton's MXFP4 kernels on Hopper", WARPS(32), 2,
     {{'r', 8, 2}, {'c', 1, 2}, {'r', 1, 8}, {'r', WARPS(16), 2}, {'c', 2, REST}, {'r', 16, WARPS(1)},
      {'r', WARPS(32), REST}}},
    {"cdna4", "aiter and Triton on gfx950", 32, 8,
     {{'r', 16, 2}, {'c', 4, 2}, {'r', 1, 16}, {'c', 1, 4}, {'c', 8, REST}, {'r', 32, REST}}},
    {"deepgemm-packed", "DeepGEMM, E8M0 scales", 4, 4,
     {{'c', 1, 4}, {'r', 1, REST}, {'c', 4, REST}}},
    {"deepgemm-mn", "DeepGEMM, f32 scales", 4, 1,
     {{'r', 1, REST}, {'c', 1, REST}}},
};
// clang-format on

static const qc_layout own_row = {QC_OWN_LAYOUT, "your own chip"};

const qc_layout *qc_layout_at(size_t index) {
    return index < COUNT_OF(layouts) ? &layouts[index] : NULL;
}

const qc_layout *qc_layout_find(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(layouts); i++)
        if (strcmp(layouts[i].name, name) == 0)
            return &layouts[i];
    return NULL;
}

bool qc_layout_has_warps(const qc_layout *layout) {
    return layout && (layout->row_tile < 0 || layout->col_tile < 0);
}

static int64_t with_warps(int number, int warps) {
    return number < 0 ? (int64_t)-number * warps : number;
}

qc_status qc_check_layout(const qc_recipe *recipe, qc_error *error) {
    TRY(CHECK_STRUCT(recipe, "the recipe", error));
    if (recipe->layout && !qc_layout_find(recipe->layout))
        TRY(recipe->own_layout.digits[0] ? qc_check_own_layout(&recipe->own_layout, error)
                                         : REFUSE(error, "unknown layout '%s'", recipe->layout));
    if (!IS_ONE_OF(recipe->direction, QC_ROWWISE, QC_COLUMNWISE, QC_BOTH_DIRECTIONS))
        return REFUSE(error, "unknown direction %d", (int)recipe->direction);
    if (recipe->warps < 0 || recipe->warps > MAX_WARPS || (recipe->warps & (recipe->warps - 1)))
        return REFUSE(error, "warps must be a power of two up to %d, not %d", MAX_WARPS, recipe->warps);
    int64_t pad = recipe->pad_rows;
    if (pad < 0 || pad > MAX_PAD_ROWS || (pad & (pad - 1)))
        return REFUSE(error, "pad_rows must be a power of two up to %d", MAX_PAD_ROWS);
    if (pad && !recipe->layout)
        return REFUSE(error, "pad_rows needs a layout");
    return QC_OK;
}

qc_placement qc_place(const qc_recipe *recipe, qc_direction direction, int64_t rows, int64_t cols) {
    const char *logical = direction == QC_COLUMNWISE ? "column-major" : "row-major";
    const qc_layout *built_in = qc_layout_find(recipe->layout ? recipe->layout : logical);
    const qc_own_layout *own = &recipe->own_layout;
    int warps = recipe->warps ? recipe->warps : QC_DEFAULT_WARPS;
    int64_t row_tile = built_in ? with_warps(built_in->row_tile, warps) : own->row_tile;
    int64_t col_tile = built_in ? with_warps(built_in->col_tile, warps) : own->col_tile;
    qc_placement placement = {built_in ? built_in : &own_row,
                              warps,
                              rows,
                              cols,
                              round_up(round_up(rows, max_i64(recipe->pad_rows, 1)), row_tile),
                              round_up(cols, col_tile)};
    if (!built_in)
        memcpy(placement.own_digits, own->digits, sizeof own->digits);
    return placement;
}

int qc_placed_digits(const qc_placement *placement, qc_placed_digit placed[QC_MAX_DIGITS]) {
    qc_digit own[QC_MAX_DIGITS];
    const qc_digit *digits = placement->layout == &own_row ? own : placement->layout->digits;
    if (digits == own)
        qc_unpack_digits(placement->own_digits, own);
    int count = 0;
    for (; count < QC_MAX_DIGITS && digits[count].axis; count++) {
        const qc_digit *digit = &digits[count];
        int64_t extent = digit->axis == 'r' ? placement->padded_rows : placement->padded_cols;
        int64_t unit = with_warps(digit->unit, placement->warps);
        int64_t radix =
            digit->radix == REST ? max_i64(extent / unit, 1) : with_warps(digit->radix, placement->warps);
        placed[count] = (qc_placed_digit){digit->axis, unit, radix};
    }
    return count;
}

int64_t qc_offset(const qc_placement *placement, int64_t r, int64_t c) {
    qc_placed_digit digits[QC_MAX_DIGITS];
    int count = qc_placed_digits(placement, digits);
    int64_t offset = 0;
    int64_t weight = 1;
    for (int i = 0; i < count; i++) {
        offset += (digits[i].axis == 'r' ? r : c) / digits[i].unit % digits[i].radix * weight;
        weight *= digits[i].radix;
    }
    return offset;
}
