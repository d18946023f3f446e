// A ring of stages in shared memory, with a "full" and an "empty" barrier for each.
#pragma once

#include <cstdint>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define HAS_WGMMA true
#else
#define HAS_WGMMA false
#endif

__device__ __forceinline__ uint32_t shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ uint32_t address_in_block(uint32_t address, uint32_t rank) {
    uint32_t mapped;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(mapped) : "r"(address), "r"(rank));
    return mapped;
}

// Every thread of a cluster arrives, after publishing any barrier that it has made, and waits before it uses one.
__device__ __forceinline__ void arrive_at_start(int blocks) {
    __syncwarp();
    if (blocks > 1)
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
}

__device__ __forceinline__ void await_start(int blocks) {
    __syncwarp();
    if (blocks > 1)
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    else
        asm volatile("barrier.sync 0;" ::: "memory");
}

__device__ __forceinline__ void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// For a value that is the same in every lane. The compiler then knows that, and keeps it in a register instead of
// working it out again inside a loop.
template <class T>
__device__ __forceinline__ T uniform(T value) {
    return __shfl_sync(~0U, value, 0);
}

// The same for a value that differs between the lanes.
__device__ __forceinline__ int remembered(int value) {
    return __shfl_sync(~0U, value, threadIdx.x % 32);
}

__device__ __forceinline__ int warp_index() {
    return uniform(static_cast<int>(threadIdx.x) / 32);
}

// True in one lane. Under it, unlike under lane == 0, the compiler knows that it issues a bulk copy only once.
__device__ __forceinline__ bool elect_one() {
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

__device__ __forceinline__ void load_four(const float *aligned, float (&to)[4]) {
    float4 four = *reinterpret_cast<const float4 *>(aligned);
    to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
}

__device__ __forceinline__ void initialise_barrier(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

__device__ __forceinline__ void publish_barriers() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

__device__ __forceinline__ void arrive_at(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ __forceinline__ void arrive_expecting_at(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

__device__ __forceinline__ void await_barrier(uint32_t barrier, uint32_t parity) {
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                 "@!done bra again; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

// Never waits.
__device__ __forceinline__ bool has_passed(uint32_t barrier, uint32_t parity) {
    uint32_t done;
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done;
}

struct Ring {
    static constexpr int BARRIER_BYTES = 16; // for each stage

    uint32_t barriers;
    int stages;
    int blocks; // one, or two that fill each other's stages, so that all must release one
    bool lends_last =
        false;            // a tile's last stage then holds some of its output, and is released by who stores that
    uint32_t partner = 0; // in one lane, the other block's `barriers`
    int slot = 0;
    uint32_t phase = 0;

    __device__ __forceinline__ void initialise(int producers, int consumer_warps, bool every_lane = false) const {
        int releases = consumer_warps * (blocks + (every_lane ? 31 : 0));
        for (int i = 0; i < 2 * stages; i++)
            initialise_barrier(barriers + 8 * i, i % 2 ? releases : producers);
        publish_barriers();
    }

    // By each warp that releases stages.
    __device__ __forceinline__ void find_partner() {
        partner =
            remembered(blocks == 2 && threadIdx.x % 32 == 0 ? address_in_block(barriers, 1 - blockIdx.x % 2) : 0);
    }

    __device__ __forceinline__ uint32_t full() const {
        return barriers + BARRIER_BYTES * slot;
    }

    __device__ __forceinline__ void advance() {
        if (++slot == stages) {
            slot = 0;
            phase ^= 1;
        }
    }

    __device__ __forceinline__ int previous_slot() const {
        return (slot ? slot : stages) - 1;
    }

    __device__ __forceinline__ void await_full() const {
        await_barrier(full(), phase);
    }

    __device__ __forceinline__ bool is_full() const {
        return has_passed(full(), phase);
    }

    // `seen` is what is_full has said of this stage.
    __device__ __forceinline__ void await_full(bool seen) const {
        asm volatile("{ .reg .pred done; setp.ne.u32 done, %2, 0; @done bra over;"
                     "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                     "@!done bra again; over: }" ::"r"(full()),
                     "r"(phase), "r"(uint32_t{seen})
                     : "memory");
    }

    __device__ __forceinline__ void await_empty() const {
        await_barrier(full() + 8, phase ^ 1);
    }

    // By the producer, at its end. No other block will then touch this one's shared memory.
    __device__ __forceinline__ void drain() {
        for (int i = 0; i < stages; i++, advance())
            await_empty();
    }

    __device__ __forceinline__ void arrive() const {
        arrive_at(full());
    }

    __device__ __forceinline__ void arrive_expecting(uint32_t bytes) const {
        arrive_expecting_at(full(), bytes);
    }

    // Arrives when this thread's cp.async copies have landed.
    __device__ __forceinline__ void arrive_after_copies() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full()) : "memory");
    }

    // By a whole warp. Where lanes read the stage themselves, each arrives, or racecheck cannot see the order.
    __device__ __forceinline__ void release(int used_slot, bool every_lane = false) const {
        uint32_t empty = BARRIER_BYTES * used_slot + 8;
        __syncwarp();
        if (every_lane || threadIdx.x % 32 == 0)
            arrive_at(barriers + empty);
        if (partner)
            asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(partner + empty) : "memory");
    }
};
