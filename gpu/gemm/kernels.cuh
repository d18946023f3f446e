// The launchers, one for each family of kernels.
#pragma once

#include "common/overlap.cuh"
#include "gemm/plan.cuh"

struct Target {
    cudaStream_t stream;
    int capability;
    int sms; // those that the call may use
};

qc_status launch_gemv(const Job &job, const Plan &plan, const Target &target, qc_error *error);
qc_status launch_narrow(const Job &job, const Plan &plan, const Target &target, qc_error *error);
qc_status launch_wide(const Job &job, const Plan &plan, const Target &target, qc_error *error);
qc_status launch_linear(const Job &job, const Plan &plan, const Target &target, qc_error *error);
qc_status launch_grouped(const Job &job, const Target &target, qc_error *error);
qc_status launch_dot(const Job &job, const Target &target, qc_error *error);
qc_status launch_plain(const Job &job, const Plan &plan, const Target &target, qc_error *error);

size_t grouped_workspace_bytes(); // with the status word first

// Copies a factor into aligned rows of the type that is multiplied. `widens` is the job's widens_b, for B.
qc_status launch_repack(const Factor &from, const Encoding &encoding, int k, bool widens, uint8_t *to,
                        int64_t to_stride, const Target &target, qc_error *error);

// Of int8, modulo 2^32.
qc_status launch_row_sums(const Factor &factor, int k, int32_t *sums, const Target &target, qc_error *error);

// Fills the job's list of runs from its counts or its rows' experts. If one of those is out of range, there are
// none.
qc_status launch_list_runs(const Job &job, const Target &target, qc_error *error);

struct Grid {
    dim3 blocks;
    unsigned threads;
    size_t shared_bytes;
    unsigned cluster;
};

// Every kernel here calls await_previous_kernel before it reads or writes an operand.
template <class... Parameters, class... Arguments>
qc_status start(void (*kernel)(Parameters...), const Grid &grid, const Target &target, qc_error *error,
                const Arguments &...arguments) {
    if (grid.shared_bytes > 0)
        RETURN_UNLESS_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                static_cast<int>(grid.shared_bytes)));
    cudaLaunchAttribute attributes[2] = {{cudaLaunchAttributeProgrammaticStreamSerialization},
                                         {cudaLaunchAttributeClusterDimension}};
    attributes[0].val.programmaticStreamSerializationAllowed = 1;
    attributes[1].val.clusterDim = {grid.cluster, 1, 1};
    unsigned count = target.capability < HOPPER ? 0 : grid.cluster > 1 ? 2 : 1;
    cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes, target.stream, attributes, count};
    return cuda_status(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a GEMM kernel", error);
}
