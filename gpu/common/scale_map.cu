#include "common/scale_map.cuh"

#include <cstring>

qc_status make_scale_map(const char *layout, int warps, int64_t pad_rows, bool columnwise, int64_t rows,
                         int64_t cols, ScaleMap *map, qc_error *error) {
    warps = warps ? warps : 8;
    if (exact_log2(warps) < 0 || warps > 1024 || (pad_rows && exact_log2(pad_rows) < 0) || pad_rows > 65536)
        return report(QC_INVALID, error, "warps and pad_rows must be small powers of two");
    const struct {
        const char *name;
        Layout layout;
        int64_t row_multiple, col_multiple;
    } known[] = {
        {"row-major", Layout::ROW_MAJOR, 1, 1},
        {"column-major", Layout::COLUMN_MAJOR, 1, 1},
        {"128x4", Layout::TILE_128X4, 128, 4},
        {"8x4", Layout::TILE_8X4, 8, 4},
        {"hopper", Layout::HOPPER, 32 * warps, 2},
        {"cdna4", Layout::CDNA4, 32, 8},
        {"deepgemm-packed", Layout::DEEPGEMM_PACKED, 4, 4},
        {"deepgemm-mn", Layout::DEEPGEMM_MN, 4, 1},
    };
    const char *name = layout ? layout : columnwise ? "column-major" : "row-major";
    for (const auto &entry : known)
        if (strcmp(entry.name, name) == 0) {
            int64_t row_multiple = layout && pad_rows > entry.row_multiple ? pad_rows : entry.row_multiple;
            *map = {entry.layout, exact_log2(warps),          rows,
                    cols,         pad_to(rows, row_multiple), pad_to(cols, entry.col_multiple)};
            return QC_OK;
        }
    return report(QC_UNSUPPORTED, error, "the layout '%s' has no GPU code", name);
}
