// The linker's --wrap sends the library's calls here.
#include "paper_gpu.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>

PaperGpu paper_gpu;

namespace {
constexpr size_t SHARED_BYTES_UNASKED = 48 << 10;

std::map<const void *, size_t> shared_bytes_asked;

#define REQUIRE(condition) ((condition) ? void() : void(paper_gpu.complaint = #condition))

void check_extents(dim3 blocks, dim3 threads) {
    uint64_t in_block = uint64_t{threads.x} * threads.y * threads.z;
    REQUIRE(blocks.x >= 1 && blocks.y >= 1 && blocks.z >= 1);
    REQUIRE(blocks.x <= INT32_MAX && blocks.y <= UINT16_MAX && blocks.z <= UINT16_MAX);
    REQUIRE(in_block >= 1 && in_block <= 1024);
    paper_gpu.launches++;
}

CUresult check_tensor_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *data,
                          const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
                          const cuuint32_t *, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
                          CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
    REQUIRE(paper_gpu.capability >= 90);
    REQUIRE(type == CU_TENSOR_MAP_DATA_TYPE_UINT8 && swizzle == CU_TENSOR_MAP_SWIZZLE_128B);
    REQUIRE(reinterpret_cast<uintptr_t>(map) % 64 == 0);
    REQUIRE(data && reinterpret_cast<uintptr_t>(data) % 16 == 0);
    REQUIRE(box[0] % 16 == 0 && box[0] <= 128);
    for (cuuint32_t i = 0; i < rank; i++) {
        REQUIRE(extents[i] >= 1 && extents[i] <= UINT64_C(1) << 32);
        REQUIRE(box[i] >= 1 && box[i] <= 256);
        REQUIRE(i == 0 || (strides[i - 1] % 16 == 0 && strides[i - 1] < UINT64_C(1) << 40));
    }
    return CUDA_SUCCESS;
}
} // namespace

extern "C" {
cudaError_t __wrap_cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t __wrap_cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t __wrap_cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    const std::map<cudaDeviceAttr, int> known = {{cudaDevAttrComputeCapabilityMajor, paper_gpu.capability / 10},
                                                 {cudaDevAttrComputeCapabilityMinor, paper_gpu.capability % 10},
                                                 {cudaDevAttrMultiProcessorCount, paper_gpu.multiprocessors}};
    *value = known.at(attribute);
    return cudaSuccess;
}

cudaError_t __wrap_cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
        REQUIRE(value >= 0 && static_cast<size_t>(value) <= paper_gpu.most_shared_bytes);
        shared_bytes_asked[kernel] = value;
    }
    return cudaSuccess;
}

cudaError_t __wrap_cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned, unsigned long long,
                                                    cudaDriverEntryPointQueryResult *) {
    decltype(&cuTensorMapEncodeTiled) encode = check_tensor_map;
    *function = reinterpret_cast<void *>(encode);
    return std::string(name) == "cuTensorMapEncodeTiled" ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t __wrap_cudaMemsetAsync(void *data, int, size_t bytes, cudaStream_t) {
    REQUIRE(data || bytes == 0);
    return cudaSuccess;
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **) {
    check_extents(config->gridDim, config->blockDim);
    REQUIRE(config->dynamicSmemBytes <= std::max(shared_bytes_asked[kernel], SHARED_BYTES_UNASKED));
    REQUIRE(config->numAttrs == 0 || paper_gpu.capability >= 90);
    for (unsigned i = 0; i < config->numAttrs; i++) {
        unsigned cluster = config->attrs[i].val.clusterDim.x;
        if (config->attrs[i].id == cudaLaunchAttributeClusterDimension)
            REQUIRE(cluster >= 1 && cluster <= 8 && config->gridDim.x % cluster == 0);
    }
    return cudaSuccess;
}

// A launch with <<< >>> calls this first, and goes no further unless it gives 0.
unsigned __wrap___cudaPushCallConfiguration(dim3 blocks, dim3 threads, size_t shared_bytes, cudaStream_t) {
    check_extents(blocks, threads);
    REQUIRE(shared_bytes <= paper_gpu.most_shared_bytes);
    return 1;
}
}
