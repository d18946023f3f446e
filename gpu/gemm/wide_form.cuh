// What a wide kernel is compiled for, and what it is given.
#pragma once

#include "gemm/kernels.cuh"
#include "gemm/raster.cuh"
#include "gemm/wide_tile.cuh"

enum class Epilogues {
    LINEAR,
    GENERAL,
    EXTENDED // and experts, but no SwiGLU
};

template <class T, Promotion P, Epilogues E>
struct WideForm {
    using Tile = T;
    static constexpr Promotion PROMOTION = P;
    static constexpr Epilogues EPILOGUES = E;
    static constexpr bool SCALED = P == Promotion::SCALE;
    static constexpr bool EXPERTS = E != Epilogues::GENERAL;
    static constexpr bool HALVES = T::N == 256 && E == Epilogues::LINEAR && P != Promotion::NONE;
    // From the last warpgroup, which feeds the others and stores their outputs.
    static constexpr bool TRADES_REGISTERS = E != Epilogues::LINEAR || T::N > 128 || T::SPAN == 1;
    static constexpr int FEEDER_REGISTERS = T::SPAN == 1 ? 56 : 40;
    static constexpr int THREADS = 32 * T::CONSUMER_WARPS + 128;

    using Tour = ::Tour<T::ROWS, EXPERTS, HALVES>;

    static __device__ __forceinline__ Product product(const Job &job, const Place &place) {
        return EXPERTS ? place.product(job) : job.whole;
    }
};

struct WideMaps {
    Boxes a, b;
    CUtensorMap d;
    bool has_d;
};

qc_status prepare_wide(const Job &job, int rows, int n, const Target &target, WideMaps *maps, Raster *raster,
                       qc_error *error);
