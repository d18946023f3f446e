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
template <int COUNT, class Scales>
__device__ __forceinline__ void promote(float (&chain)[COUNT], const Scales &scales, float *total) {
    pin(chain);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        total[i] = __fmaf_rn(chain[i], scales.of(i), total[i]);
}

// Two chains take turns, so that the tensor core works on one while the other is promoted.
template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_overlapped_chains(const Tile &tile, Ring &ring, int stages,
                                                      float (&total)[Tile::SUMS]) {
    float even[Tile::SUMS] = {};
    float odd[Tile::SUMS] = {};
    auto begin = [&](float(&chain)[Tile::SUMS]) {
        int slot = ring.slot;
        tile.await(ring);
        pin(chain);
        multiply_stage<KIND>(chain, tile.left(slot), tile.right(slot), true);
        ring.advance();
        return slot;
    };
    auto end = [&](float(&chain)[Tile::SUMS], int slot, bool is_last) {
        auto scales = tile.scales(slot, 0);
        if (is_last)
            await_stages<0>();
        else
            await_stages<1>();
        ring.release(slot);
        promote(chain, scales, total);
    };
    // No wgmma may be in flight where a loop turns, or the compiler would serialise them all.
    int stage = 0;
#pragma unroll 1
    for (; stage + Tile::BATCH <= stages; stage += Tile::BATCH) {
        int even_slot = begin(even);
#pragma unroll
        for (int i = 2; i <= Tile::BATCH; i += 2) {
            int odd_slot = begin(odd);
            end(even, even_slot, false);
            if (i < Tile::BATCH)
                even_slot = begin(even);
            end(odd, odd_slot, i == Tile::BATCH);
        }
    }
#pragma unroll 1
    for (; stage < stages; stage++)
        end(even, begin(even), true);
}

// Beside a wide tile's totals, the registers hold one chain of 128 columns. The other warpgroup fills the gaps.
template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_alternating_chains(const Tile &tile, Ring &ring, int stages,
                                                       float (&total)[Tile::SUMS]) {
    constexpr int CHAIN = 64;
    constexpr int PARTS = Tile::SUMS / CHAIN;
    float chain[CHAIN] = {};
    if (stages > 0 && tile.goes_second())
        tile.pass_turn();
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
        tile.await(ring);
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            auto scales = tile.scales(ring.slot, part);
            pin(chain);
            tile.await_turn();
            multiply_stage<KIND>(chain, tile.left(ring.slot),
                                 tile.right(ring.slot) + part * 2 * CHAIN * STAGE_K_BYTES, true);
            if (part < PARTS - 1 || stage + 1 < stages || !tile.goes_second())
                tile.pass_turn();
            await_stages<0>();
            if (part == PARTS - 1)
                ring.release(ring.slot);
            promote(chain, scales, total + part * CHAIN);
        }
        ring.advance();
    }
}

template <Kind KIND, class Tile>
__device__ __forceinline__ void sum_fp8(const Tile &tile, Ring &ring, int stages, bool promotes,
                                        float (&total)[Tile::SUMS]) {
    if (!promotes)
        sum_one_chain<KIND>(tile, ring, stages, total);
    else if constexpr (Tile::SUMS < 64)
        sum_overlapped_chains<KIND>(tile, ring, stages, total);
    else
        sum_alternating_chains<KIND>(tile, ring, stages, total);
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
