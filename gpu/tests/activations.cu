// The kernels' GELU and SiLU take shortcuts. On every fp32 input they must equal the formulas of docs/gemm.md.
#include <cstdio>

#include "gemm/activation.cuh"

constexpr int SKIPPED = 77;

struct Tally {
    unsigned long long compared, wrong;
    uint32_t example;
};

__device__ float plain_exp(float x) {
    x = fminf(fmaxf(x, -100), 100);
    float n = rintf(x * 0x1.715476p0F);
    float r = fmaf(n, -0x1.7F7D1Cp-20F, fmaf(n, -0x1.62E4p-1F, x));
    float series = 1.0F / 5040;
    for (float coefficient : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
        series = fmaf(series, r, coefficient);
    return static_cast<float>(ldexp(static_cast<double>(series), static_cast<int>(n)));
}

__device__ bool agrees(float fast, float z, float exponent) {
    float plain = __fdiv_rn(z, 1 + plain_exp(exponent));
    return isnan(plain) ? isnan(fast) : __float_as_uint(fast) == __float_as_uint(plain);
}

__global__ void compare(Tally *tally) {
    unsigned long long compared = 0;
    for (uint64_t bits = blockIdx.x * blockDim.x + threadIdx.x; bits <= UINT32_MAX;
         bits += gridDim.x * blockDim.x) {
        float z = __uint_as_float(static_cast<uint32_t>(bits));
        compared++;
        if (!agrees(silu(z), z, -z) || !agrees(gelu(z), z, gelu_exponent(z))) {
            atomicAdd(&tally->wrong, 1);
            tally->example = static_cast<uint32_t>(bits);
        }
    }
    atomicAdd(&tally->compared, compared);
}

static qc_status run(Tally *tally, qc_error *error) {
    Tally *on_device = nullptr;
    RETURN_UNLESS_CUDA(cudaMalloc(&on_device, sizeof *tally));
    RETURN_UNLESS_CUDA(cudaMemset(on_device, 0, sizeof *tally));
    compare<<<4096, 256>>>(on_device);
    RETURN_UNLESS_CUDA(cudaGetLastError());
    RETURN_UNLESS_CUDA(cudaMemcpy(tally, on_device, sizeof *tally, cudaMemcpyDeviceToHost));
    return cuda_status(cudaFree(on_device), "freeing", error);
}

int main() {
    cudaFuncAttributes attributes;
    if (cudaFuncGetAttributes(&attributes, compare) != cudaSuccess) {
        puts("no GPU that this build can run on");
        return SKIPPED;
    }
    Tally tally;
    qc_error error;
    if (run(&tally, &error) != QC_OK) {
        puts(error.message);
        return 1;
    }
    printf("%llu of %llu inputs differ\n", tally.wrong, tally.compared);
    if (tally.wrong)
        printf("one of them is 0x%08x\n", tally.example);
    return tally.wrong != 0 || tally.compared != UINT64_C(1) << 32;
}
