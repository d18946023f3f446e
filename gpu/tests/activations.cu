// The kernels' GELU and SiLU take shortcuts. On every fp32 input they must equal the formulas of docs/gemm.md.
#include "every_input.cuh"
#include "gemm/activation.cuh"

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

struct Activations {
    static __device__ bool holds(float z) {
        return agrees(silu(z), z, -z) && agrees(gelu(z), z, gelu_exponent(z));
    }
};

int main() {
    return can_run<Activations>() ? !holds_everywhere<Activations>("SiLU and GELU") : SKIPPED;
}
