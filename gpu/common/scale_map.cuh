// Where each scale lies in memory: the closed formula of every layout.
#pragma once

#include "common/types.h"

enum class Layout {
    ROW_MAJOR,
    COLUMN_MAJOR,
    TILE_128X4,
    TILE_8X4,
    HOPPER,
    CDNA4,
    DEEPGEMM_PACKED,
    DEEPGEMM_MN
};

// r runs along the unquantized axis, and c along the quantized one.
struct ScaleMap {
    Layout layout;
    int warp_shift;
    int64_t rows, cols, padded_rows, padded_cols;

    __host__ __device__ int64_t padded_count() const {
        return padded_rows * padded_cols;
    }

    // Both parts are additive over disjoint bits: row_offset(a | b) = row_offset(a) + row_offset(b).
    __host__ __device__ __forceinline__ int64_t row_offset(int64_t r) const {
        uint32_t low = static_cast<uint32_t>(r);
        switch (layout) {
        case Layout::ROW_MAJOR:
            return r * padded_cols;
        case Layout::TILE_128X4:
            return (r & ~127L) * padded_cols + ((low & 31) << 4 | (low >> 3 & 12));
        case Layout::TILE_8X4:
            return (r & ~7L) * padded_cols + ((low & 7) << 2);
        case Layout::HOPPER: {
            int64_t stripe = (r >> (5 + warp_shift) << warp_shift) + (low >> 4 & ((1U << warp_shift) - 1));
            return 32 * stripe * padded_cols +
                   ((low >> (4 + warp_shift) & 1) << 5 | (low & 7) << 2 | (low >> 3 & 1));
        }
        case Layout::CDNA4:
            return (r & ~31L) * padded_cols + ((low & 15) << 2 | (low >> 4 & 1));
        case Layout::DEEPGEMM_PACKED:
            return 4 * r;
        default:
            return r;
        }
    }

    __host__ __device__ __forceinline__ int64_t col_offset(int64_t c) const {
        switch (layout) {
        case Layout::ROW_MAJOR:
            return c;
        case Layout::TILE_128X4:
            return (c >> 2 << 9) + (c & 3);
        case Layout::TILE_8X4:
            return (c >> 2 << 5) + (c & 3);
        case Layout::HOPPER:
            return (c >> 1 << 6) + 2 * (c & 1);
        case Layout::CDNA4:
            return (c >> 3 << 8) + 64 * (c & 3) + (c >> 1 & 2);
        case Layout::DEEPGEMM_PACKED:
            return (c & ~3L) * padded_rows + (c & 3);
        default:
            return c * padded_rows;
        }
    }

    __device__ __forceinline__ int64_t offset(int64_t r, int64_t c) const {
        return row_offset(r) + col_offset(c);
    }
};

// With no layout named, the map is that of the logical tensor, which columnwise is [cols, rows].
qc_status make_scale_map(const char *layout, int warps, int64_t pad_rows, bool columnwise, int64_t rows,
                         int64_t cols, ScaleMap *map, qc_error *error);
