// A run of N values that a thread holds in the form in which they were stored.
#pragma once

#include "quant/source.cuh"

template <Type T, int N>
struct Chunk {
    using W = Word<T>;
    static constexpr int LENGTH = N, WORDS = N / W::COUNT;
    uint32_t words[WORDS] = {};

    static __device__ __forceinline__ uint8_t *address(const Matrix &matrix, int64_t row, int64_t col) {
        return matrix.data + row * matrix.stride + col * (4 / W::COUNT);
    }
    __device__ __forceinline__ void load(const Matrix &matrix, int64_t row, int64_t col) {
        load_vectors<WORDS / 4>(address(matrix, row, col), words);
    }
    __device__ __forceinline__ void store(const Matrix &matrix, int64_t row, int64_t col) const {
        static_assert(WORDS == 4);
        *reinterpret_cast<uint4 *>(address(matrix, row, col)) = {words[0], words[1], words[2], words[3]};
    }

    __device__ __forceinline__ void widen(float *v) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            W::widen(words[i], v + i * W::COUNT);
    }
    static __device__ __forceinline__ Chunk rounded(const float *v) {
        Chunk chunk;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            chunk.words[i] = W::narrow(v + i * W::COUNT);
        return chunk;
    }

    __device__ __forceinline__ Chunk operator+(Chunk other) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            other.words[i] = W::plus(words[i], other.words[i]);
        return other;
    }
    __device__ __forceinline__ Chunk operator*(Chunk other) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            other.words[i] = W::times(words[i], other.words[i]);
        return other;
    }

    __device__ __forceinline__ float amax_or_nan() const {
        return fabsf(fold(0, [](uint32_t a, uint32_t b) { return W::larger_magnitude_or_nan(a, b); }));
    }

    // These pass over NaN. Of NaNs alone the amax is 0, and the others are NaN.
    __device__ __forceinline__ float amax() const {
        return fabsf(fold(0, [](uint32_t a, uint32_t b) { return W::larger_magnitude(a, b); }));
    }
    __device__ __forceinline__ float highest() const {
        return fold(words[0], [](uint32_t a, uint32_t b) { return W::higher(a, b); });
    }
    __device__ __forceinline__ float lowest() const {
        return fold(words[0], [](uint32_t a, uint32_t b) { return W::lower(a, b); });
    }

    template <class Choose>
    __device__ __forceinline__ float fold(uint32_t chosen, Choose choose) const {
#pragma unroll
        for (uint32_t word : words)
            chosen = choose(chosen, word);
        float v[W::COUNT];
        W::widen(W::COUNT == 2 ? choose(chosen, __byte_perm(chosen, 0, 0x1032)) : chosen, v);
        return v[0];
    }
};
