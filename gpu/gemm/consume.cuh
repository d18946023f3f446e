// A warpgroup's loop over K. A Tile says where its operands lie in a stage, and how a chain is scaled.
#pragma once

#include "gemm/ring.cuh"
#include "gemm/wgmma.cuh"

// What becomes of each stage's chain.
enum class Promotion {
    NONE,
    ADD,
    SCALE
};

__host__ __device__ inline Promotion promotion_of(const Job &job) {
    return job.scales_chains ? Promotion::SCALE : job.promote ? Promotion::ADD : Promotion::NONE;
}

// A chain's scales where every row of both operands has its own. A thread's sums lie in two rows and COLS columns.
template <int COLS>
struct RowScales {
    float by_row[2], by_column[COLS];

    RowScales() = default;

    __device__ __forceinline__ RowScales(const float *own_row, const float *columns)
        : by_row{own_row[0], own_row[8]} {
#pragma unroll
        for (int i = 0; i < COLS / 2; i++) {
            float2 pair = reinterpret_cast<const float2 *>(columns)[4 * i + threadIdx.x % 4];
            by_column[2 * i] = pair.x;
            by_column[2 * i + 1] = pair.y;
        }
    }

    __device__ __forceinline__ float of(int sum) const {
        return __fmul_rn(by_row[sum / 2 % 2], by_column[sum / 4 * 2 + sum % 2]);
    }
};

template <Promotion PROMOTION, class Tile>
__device__ __forceinline__ typename Tile::Scales read_scales(const Tile &tile, int slot, int part) {
    if constexpr (PROMOTION == Promotion::SCALE)
        return tile.scales(slot, part);
    else
        return {};
}

template <Promotion PROMOTION, class Scales, int COUNT>
__device__ __forceinline__ void promote(const float (&chain)[COUNT], const Scales &scales, float *total) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        total[i] = PROMOTION == Promotion::SCALE ? __fmaf_rn(chain[i], scales.of(i), total[i])
                                                 : __fadd_rn(total[i], chain[i]);
}

template <Kind KIND, class Tile, class Sum>
__device__ __forceinline__ void sum_one_chain(const Tile &tile, Ring &ring, int stages, Sum (&total)[Tile::SUMS]) {
    int previous = -1;
    pin(total);
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_full();
        multiply_stage<KIND>(total, tile.left(ring.slot), tile.right(ring.slot), false);
        await_stages<1>();
        if (previous >= 0)
            ring.release(previous);
        previous = ring.slot;
    }
    await_stages<0>();
    pin(total);
    if (previous >= 0)
        ring.release(previous);
}

// Each total gets the bits of an int32, which wraps.
template <class Tile>
__device__ __forceinline__ void sum_integers(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    int sums[Tile::SUMS] = {};
    sum_one_chain<Kind::INT8>(tile, ring, stages, sums);
#pragma unroll
    for (int i = 0; i < Tile::SUMS; i++)
        total[i] = __int_as_float(sums[i]);
}

// Two warpgroups start their chains in turn, so that one promotes while the tensor cores work for the other.
// Left alone, they fall into step and both promote at once.
template <bool ENABLED>
struct Turns {
    int group;

    __device__ __forceinline__ void await() const {
        if (ENABLED)
            asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
    }

    __device__ __forceinline__ void pass() const {
        if (ENABLED)
            asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
    }
};

// Each stage is a chain.
template <Kind KIND, Promotion PROMOTION, class Tile>
__device__ __forceinline__ void sum_chains(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    constexpr int CHAIN = Tile::SUMS < 64 ? Tile::SUMS : 64; // more would not fit the registers beside the totals
    constexpr int PARTS = Tile::SUMS / CHAIN;
    float chain[CHAIN] = {};
    Turns<Tile::TAKES_TURNS> turns = {tile.warp / 4};
    if (turns.group == 1 && stages > 0)
        turns.pass();
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++, ring.advance()) {
        ring.await_full();
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            pin(chain);
            turns.await();
            multiply_stage<KIND>(chain, tile.left(ring.slot),
                                 tile.right(ring.slot) + part * 2 * CHAIN * STAGE_K_BYTES, true);
            if (turns.group == 0 || part + 1 < PARTS || stage + 1 < stages)
                turns.pass();
            auto scales = read_scales<PROMOTION>(tile, ring.slot, part);
            await_stages<0>();
            pin(chain);
            if (part == PARTS - 1)
                ring.release(ring.slot, PROMOTION == Promotion::SCALE);
            promote<PROMOTION>(chain, scales, total + part * CHAIN);
            pin(total);
        }
    }
}

template <Kind KIND, Promotion PROMOTION, class Tile>
__device__ __forceinline__ void sum_fp8(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    if constexpr (PROMOTION == Promotion::NONE)
        sum_one_chain<KIND>(tile, ring, stages, total);
    else
        sum_chains<KIND, PROMOTION>(tile, ring, stages, total);
}

template <Promotion PROMOTION, class Tile>
__device__ __forceinline__ void consume(const Tile &tile, Ring &ring, int stages, Kind kind,
                                        float (&total)[Tile::SUMS]) {
    if (kind == Kind::E4M3_E4M3)
        sum_fp8<Kind::E4M3_E4M3, PROMOTION>(tile, ring, stages, total);
    else if (kind == Kind::E4M3_E5M2)
        sum_fp8<Kind::E4M3_E5M2, PROMOTION>(tile, ring, stages, total);
    else if (kind == Kind::E5M2_E4M3)
        sum_fp8<Kind::E5M2_E4M3, PROMOTION>(tile, ring, stages, total);
    else if (PROMOTION != Promotion::NONE || kind == Kind::E5M2_E5M2)
        sum_fp8<Kind::E5M2_E5M2, PROMOTION>(tile, ring, stages, total);
    else if (kind == Kind::BF16)
        sum_one_chain<Kind::BF16>(tile, ring, stages, total);
    else
        sum_one_chain<Kind::F16>(tile, ring, stages, total);
}
