// The formulas that need a whole row: a scale for each row, or RMSNorm. A thread block holds the row in registers,
// so it is read once.
#include "formulas/tuned.cuh"

namespace {
// Where the warps leave their parts of each reduction.
struct Parts {
    float sums[32];
    uint32_t maxima[2][32];
};

__device__ __forceinline__ bool lane_has_warp() {
    return threadIdx.x % 32 < blockDim.x / 32;
}

// Every thread adds in the same order, so all get the same sum.
__device__ __forceinline__ float sum_over_row(float value, Parts &parts) {
    value = sum_over_warp(value);
    if (threadIdx.x % 32 == 0)
        parts.sums[threadIdx.x / 32] = value;
    __syncthreads();
    return sum_over_warp(lane_has_warp() ? parts.sums[threadIdx.x % 32] : 0);
}

__device__ __forceinline__ uint32_t max_over_row(uint32_t value, uint32_t *parts) {
    value = __reduce_max_sync(~0U, value);
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = value;
    __syncthreads();
    return __reduce_max_sync(~0U, lane_has_warp() ? parts[threadIdx.x % 32] : 0);
}

template <class I>
struct Row {
    using Input = typename I::Input;
    const FormulaJob &job;
    int64_t row;
    int cols;
    Input chunks[DEPTH];

    static __device__ __forceinline__ int col_at(int d) {
        return (threadIdx.x + d * blockDim.x) * I::LENGTH;
    }

    template <class Visit>
    __device__ __forceinline__ void each_chunk(Visit visit) {
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            if (col_at(d) < cols)
                visit(d);
    }

    // A matrix of this row alone. Its address is worked out once, and not again for each chunk.
    __device__ __forceinline__ Matrix own_row(Matrix matrix) const {
        matrix.data += row * matrix.stride;
        asm volatile("" : "+l"(matrix.data));
        __builtin_assume(__isGlobal(matrix.data));
        return matrix;
    }

    __device__ __forceinline__ void load() {
        Matrix x = own_row(job.base.source.matrix);
        each_chunk([&](int d) { chunks[d].load(x, 0, col_at(d)); });
        if constexpr (I::ACTIVATION == Activation::NORM_OF_SUM) {
            Matrix from = own_row(job.residual), to = own_row(job.new_residual);
            Input residual[DEPTH];
            each_chunk([&](int d) { residual[d].load(from, 0, col_at(d)); });
            each_chunk([&](int d) {
                chunks[d] = chunks[d] + residual[d];
                chunks[d].store(to, 0, col_at(d));
            });
        }
    }

    __device__ __forceinline__ void normalise(Parts &parts) {
        float sums[2] = {};
        each_chunk([&](int d) {
            float v[I::LENGTH];
            chunks[d].widen(v);
#pragma unroll
            for (int i = 0; i < I::LENGTH; i++)
                sums[i % 2] = __fmaf_rn(v[i], v[i], sums[i % 2]);
        });
        float gain = inverse_rms(sum_over_row(sums[0] + sums[1], parts), cols);
        each_chunk([&](int d) {
            Input weight;
            weight.load(job.weight.matrix, 0, col_at(d));
            float v[I::LENGTH], w[I::LENGTH];
            chunks[d].widen(v);
            weight.widen(w);
            constexpr bool ROUNDS_TWICE = I::ACTIVATION == Activation::NORM_ROUNDED;
#pragma unroll
            for (int i = 0; i < I::LENGTH; i++)
                v[i] = ROUNDS_TWICE ? v[i] * gain : v[i] * gain * w[i];
            chunks[d] = ROUNDS_TWICE ? Input::rounded(v) * weight : Input::rounded(v);
        });
    }

    __device__ __forceinline__ BlockScale find_scale(Parts &parts) {
        if constexpr (I::ORDER == Order::ZERO_POINT) {
            float highest = NAN, lowest = NAN;
            each_chunk([&](int d) {
                highest = fmaxf(highest, chunks[d].highest());
                lowest = fminf(lowest, chunks[d].lowest());
            });
            highest = value_of_rank(max_over_row(rank_of(highest), parts.maxima[0]));
            return scale_from_extremes(highest, -value_of_rank(max_over_row(rank_of(-lowest), parts.maxima[1])));
        } else {
            return I::scale_by(job, [&](bool keeps_nan) {
                uint32_t amax = 0;
                each_chunk([&](int d) {
                    amax = max(amax, __float_as_uint(keeps_nan ? chunks[d].amax_or_nan() : chunks[d].amax()));
                });
                return max_over_row(amax, parts.maxima[keeps_nan]);
            });
        }
    }

