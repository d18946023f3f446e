// The way out of the registers for a warp's 16 rows of a wide tile, under a linear epilogue. The sums are finished
// where they are, and pass through shared memory as 16 bits.
#pragma once

#include "gemm/finish.cuh"
#include "gemm/wide_tile.cuh"

constexpr int PIECE_BYTES = 16 * PIECE_COLS * 2;

__host__ __device__ inline bool has_aligned_output(const Product &p) {
    return p.n % 8 == 0 && rows_align(p.d, p.d_stride, 16);
}

// Writes 16 x 64 sums to shared memory, under the 128-byte swizzle.
template <class Pack>
__device__ __forceinline__ void stage_piece(const float *sums, uint8_t *to, Pack pack) {
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 4; i++, sums += 8)
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         shared_address(to + swizzled(lane % 16, 2 * i + lane / 16))),
                     "r"(pack(sums[0], sums[1])), "r"(pack(sums[2], sums[3])), "r"(pack(sums[4], sums[5])),
                     "r"(pack(sums[6], sums[7]))
                     : "memory");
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

// Making it starts the loads of all that it needs, which then arrive during the loop over K. Each lane holds the
// scales and the biases of two columns in each piece. Without HAS_SCALES, the chains have had them all.
template <int N, bool HAS_SCALES>
struct LinearEpilogue {
    static constexpr int SUMS = N / 2;
    static constexpr int PIECES = (N + PIECE_COLS - 1) / PIECE_COLS;

    int row, col;
    float by_row[2], by_column[PIECES][2];
    uint32_t bias_bits[PIECES][2];

    __device__ __forceinline__ LinearEpilogue(const Job &job, const Product &p, int row, int col)
        : row(row), col(col) {
        int lane = threadIdx.x % 32;
        if (HAS_SCALES)
            load_outer_scales(job.a, p.a, job.alpha, row + lane / 4, 8, by_row);
#pragma unroll
        for (int piece = 0; piece < PIECES && HAS_SCALES; piece++)
            load_outer_scales(job.b, p.b, nullptr, col + piece * PIECE_COLS + 2 * lane, 1, by_column[piece]);
        if (!job.epilogue)
            return;
        for_patch<PIECES, 2>([&](int piece, int i) {
            int own = min(col + piece * PIECE_COLS + 2 * lane + i, p.n - 1);
            bias_bits[piece][i] = job.bias_type == Type::F32 ? reinterpret_cast<const uint32_t *>(p.bias)[own]
                                                             : reinterpret_cast<const uint16_t *>(p.bias)[own];
        });
    }

    // Through the map if there is one, and then the last two pieces leave while the next tile is multiplied.
    __device__ __forceinline__ void store(const Job &job, const Product &p, const CUtensorMap *map,
                                          float (&total)[SUMS], uint8_t *scratch, bool is_half = false) const {
#pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            if (is_half && piece == PIECES / 2)
                return;
            finish(job, piece, total);
            int first = min(piece * PIECE_COLS, N - PIECE_COLS); // a short last piece repeats some columns
            uint8_t *buffer = scratch + piece % 2 * PIECE_BYTES;
            if (piece == 0)
                await_stores_read<0>();
            else if (piece > 1)
                await_stores_read<1>();
            __syncwarp();
            if (job.out == Type::BF16)
                stage_piece(total + first / 2, buffer, [](float x, float y) { return pack_bf16(x, y); });
            else
                stage_piece(total + first / 2, buffer, [](float x, float y) { return pack_f16(x, y); });
            fence_async_proxy();
            __syncwarp();
            if (!map)
                store_piece(p, row, col + first, buffer);
            else if (elect_one())
                store_box(*map, 2 * (col + first), row, shared_address(buffer));
            __syncwarp(); // or the compiler would take the whole loop over tiles for divergent
        }
    }

  private:
    // Calls action(sum, half of the rows, the column's value) for each of a piece's sums.
    template <class Action>
    static __device__ __forceinline__ void for_piece(int piece, const float (&of_lane)[2], float (&total)[SUMS],
                                                     Action action) {
        for_patch<8, 2>([&](int eighth, int i) {
            int sum = 32 * piece + 4 * eighth + i;
            if (sum >= SUMS)
                return;
            float of_column = __shfl_sync(~0U, of_lane[i], 4 * eighth + threadIdx.x % 4);
            action(total[sum], 0, of_column);
            action(total[sum + 2], 1, of_column);
        });
    }

    __device__ __forceinline__ void finish(const Job &job, int piece, float (&total)[SUMS]) const {
        if (HAS_SCALES && job.b.outer == Outer::ROW) {
            for_piece(piece, by_column[piece], total, [&](float &sum, int half, float scale) {
                sum = __fmul_rn(sum, __fmul_rn(by_row[half], scale));
            });
        } else if (HAS_SCALES) {
#pragma unroll
            for (int i = 32 * piece; i < min(32 * piece + 32, SUMS); i++)
                total[i] = __fmul_rn(total[i], __fmul_rn(by_row[i / 2 % 2], by_column[0][0]));
        }
        if (!job.epilogue)
            return;
        const float bias[] = {widened(bias_bits[piece][0], job.bias_type),
                              widened(bias_bits[piece][1], job.bias_type)};
        for_piece(piece, bias, total, [](float &sum, int, float addend) { sum = __fadd_rn(sum, addend); });
    }
};
