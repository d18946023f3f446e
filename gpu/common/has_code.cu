#include "common/has_code.h"

#if __CUDA_ARCH__ == 900 && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error "Compile for sm_90a, not sm_90: without wgmma the GEMM kernels would be empty"
#endif

namespace {
constexpr int FIRST_WITH_FP8 = 89;

// Compiled with the same flags as every other kernel.
__global__ void witness_kernel() {
}
} // namespace

qc_status check_has_code(const cudaDeviceProp &gpu, qc_error *error) {
    int capability = 10 * gpu.major + gpu.minor;
    if (capability < FIRST_WITH_FP8)
        return report(QC_UNSUPPORTED, error, "%.100s has no FP8 instructions; the kernels need sm_89 or later",
                      gpu.name);
    cudaFuncAttributes attributes;
    cudaError_t found = cudaFuncGetAttributes(&attributes, witness_kernel);
    if (found != cudaErrorNoKernelImageForDevice && found != cudaErrorInvalidDeviceFunction)
        return cuda_status(found, "loading the kernels", error);
    (void)cudaGetLastError();
    return report(QC_UNSUPPORTED, error,
                  "this build has no code for %.100s; build with -DQUANTCHECK_GPU_ARCHS=%d%s", gpu.name, capability,
                  capability > FIRST_WITH_FP8 ? "a" : "");
}
