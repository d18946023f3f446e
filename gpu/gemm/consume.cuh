// A warpgroup's loop over K. A Tile says where its operands lie in a stage, and how a chain is scaled.
#pragma once

#include "gemm/ring.cuh"
#include "gemm/wgmma.cuh"

template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_one_chain(const Tile &tile, Ring &ring, int stages,
                                              float (&total)[Tile::SUMS]) {
    int previous = -1;
    pin(total);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
        tile.await(ring);
        multiply_stage<KIND>(total, tile.left(ring.slot), tile.right(ring.slot), false);
        await_stages<1>();
        if (previous >= 0)
            ring.release(previous);
        previous = ring.slot;
        ring.advance();
    }
    await_stages<0>();
    pin(total);
    if (previous >= 0)
        ring.release(previous);
}

// Each stage is a chain. Without block scales the factor is 1, and the fma is a plain addition.
template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_chains(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    constexpr int CHAIN = Tile::SUMS < 64 ? Tile::SUMS : 64; // more would not fit the registers beside the totals
    constexpr int PARTS = Tile::SUMS / CHAIN;
    float chain[CHAIN] = {};
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
        tile.await(ring);
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            pin(chain);
            multiply_stage<KIND>(chain, tile.left(ring.slot),
                                 tile.right(ring.slot) + part * 2 * CHAIN * STAGE_K_BYTES, true);
            auto scales = tile.scales(ring.slot, part);
            await_stages<0>();
            pin(chain);
            if (part == PARTS - 1)
                ring.release(ring.slot);
#pragma unroll
            for (int i = 0; i < CHAIN; i++)
                total[part * CHAIN + i] = __fmaf_rn(chain[i], scales.of(i), total[part * CHAIN + i]);
        }
        ring.advance();
    }
}

template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_fp8(const Tile &tile, Ring &ring, int stages, bool promotes,
                                        float (&total)[Tile::SUMS]) {
    if (promotes)
        sum_chains<KIND>(tile, ring, stages, total);
    else
        sum_one_chain<KIND>(tile, ring, stages, total);
}

template <class Tile>
__device__ __forceinline__ void consume(const Tile &tile, Ring &ring, int stages, Kind kind, bool promotes,
                                        float (&total)[Tile::SUMS]) {
    if (kind == Kind::E4M3_E4M3)
        sum_fp8<Kind::E4M3_E4M3>(tile, ring, stages, promotes, total);
    else if (kind == Kind::E4M3_E5M2)
        sum_fp8<Kind::E4M3_E5M2>(tile, ring, stages, promotes, total);
    else if (kind == Kind::E5M2_E4M3)
        sum_fp8<Kind::E5M2_E4M3>(tile, ring, stages, promotes, total);
    else if (kind == Kind::E5M2_E5M2)
        sum_fp8<Kind::E5M2_E5M2>(tile, ring, stages, promotes, total);
    else if (kind == Kind::BF16)
        sum_one_chain<Kind::BF16>(tile, ring, stages, total);
    else
        sum_one_chain<Kind::F16>(tile, ring, stages, total);
}
