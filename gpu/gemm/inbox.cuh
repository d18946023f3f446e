// Sending values into the shared memory of a block in the same cluster. The receiver waits for a count of bytes,
// which takes far less time than a cluster barrier with its memory fence.
#pragma once

#include "gemm/ring.cuh"

struct Inbox {
    uint32_t barrier; // at the same place in every block

    // A cluster barrier must follow, before anyone sends.
    __device__ __forceinline__ void initialise() const {
        initialise_barrier(barrier, 1);
        publish_barriers();
    }

    // By one thread, once for each delivery.
    __device__ __forceinline__ void expect(uint32_t bytes) const {
        arrive_expecting_at(barrier, bytes);
    }

    __device__ __forceinline__ void send(int rank, const float *to, const float (&four)[4]) const {
        asm volatile(
            "st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
                address_in_block(shared_address(to), rank)),
            "r"(address_in_block(barrier, rank)), "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3])
            : "memory");
    }

    __device__ __forceinline__ void send(int rank, const uint2 *to, uint2 two) const {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%2, %3}, [%1];" ::"r"(
                         address_in_block(shared_address(to), rank)),
                     "r"(address_in_block(barrier, rank)), "r"(two.x), "r"(two.y)
                     : "memory");
    }

    __device__ __forceinline__ void await(uint32_t parity) const {
        await_barrier(barrier, parity);
    }
};