    __device__ __forceinline__ void emit(const BlockScale &block) {
        Matrix codes = own_row(job.base.first.codes);
        each_chunk([&](int d) { I::emit(codes, 0, col_at(d), block, chunks[d]); });
    }

    // The lanes of a group share out its DEPTH scales, each of which takes two divisions and a store.
    __device__ __forceinline__ void emit_groups() {
        static_assert(I::ORDER == Order::RECIPROCAL, "only the factor is handed round");
        const Quantized &out = job.base.first;
        int shift = out.width.shift - I::LENGTH_SHIFT;
        uint32_t amaxes[DEPTH];
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            amaxes[d] = __float_as_uint(chunks[d].amax());
        max_over_lanes(amaxes, shift);
        int sharers = min(1 << shift, DEPTH);
        int rank = threadIdx.x & ((1 << shift) - 1);
        float factors[DEPTH] = {};
#pragma unroll 1
        for (int first = 0; first < DEPTH; first += sharers) {
            uint32_t amax = 0;
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                amax |= amaxes[d] & -uint32_t{d == first + rank}; // an index would put them in memory
            BlockScale block = I::scale_of(job, amax);
            int col = col_at(first + rank) - rank * I::LENGTH;
            if (rank < sharers && col < cols)
                store_scale<Family::F32>(out, out.scale_offset(row, col >> out.width.shift),
                                         __float_as_uint(block.scale));
#pragma unroll
            for (int d = 0; d < DEPTH; d++) {
                float factor = __shfl_sync(~0U, block.factor, threadIdx.x - rank + d - first);
                factors[d] = d >= first ? factor : factors[d];
            }
        }
        Matrix codes = own_row(out.codes);
        each_chunk([&](int d) { I::emit(codes, 0, col_at(d), {0, factors[d]}, chunks[d]); });
    }
};

template <class I>
__global__ void __launch_bounds__(MOST_ROW_THREADS) formula_rows_kernel(const __grid_constant__ FormulaJob job) {
    __shared__ Parts parts;
    const Quantized &out = job.base.first;
    Row<I> held = {job, blockIdx.x, static_cast<int>(job.base.cols)};
    await_operands(job.base);
    if (job.takes_row(held.row)) {
        held.load();
        float given = I::SCOPE == Scope::GIVEN ? __ldg(job.given_scale) : 0;
        // Only the first thread blocks find the weights cold.
        if (is_norm(I::ACTIVATION) && blockIdx.x == 0)
            held.each_chunk([&](int d) {
                asm volatile(
                    "prefetch.global.L2 [%0];" ::"l"(I::Input::address(job.weight.matrix, 0, held.col_at(d))));
            });
        if constexpr (is_norm(I::ACTIVATION))
            held.normalise(parts);
        if constexpr (I::SCOPE == Scope::GIVEN) {
            held.emit(with_factor(I::ORDER, given));
        } else if constexpr (I::SCOPE == Scope::GROUP) {
            held.emit_groups();
        } else {
            BlockScale block = held.find_scale(parts);
            held.emit(block);
            if (threadIdx.x == 0) {
                store_scale<Family::F32>(out, out.scale_offset(held.row, 0), stored_f32(block.scale));
                if (I::ORDER == Order::ZERO_POINT)
                    job.zero_points[held.row] = block.zero_point;
            }
        }
    }
    zero_padding(out);
}
} // namespace

cudaError_t launch_formula_rows(const FormulaJob &job, cudaStream_t stream) {
    return with_instance<true>(job, [&](auto instance) {
        using I = decltype(instance);
        int64_t chunks = job.base.cols / I::LENGTH;
        int depth = depth_for(job.base.rows * chunks, DEPTH);
        int64_t threads = min(pad_to(divide_up(chunks, depth), 32), int64_t{MOST_ROW_THREADS});
        return launch(formula_rows_kernel<I>, job.base.rows, threads, stream, true, job);
    });
}
