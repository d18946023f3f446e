// The pass before a masked or contiguous grouped GEMM: one block checks the list, and finds each expert's rows.
#include "gemm/kernels.cuh"

namespace {
constexpr int THREADS = 1024;

__device__ __forceinline__ void list_counts(const Job &job, int *first_wrong) {
    const Experts &experts = job.experts;
    int room = job.whole.a.rows / experts.count;
    for (int expert = threadIdx.x; expert < experts.count; expert += THREADS) {
        int count = experts.counts[expert];
        if (count < 0 || count > room)
            atomicMin(first_wrong, expert);
        else
            experts.list->runs()[expert] = {expert * room, expert * room + count, expert};
    }
}

// Gives the number of runs.
__device__ __forceinline__ int list_row_groups(const Job &job, int *first_wrong) {
    __shared__ int starts_in_warp[THREADS / 32];
    const int32_t *groups = job.experts.row_groups;
    int rows = job.whole.a.rows;
    int listed = 0;
    for (int row = threadIdx.x; row - static_cast<int>(threadIdx.x) < rows; row += THREADS) {
        int expert = row < rows ? groups[row] : -1;
        if (expert < -1 || expert >= job.experts.count)
            atomicMin(first_wrong, row);
        bool starts = row < rows && (row == 0 || groups[row - 1] != expert);
        uint32_t starters = __ballot_sync(~0U, starts);
        if (threadIdx.x % 32 == 0)
            starts_in_warp[threadIdx.x / 32] = __popc(starters);
        __syncthreads();
        int index = listed + __popc(starters << (31 - threadIdx.x % 32)) - 1;
        for (unsigned warp = 0; warp < threadIdx.x / 32; warp++)
            index += starts_in_warp[warp];
        ExpertRun &run = job.experts.list->runs()[index];
        if (starts)
            run.first = row, run.expert = expert;
        if (row < rows && (row + 1 == rows || groups[row + 1] != expert))
            run.end = row + 1;
        listed += __syncthreads_count(starts);
    }
    return listed;
}

__global__ void __launch_bounds__(THREADS) list_runs_kernel(const __grid_constant__ Job job) {
    __shared__ int first_wrong;
    if (threadIdx.x == 0)
        first_wrong = INT32_MAX;
    __syncthreads();
    await_previous_kernel();
    let_next_kernel_start();
    int count = job.experts.count;
    if (job.experts.counts)
        list_counts(job, &first_wrong);
    else
        count = list_row_groups(job, &first_wrong);
    __syncthreads();
    if (threadIdx.x == 0)
        *job.experts.list = first_wrong == INT32_MAX ? RunList{0, count} : RunList{first_wrong + 1, 0};
}
} // namespace

qc_status launch_list_runs(const Job &job, const Target &target, qc_error *error) {
    return start(list_runs_kernel, {dim3(1), THREADS}, target, error, job);
}
