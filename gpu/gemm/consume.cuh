// A warpgroup's loop over K. A Tile says where its operands lie in a stage, and how a chain is scaled.
#pragma once

#include <type_traits>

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

// The handles of a stage's operands, which follow the ring.
template <class Tile>
struct Operands {
    uint32_t left, right;

    __device__ __forceinline__ Operands(const Tile &tile, const Ring &ring)
        : left(uniform(tile.left(ring.slot))), right(uniform(tile.right(ring.slot))) {
    }

    __device__ __forceinline__ void advance(Ring &ring) {
        ring.advance();
        int step = (ring.slot ? 1 : 1 - ring.stages) * (Tile::STAGE_BYTES / 16);
        left += step;
        right += step;
    }
};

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
struct Turns {
    int group;
    bool enabled;

    __device__ __forceinline__ void await() const {
        if (enabled)
            asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
    }

    __device__ __forceinline__ void pass() const {
        if (enabled)
            asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
    }

    // Once in a kernel, around all its tiles.
    __device__ __forceinline__ void begin() const {
        if (group == 1)
            pass();
    }

    __device__ __forceinline__ void end() const {
        if (group == 0)
            await();
    }
};

// Each stage is a chain, in two parts where its sums would not fit the registers beside the totals. All that can
// is done while a chain runs, since the time from its end to the start of the next decides the speed.
template <Kind KIND, Promotion PROMOTION, int PARTS, class Tile>
__device__ __forceinline__ void sum_chains(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    constexpr int CHAIN = Tile::SUMS > 64 ? Tile::SUMS / 2 : Tile::SUMS;
    float chain[CHAIN];
    Operands<Tile> next(tile, ring);
    bool seen = false;
#pragma unroll 1
    for (int stage = 0; stage < stages; stage++) {
        int slot = ring.slot;
        ring.await_full(seen);
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            pin(chain);
            tile.turns.await();
            multiply_stage<KIND>(chain, next.left, next.right + part * 2 * CHAIN * STAGE_K_BYTES / 16, true);
            tile.turns.pass();
            auto scales = read_scales<PROMOTION>(tile, slot, part);
            if (part == PARTS - 1) {
                next.advance(ring);
                seen = ring.is_full();
            }
            await_stages<0>();
            pin(chain);
            if (part == PARTS - 1)
                ring.release(slot, PROMOTION == Promotion::SCALE);
            promote<PROMOTION>(chain, scales, total + part * CHAIN);
            pin(total);
        }
    }
}

// The same where no other warpgroup would fill the gaps: the next chain runs while this one is promoted.
template <Kind KIND, Promotion PROMOTION, class Tile>
__device__ __forceinline__ void sum_chains_ahead(const Tile &tile, Ring &ring, int stages,
                                                 float (&total)[Tile::SUMS]) {
    using Chain = float[Tile::SUMS];
    Operands<Tile> next(tile, ring);
    bool seen = false;
    auto start = [&](Chain &chain) {
        int slot = ring.slot;
        ring.await_full(seen);
        pin(chain);
        multiply_stage<KIND>(chain, next.left, next.right, true);
        next.advance(ring);
        seen = ring.is_full();
        return slot;
    };
    auto finish = [&](Chain &chain, int slot, auto pending) {
        auto scales = read_scales<PROMOTION>(tile, slot, 0);
        await_stages<pending.value>();
        pin(chain);
        ring.release(slot, PROMOTION == Promotion::SCALE);
        promote<PROMOTION>(chain, scales, total);
        pin(total);
    };
    const std::integral_constant<int, 0> last;
    const std::integral_constant<int, 1> ahead;
    Chain even, odd;
    if (stages == 0)
        return;
    int even_slot = start(even);
#pragma unroll 1
    for (int started = 1; started + 2 <= stages; started += 2) {
        int odd_slot = start(odd);
        finish(even, even_slot, ahead);
        even_slot = start(even);
        finish(odd, odd_slot, ahead);
    }
    if (stages % 2 == 0) {
        int odd_slot = start(odd);
        finish(even, even_slot, ahead);
        finish(odd, odd_slot, last);
    } else {
        finish(even, even_slot, last);
    }
}

template <Kind KIND, Promotion PROMOTION, class Tile>
__device__ __forceinline__ void sum_fp8(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    if constexpr (PROMOTION == Promotion::NONE)
        sum_one_chain<KIND>(tile, ring, stages, total);
    else if constexpr (Tile::LOOKS_AHEAD)
        sum_chains_ahead<KIND, PROMOTION>(tile, ring, stages, total);
    else if constexpr (Tile::SUMS != 128)
        sum_chains<KIND, PROMOTION, (Tile::SUMS > 64 ? 2 : 1)>(tile, ring, stages, total);
    else if (tile.is_half)
        sum_chains<KIND, PROMOTION, 1>(tile, ring, stages, total);
    else
        sum_chains<KIND, PROMOTION, 2>(tile, ring, stages, total);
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
