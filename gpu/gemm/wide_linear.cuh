// The way out of the registers for a warp's 16 rows of a wide tile, under a linear epilogue. The sums are finished
// where they are, and pass through shared memory as 16 bits.
#pragma once

#include "gemm/finish.cuh"
#include "gemm/wide_tile.cuh"

constexpr int PIECE_BYTES = 16 * PIECE_COLS * 2;

__host__ __device__ inline bool has_aligned_output(const Product &p) {
    return p.n % 8 == 0 && rows_align(p.d, p.d_stride, 16);
}

// Where the copy engine cannot do it.
__device__ __forceinline__ void store_piece(const Product &p, int row, int col, const uint8_t *piece) {
    int lane = threadIdx.x % 32;
    int rows = min(16, p.a.rows - row);
    uint8_t *to = p.d + row * p.d_stride + 2 * col;
    if (has_aligned_output(p)) {
#pragma unroll 1
        for (int r = lane / 8; r < rows && col + lane % 8 * 8 < p.n; r += 4)
            reinterpret_cast<uint4 *>(to + r * p.d_stride)[lane % 8] =
                *reinterpret_cast<const uint4 *>(piece + swizzled(r, lane % 8));
        return;
    }
#pragma unroll 1
    for (int i = lane; i < rows * PIECE_COLS; i += 32) {
        int r = i / PIECE_COLS;
        int c = i % PIECE_COLS;
        if (col + c < p.n)
            reinterpret_cast<uint16_t *>(to + r * p.d_stride)[c] =
                reinterpret_cast<const uint16_t *>(piece + swizzled(r, c / 8))[c % 8];
    }
}

// A warp's finished outputs, two in each word. They leave in pieces of 64 columns.
template <int N>
struct PackedRows {
    static constexpr int PIECES = (N + PIECE_COLS - 1) / PIECE_COLS;

    uint32_t pairs[N / 4];

    // A short last piece repeats some columns.
    static __device__ __forceinline__ int first_col(int piece) {
        return min(piece * PIECE_COLS, N - PIECE_COLS);
    }

    // Into shared memory, under the 128-byte swizzle.
    __device__ __forceinline__ void stage(int piece, uint32_t to) const {
        int lane = threadIdx.x % 32;
        const uint32_t *from = pairs + first_col(piece) / 4;
#pragma unroll
        for (int i = 0; i < 4; i++, from += 4)
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                             to + swizzled(lane % 16, 2 * i + lane / 16)),
                         "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3])
                         : "memory");
    }

    __device__ __forceinline__ void store(const Product &p, int row, int col, uint8_t *scratch,
                                          int pieces = PIECES) const {
#pragma unroll 1
        for (int piece = 0; piece < pieces && row < p.a.rows; piece++) {
            __syncwarp();
#pragma unroll
            for (int i = 0; i < PIECES; i++)
                if (i == piece)
                    stage(i, shared_address(scratch));
            __syncwarp();
            store_piece(p, row, col + first_col(piece), scratch);
        }
        __syncwarp();
    }
};

// What a warp needs to finish its sums. It lies in that warp's scratch until they take its place.
// Without HAS_SCALES, the chains have had them all.
template <int N, bool HAS_SCALES>
struct LinearEpilogue {
    static constexpr int SUMS = N / 2;
    static constexpr int EACH = (N + 31) / 32;

    // Four of a thread's columns lie together.
    alignas(16) float by_column[32 * EACH], bias[32 * EACH];
    float by_row[16];

    // By a whole warp, for WARPS neighbours from the one whose rows start at `row`.
    template <int WARPS>
    static __device__ __forceinline__ void load(const Job &job, const Product &p, int row, int col,
                                                uint8_t *scratch) {
        static_assert(sizeof(LinearEpilogue) <= SCRATCH_BYTES);
        int lane = threadIdx.x % 32;
        int place = lane / 16 * 16 + lane % 8 / 2 * 4 + lane / 8 % 2 * 2 + lane % 2;
        auto of = [&](int warp) { return reinterpret_cast<LinearEpilogue *>(scratch + warp * SCRATCH_BYTES); };
        float columns[EACH];
        if (HAS_SCALES) {
            float rows[WARPS];
            load_outer_scales(job.a, p.a, job.alpha, row + lane % 16, 16, rows);
            load_outer_scales(job.b, p.b, nullptr, col + lane, 32, columns);
            for_patch<WARPS, EACH>([&](int warp, int i) {
                of(warp)->by_column[32 * i + place] = columns[i];
                if (i == 0 && lane < 16)
                    of(warp)->by_row[lane] = rows[warp];
            });
        }
        if (!job.epilogue)
            return;
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            int own = min(col + 32 * i + lane, p.n - 1);
            columns[i] =
                __uint_as_float(job.bias_type == Type::F32 ? reinterpret_cast<const uint32_t *>(p.bias)[own]
                                                           : reinterpret_cast<const uint16_t *>(p.bias)[own]);
        }
        for_patch<WARPS, EACH>([&](int warp, int i) {
            of(warp)->bias[32 * i + place] = widened(__float_as_uint(columns[i]), job.bias_type);
        });
    }

    // By the whole warp, for the pieces from `first` and below `end`. After the last, its scratch is free.
    __device__ __forceinline__ void finish(const Job &job, float (&total)[SUMS], PackedRows<N> &packed,
                                           int first = 0, int end = PackedRows<N>::PIECES) const {
        const Range range = {first * PIECE_COLS / 2, min(end * PIECE_COLS / 2, SUMS)};
        if (HAS_SCALES) {
            const float own[] = {by_row[threadIdx.x % 32 / 4], by_row[threadIdx.x % 32 / 4 + 8]};
            for_sums(by_column, total, range,
                     [&](float sum, int half, float scale) { return __fmul_rn(sum, __fmul_rn(own[half], scale)); });
        }
        // Packing on both ways saves moving every sum to where they would meet.
        if (!job.epilogue)
            return pack(job, total, range, packed);
        for_sums(bias, total, range, [](float sum, int, float addend) { return __fadd_rn(sum, addend); });
        pack(job, total, range, packed);
    }

  private:
    struct Range {
        int first, end; // of the sums
    };

    // Replaces each sum by change(sum, half of the rows, its column's value).
    template <class Change>
    static __device__ __forceinline__ void for_sums(const float *columns, float (&total)[SUMS], Range range,
                                                    Change change) {
#pragma unroll
        for (int first = range.first; first < range.end; first += 8) {
            float four[4];
            load_four(columns + 2 * first + threadIdx.x % 4 * 4, four);
#pragma unroll
            for (int i = 0; i < 8; i++)
                total[first + i] = change(total[first + i], i / 2 % 2, four[i / 4 * 2 + i % 2]);
        }
    }

    static __device__ __forceinline__ void pack(const Job &job, const float (&total)[SUMS], Range range,
                                                PackedRows<N> &packed) {
        auto pack_by = [&](auto pack_two) {
#pragma unroll
            for (int i = range.first; i < range.end; i += 2)
                packed.pairs[i / 2] = pack_two(total[i], total[i + 1]);
        };
        __syncwarp();
        if (job.out == Type::BF16)
            pack_by([](float x, float y) { return pack_bf16(x, y); });
        else
            pack_by([](float x, float y) { return pack_f16(x, y); });
    }
};
