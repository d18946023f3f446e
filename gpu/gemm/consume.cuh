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

// Of the columns in which a thread's sums lie.
template <int COLS>
__device__ __forceinline__ void load_column_scales(const float *columns, float (&to)[COLS]) {
#pragma unroll
    for (int i = 0; i < COLS / 2; i++) {
        float2 pair = reinterpret_cast<const float2 *>(columns)[4 * i + threadIdx.x % 4];
        to[2 * i] = pair.x;
        to[2 * i + 1] = pair.y;
    }
}

// A stage's scales where every row of both operands has its own. A thread's sums lie in two rows and COLS columns.
template <int COLS>
struct RowScales {
    float by_row[2], by_column[COLS];

    RowScales() = default;

    __device__ __forceinline__ RowScales(const float *own_row, const float *columns)
        : by_row{own_row[0], own_row[8]} {
        load_column_scales(columns, by_column);
    }

    __device__ __forceinline__ RowScales for_part(int) const {
        return *this;
    }

    __device__ __forceinline__ float of(int sum) const {
        return __fmul_rn(by_row[sum / 2 % 2], by_column[sum / 4 * 2 + sum % 2]);
    }
};

struct NoScales {
    __device__ __forceinline__ NoScales for_part(int) const {
        return {};
    }
};

template <Promotion PROMOTION, class Tile>
__device__ __forceinline__ auto read_scales(const Tile &tile, int slot) {
    if constexpr (PROMOTION == Promotion::SCALE)
        return tile.scales(slot);
    else
        return NoScales{};
}

template <class Scales, int COUNT>
__device__ __forceinline__ void promote(const float (&chain)[COUNT], const Scales &scales, float *total) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if constexpr (std::is_same_v<Scales, NoScales>)
            total[i] = __fadd_rn(total[i], chain[i]);
        else
            total[i] = __fmaf_rn(chain[i], scales.of(i), total[i]);
    }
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

struct Idle {
    __device__ __forceinline__ void operator()(int) const {
    }
};

// `meanwhile` runs beside each stage but the first, and is told how many follow.
template <Kind KIND, class Tile, class Sum, class Work>
__device__ __forceinline__ void sum_one_chain(const Tile &tile, Ring &ring, int stages, Sum (&total)[Tile::SUMS],
                                              Work meanwhile) {
    ring.await_full();
    multiply_stage<KIND>(total, tile.left(ring.slot), tile.right(ring.slot), true);
    ring.advance();
#pragma unroll 1
    for (int stage = 1; stage < stages; stage++, ring.advance()) {
        ring.await_full();
        multiply_stage<KIND>(total, tile.left(ring.slot), tile.right(ring.slot), false);
        await_stages<1>();
        ring.release(ring.previous_slot());
        meanwhile(stages - 1 - stage);
    }
    await_stages<0>();
    pin(total);
    if (!ring.lends_last)
        ring.release(ring.previous_slot());
}

// Two warpgroups start their chains in turn, so that one promotes while the tensor cores work for the other.
// Otherwise each wait for a stage puts them into step, and they promote at once.
struct Turns {
    static constexpr int FIRST_BARRIER = 3;

    int group;
    bool enabled;

    __device__ __forceinline__ void await() const {
        if (enabled)
            asm volatile("bar.sync %0, 256;" ::"r"(FIRST_BARRIER + group) : "memory");
    }

    __device__ __forceinline__ void pass() const {
        if (enabled)
            asm volatile("bar.arrive %0, 256;" ::"r"(FIRST_BARRIER + 1 - group) : "memory");
    }

    // Once for all tiles. A warpgroup that passed twice without a wait between would fill the barrier by itself,
    // and leave both waiting for ever.
    __device__ __forceinline__ void begin() const {
        if (group == 1)
            pass();
    }

    __device__ __forceinline__ void end() const {
        if (group == 0)
            await();
    }
};

