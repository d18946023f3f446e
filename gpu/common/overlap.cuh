// Programmatic dependent launch: a kernel starts, and loads what it can, while the one before it is still running.
#pragma once

#include <cuda_runtime.h>

// Lets the next kernel start once every thread block of this one has got here.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Returns when the kernel before has ended and its writes are visible. In a plain launch it does nothing.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline bool can_overlap() {
    int device = 0;
    int major = 0;
    return cudaGetDevice(&device) == cudaSuccess &&
           cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device) == cudaSuccess && major >= 9;
}

// With `overlap`, the kernel must call await_previous_kernel before it touches what the one before writes.
template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, cudaStream_t stream,
                   bool overlap, const Arguments &...arguments) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {blocks, threads, 0, stream, &attribute, overlap && can_overlap() ? 1U : 0U};
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}
