// Trying a claim on all 2^32 floats. A claim is a type with `static __device__ bool holds(float)`.
#pragma once

#include <cstdint>
#include <cstdio>

#include "common/status.h"

constexpr int SKIPPED = 77;

struct Tally {
    unsigned long long compared, wrong;
    uint32_t example;
};

template <class Claim>
__global__ void compare(Tally *tally) {
    unsigned long long compared = 0, wrong = 0;
    for (uint64_t bits = blockIdx.x * blockDim.x + threadIdx.x; bits <= UINT32_MAX;
         bits += gridDim.x * blockDim.x) {
        compared++;
        if (!Claim::holds(__uint_as_float(static_cast<uint32_t>(bits))) && wrong++ == 0)
            tally->example = static_cast<uint32_t>(bits);
    }
    atomicAdd(&tally->compared, compared);
    atomicAdd(&tally->wrong, wrong);
}

template <class Claim>
bool can_run() {
    cudaFuncAttributes attributes;
    if (cudaFuncGetAttributes(&attributes, compare<Claim>) == cudaSuccess)
        return true;
    puts("no GPU that this build can run on");
    return false;
}

template <class Claim>
qc_status run(Tally *tally, qc_error *error) {
    Tally *on_device = nullptr;
    RETURN_UNLESS_CUDA(cudaMalloc(&on_device, sizeof *tally));
    RETURN_UNLESS_CUDA(cudaMemset(on_device, 0, sizeof *tally));
    compare<Claim><<<4096, 256>>>(on_device);
    RETURN_UNLESS_CUDA(cudaGetLastError());
    RETURN_UNLESS_CUDA(cudaMemcpy(tally, on_device, sizeof *tally, cudaMemcpyDeviceToHost));
    return cuda_status(cudaFree(on_device), "freeing", error);
}

template <class Claim>
bool holds_everywhere(const char *name) {
    Tally tally;
    qc_error error;
    if (run<Claim>(&tally, &error) != QC_OK) {
        puts(error.message);
        return false;
    }
    printf("%s: %llu of %llu inputs differ\n", name, tally.wrong, tally.compared);
    if (tally.wrong)
        printf("one of them is 0x%08x\n", tally.example);
    return tally.wrong == 0 && tally.compared == UINT64_C(1) << 32;
}