// Each stage is a chain, in two parts where its sums would not fit the registers beside the totals. The time from
// the end of one chain to the start of the next decides the speed, so all else happens while a chain runs.
template <Kind KIND, Promotion PROMOTION, int PARTS, class Tile>
__device__ __forceinline__ void sum_chains(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS]) {
    constexpr int CHAIN = Tile::SUMS > 64 ? Tile::SUMS / 2 : Tile::SUMS;
    constexpr bool SCALED = PROMOTION == Promotion::SCALE;
    const Turns turns = PARTS == 1 ? tile.turns : Turns{};
    float chain[CHAIN];
    Operands<Tile> next(tile, ring);
    ring.await_full();
    auto scales = read_scales<PROMOTION>(tile, ring.slot);
    auto start = [&](int part) {
        pin(chain);
        turns.await();
        multiply_stage<KIND>(chain, next.left, next.right + part * 2 * CHAIN * STAGE_K_BYTES / 16, true);
        turns.pass();
    };
    auto finish_stage = [&](bool is_last) {
        if constexpr (PARTS == 2) {
            auto factors = scales.for_part(0);
            await_stages<0>();
            pin(chain);
            promote(chain, factors, total);
            pin(total);
            start(1);
        }
        int slot = ring.slot;
        next.advance(ring);
        if (!is_last)
            ring.await_full();
        auto factors = scales.for_part(PARTS - 1);
        if (!is_last)
            scales = read_scales<PROMOTION>(tile, ring.slot);
        await_stages<0>();
        pin(chain);
        bool late = PARTS == 2 && !is_last; // measured: with one part, the ring needs the stage sooner
        if (!late && (!is_last || !ring.lends_last))
            ring.release(slot, SCALED);
        promote(chain, factors, total + (PARTS - 1) * CHAIN);
        pin(total);
        if (!is_last)
            start(0);
        if (late)
            ring.release(slot, SCALED);
    };
    start(0);
    clear(total);
#pragma unroll 1
    for (int stage = 1; stage < stages; stage++)
        finish_stage(false);
    finish_stage(true);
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
        auto factors = read_scales<PROMOTION>(tile, slot).for_part(0);
        await_stages<pending.value>();
        pin(chain);
        ring.release(slot, PROMOTION == Promotion::SCALE);
        promote(chain, factors, total);
        pin(total);
    };
    const std::integral_constant<int, 0> last;
    const std::integral_constant<int, 1> ahead;
    Chain even, odd;
    int even_slot = start(even);
    clear(total);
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

template <Kind KIND, Promotion PROMOTION, class Tile, class Work>
__device__ __forceinline__ void sum_fp8(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS],
                                        Work meanwhile) {
    if constexpr (PROMOTION == Promotion::NONE)
        sum_one_chain<KIND>(tile, ring, stages, total, meanwhile);
    else if constexpr (Tile::LOOKS_AHEAD)
        sum_chains_ahead<KIND, PROMOTION>(tile, ring, stages, total);
    else if constexpr (Tile::SUMS != 128)
        sum_chains<KIND, PROMOTION, (Tile::SUMS > 64 ? 2 : 1)>(tile, ring, stages, total);
    else if (tile.is_half)
        sum_chains<KIND, PROMOTION, 1>(tile, ring, stages, total);
    else
        sum_chains<KIND, PROMOTION, 2>(tile, ring, stages, total);
}

// Sets the totals, whatever they held. Only without promotion is there time for `meanwhile`.
template <Promotion PROMOTION, class Tile, class Work = Idle>
__device__ __forceinline__ void consume(const Tile &tile, Ring &ring, int stages, Kind kind,
                                        float (&total)[Tile::SUMS], Work meanwhile = {}) {
    if (stages == 0)
        clear(total);
    else if (kind == Kind::E4M3_E4M3)
        sum_fp8<Kind::E4M3_E4M3, PROMOTION>(tile, ring, stages, total, meanwhile);
    else if (kind == Kind::E4M3_E5M2)
        sum_fp8<Kind::E4M3_E5M2, PROMOTION>(tile, ring, stages, total, meanwhile);
    else if (kind == Kind::E5M2_E4M3)
        sum_fp8<Kind::E5M2_E4M3, PROMOTION>(tile, ring, stages, total, meanwhile);
    else if (PROMOTION != Promotion::NONE || kind == Kind::E5M2_E5M2)
        sum_fp8<Kind::E5M2_E5M2, PROMOTION>(tile, ring, stages, total, meanwhile);
    else if (kind == Kind::BF16)
        sum_one_chain<Kind::BF16>(tile, ring, stages, total, meanwhile);
    else
        sum_one_chain<Kind::F16>(tile, ring, stages, total, meanwhile);
}

// Each total gets the bits of an int32, which wraps.
template <class Tile, class Work = Idle>
__device__ __forceinline__ void sum_integers(const Tile &tile, Ring &ring, int stages, float (&total)[Tile::SUMS],
                                             Work meanwhile = {}) {
    int sums[Tile::SUMS];
    if (stages == 0)
        clear(sums);
    else
        sum_one_chain<Kind::INT8>(tile, ring, stages, sums, meanwhile);
#pragma unroll
    for (int i = 0; i < Tile::SUMS; i++)
        total[i] = __int_as_float(sums[i]);
}
