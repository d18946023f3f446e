// wgmma on two K-major tiles in shared memory, each with rows of 128 bytes under the 128-byte swizzle.
#pragma once

#include <type_traits>

#include "gemm/plan.cuh"

// The types of the 64-row operand and of the other.
enum class Kind {
    E4M3_E4M3,
    E4M3_E5M2,
    E5M2_E4M3,
    E5M2_E5M2,
    BF16,
    F16,
    INT8
};

// For floats.
__host__ __device__ inline Kind kind_of(const Encoding &left, const Encoding &right) {
    Type type = left.multiplied;
    if (!is_fp8(type))
        return type == Type::BF16 ? Kind::BF16 : Kind::F16;
    return static_cast<Kind>(2 * (type == Type::E5M2) + (right.type == Type::E5M2));
}

// A tile's address as wgmma takes it. Adding bytes / 16 moves it.
__device__ __forceinline__ uint32_t tile_handle(uint32_t address) {
    return 1 << 16 | (address & 0x3FFFF) >> 4;
}

__device__ __forceinline__ uint64_t tile_descriptor(uint32_t handle) {
    const uint64_t swizzle_128 = UINT64_C(1) << 62;
    const uint64_t eight_rows = uint64_t{8 * STAGE_K_BYTES / 16} << 32;
    return swizzle_128 | eight_rows | handle;
}

// clang-format off
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_56 NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define NAMES_64 NAMES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_96 NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
    ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_112 NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109" \
    ", %110, %111"
#define NAMES_128 NAMES_112 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125" \
    ", %126, %127"
#define SUMS_4(AS, i) AS(d[i]), AS(d[i + 1]), AS(d[i + 2]), AS(d[i + 3])
#define SUMS_8(AS, i) SUMS_4(AS, i), SUMS_4(AS, i + 4)
#define SUMS_16(AS, i) SUMS_8(AS, i), SUMS_8(AS, i + 8)
#define SUMS_32(AS, i) SUMS_16(AS, i), SUMS_16(AS, i + 16)
#define SUMS_48(AS, i) SUMS_32(AS, i), SUMS_16(AS, i + 32)
#define SUMS_56(AS, i) SUMS_48(AS, i), SUMS_8(AS, i + 48)
#define SUMS_64(AS, i) SUMS_32(AS, i), SUMS_32(AS, i + 32)
#define SUMS_96(AS, i) SUMS_48(AS, i), SUMS_48(AS, i + 48)
#define SUMS_112(AS, i) SUMS_56(AS, i), SUMS_56(AS, i + 56)
#define SUMS_128(AS, i) SUMS_64(AS, i), SUMS_64(AS, i + 64)

#define ANY_WGMMA(AS, N, COUNT, INPUTS, FLAG, TYPES, TAIL) \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " FLAG ", 0; wgmma.mma_async.sync.aligned.m64n" #N TYPES \
                 " {" NAMES_##COUNT "}, " INPUTS ", p" TAIL "; }" \
                 : SUMS_##COUNT(AS, 0) : "l"(left), "l"(right), "r"(accumulate))
#define WGMMA(N, COUNT, INPUTS, FLAG, TYPES, TAIL) ANY_WGMMA("+f", N, COUNT, INPUTS, FLAG, TYPES, ", 1, 1" TAIL)

#define DEFINE_WGMMA(N, COUNT, INPUTS, FLAG) \
    template <Kind KIND> \
    __device__ __forceinline__ void wgmma(float (&d)[COUNT], uint64_t left, uint64_t right, int accumulate) { \
        if constexpr (KIND == Kind::E4M3_E4M3) WGMMA(N, COUNT, INPUTS, FLAG, "k32.f32.e4m3.e4m3", ""); \
        if constexpr (KIND == Kind::E4M3_E5M2) WGMMA(N, COUNT, INPUTS, FLAG, "k32.f32.e4m3.e5m2", ""); \
        if constexpr (KIND == Kind::E5M2_E4M3) WGMMA(N, COUNT, INPUTS, FLAG, "k32.f32.e5m2.e4m3", ""); \
        if constexpr (KIND == Kind::E5M2_E5M2) WGMMA(N, COUNT, INPUTS, FLAG, "k32.f32.e5m2.e5m2", ""); \
        if constexpr (KIND == Kind::BF16) WGMMA(N, COUNT, INPUTS, FLAG, "k16.f32.bf16.bf16", ", 0, 0"); \
        if constexpr (KIND == Kind::F16) WGMMA(N, COUNT, INPUTS, FLAG, "k16.f32.f16.f16", ", 0, 0"); \
    } \
    template <Kind KIND> \
    __device__ __forceinline__ void wgmma(int (&d)[COUNT], uint64_t left, uint64_t right, int accumulate) { \
        ANY_WGMMA("+r", N, COUNT, INPUTS, FLAG, "k32.s32.s8.s8", ""); \
    }

DEFINE_WGMMA(16, 8, "%8, %9", "%10")
DEFINE_WGMMA(32, 16, "%16, %17", "%18")
DEFINE_WGMMA(64, 32, "%32, %33", "%34")
DEFINE_WGMMA(96, 48, "%48, %49", "%50")
DEFINE_WGMMA(112, 56, "%56, %57", "%58")
DEFINE_WGMMA(128, 64, "%64, %65", "%66")
DEFINE_WGMMA(192, 96, "%96, %97", "%98")
DEFINE_WGMMA(224, 112, "%112, %113", "%114")
DEFINE_WGMMA(256, 128, "%128, %129", "%130")
// clang-format on

// Keeps the compiler from moving uses of the sums across an asynchronous wgmma.
template <class Sum, int COUNT>
__device__ __forceinline__ void pin(Sum (&sums)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if constexpr (std::is_same_v<Sum, int>)
            asm volatile("" : "+r"(sums[i])::"memory");
        else
            asm volatile("" : "+f"(sums[i])::"memory");
    }
}

template <class Sum, int COUNT>
__device__ __forceinline__ void clear(Sum (&sums)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        sums[i] = 0;
    pin(sums);
}

// Starts the four steps of one stage. Sum i lies in row lane/4 + 8*(i/2%2) of the warp's 16, and in column
// 8*(i/4) + 2*(lane%4) + i%2.
template <Kind KIND, class Sum, int COUNT>
__device__ __forceinline__ void multiply_stage(Sum (&sums)[COUNT], uint32_t left, uint32_t right, bool from_zero) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int step = 0; step < 4; step++)
        wgmma<KIND>(sums, tile_descriptor(left + 2 * step), tile_descriptor(right + 2 * step),
                    step > 0 || !from_zero);
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING>
__device__ __forceinline__ void await_stages() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
