#include "common/ceiling.h"

#include <cstring>

#include "common/overlap.cuh"
#include "common/types.h"

namespace {
constexpr int CEILING_THREADS = 256;

// Each thread block moves its share of both sides, in vectors of 16 bytes.
struct Traffic {
    const uint4 *from;
    uint4 *to;
    int64_t reads, writes;
    int reads_per_block, writes_per_block;
};

// A pass that only reads runs backwards, as the amax pass does, so that both find the same bytes in L2.
template <int VECTORS>
__global__ void __launch_bounds__(CEILING_THREADS) ceiling_kernel(Traffic traffic) {
    int64_t block = traffic.to ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
    await_previous_kernel();
    let_next_kernel_start();
    uint4 held[VECTORS] = {};
#pragma unroll
    for (int i = 0; i < VECTORS; i++) {
        int within = i * CEILING_THREADS + threadIdx.x;
        int64_t index = block * traffic.reads_per_block + within;
        if (within < traffic.reads_per_block && index < traffic.reads)
            held[i] = __ldg(traffic.from + index);
    }
    uint4 mixed = {};
#pragma unroll
    for (const uint4 &vector : held)
        mixed = {mixed.x ^ vector.x, mixed.y ^ vector.y, mixed.z ^ vector.z, mixed.w ^ vector.w};
    // The vote makes every load necessary, in threads that store nothing too.
    if (__all_sync(~0U, (mixed.x ^ mixed.y ^ mixed.z ^ mixed.w) == 0x9E3779B9 + threadIdx.x))
        __nanosleep(1);
#pragma unroll
    for (int i = 0; i < VECTORS; i++) {
        int within = i * CEILING_THREADS + threadIdx.x;
        int64_t index = block * traffic.writes_per_block + within;
        if (within < traffic.writes_per_block && index < traffic.writes)
            traffic.to[index] = mixed;
    }
}
} // namespace

bool is_ceiling(const qc_call *call) {
    return strcmp(call->op, "ceiling") == 0;
}

qc_status launch_ceiling(const qc_call *call, cudaStream_t stream, qc_error *error) {
    const qc_tensor *out = call->out_q;
    Traffic traffic = {static_cast<const uint4 *>(call->in_x->data),
                       out ? static_cast<uint4 *>(out->data) : nullptr, call->in_x->cols / 16,
                       out ? out->cols / 16 : 0};
    int vectors = 2 << call->batches % 3;
    int64_t blocks = max(divide_up(max(traffic.reads, traffic.writes), vectors * CEILING_THREADS), 1L);
    traffic.reads_per_block = static_cast<int>(pad_to(divide_up(traffic.reads, blocks), 8));
    traffic.writes_per_block = static_cast<int>(pad_to(divide_up(traffic.writes, blocks), 8));
    auto kernel = vectors == 2 ? ceiling_kernel<2> : vectors == 4 ? ceiling_kernel<4> : ceiling_kernel<8>;
    // It starts early, as the kernels that it is compared with do.
    return cuda_status(launch(kernel, blocks, CEILING_THREADS, stream, true, traffic), "ceiling", error);
}
