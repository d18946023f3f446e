// The pass before a masked or contiguous grouped GEMM: one block checks the list, and cuts each expert's rows into
// runs that fit a tile.
#include "gemm/kernels.cuh"

namespace {
constexpr int THREADS = 512;
constexpr int ROWS_EACH = 16; // of a thread, whose loads overlap

// By the whole block. Gives `so_far` joined with the values of all earlier threads, and leaves those of all there.
template <class Join>
__device__ __forceinline__ int scan(int value, int *so_far, Join join) {
    __shared__ int of_warp[THREADS / 32];
    int lane = threadIdx.x % 32;
    for (int step = 1; step < 32; step *= 2) {
        int earlier = __shfl_up_sync(~0U, value, step);
        value = lane >= step ? join(earlier, value) : value;
    }
    __syncthreads();
    if (lane == 31)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    int in_warp = __shfl_up_sync(~0U, value, 1);
    int before = 0;
#pragma unroll
    for (unsigned warp = 0; warp < THREADS / 32; warp++) {
        before = warp == threadIdx.x / 32 ? *so_far : before;
        *so_far = join(*so_far, of_warp[warp]);
    }
    return lane ? join(before, in_warp) : before;
}

__device__ __forceinline__ int take_places(int count, int *listed) {
    return scan(count, listed, [](int a, int b) { return a + b; });
}

// These two give the number of runs.
__device__ __forceinline__ int list_counts(const Job &job, int *first_wrong) {
    const Experts &experts = job.experts;
    int room = job.whole.a.rows / experts.count;
    int listed = 0;
    for (int first = 0; first < experts.count; first += THREADS) {
        int expert = first + threadIdx.x;
        int count = expert < experts.count ? experts.counts[expert] : 0;
        if (count < 0 || count > room) {
            atomicMin(first_wrong, expert);
            count = 0;
        }
        ExpertRun *to = experts.list->runs() + take_places((count + MOST_RUN_ROWS - 1) / MOST_RUN_ROWS, &listed);
        for (int row = 0; row < count; row += MOST_RUN_ROWS)
            *to++ = {expert * room + row, expert * room + min(row + MOST_RUN_ROWS, count), expert};
    }
    return listed;
}

__device__ __forceinline__ int list_row_groups(const Job &job, int *first_wrong) {
    int rows = job.whole.a.rows;
    int listed = 0;
    int last_change = 0;
    for (int first = 0; first < rows; first += THREADS * ROWS_EACH) {
        int top = first + threadIdx.x * ROWS_EACH;
        int around[ROWS_EACH + 2];
        const int *experts = around + 1;
#pragma unroll
        for (int i = -1; i <= ROWS_EACH; i++)
            around[i + 1] = top + i >= 0 && top + i < rows ? job.experts.row_groups[top + i] : -1;
        int change = 0;
#pragma unroll
        for (int i = 0; i < ROWS_EACH; i++) {
            if (experts[i] < -1 || experts[i] >= job.experts.count)
                atomicMin(first_wrong, top + i);
            change = experts[i] != experts[i - 1] ? top + i : change;
        }
        change = scan(change, &last_change, [](int a, int b) { return max(a, b); });
        uint32_t starts = 0;
        uint32_t ends = 0;
#pragma unroll
        for (int i = 0; i < ROWS_EACH; i++) {
            change = experts[i] != experts[i - 1] ? top + i : change;
            unsigned within = static_cast<unsigned>(top + i - change) % MOST_RUN_ROWS;
            starts |= (experts[i] >= 0 && within == 0) << i;
            ends |= (experts[i] >= 0 && (within == MOST_RUN_ROWS - 1 || experts[i + 1] != experts[i])) << i;
        }
        int index = take_places(__popc(starts), &listed) - 1;
        ExpertRun *runs = job.experts.list->runs();
#pragma unroll
        for (int i = 0; i < ROWS_EACH; i++) {
            if (starts >> i & 1)
                runs[++index].first = top + i;
            if (ends >> i & 1)
                runs[index].end = top + i + 1, runs[index].expert = experts[i];
        }
    }
    return listed;
}

__global__ void __launch_bounds__(THREADS) list_runs_kernel(const __grid_constant__ Job job) {
    __shared__ int first_wrong;
    if (threadIdx.x == 0)
        first_wrong = INT32_MAX;
    __syncthreads();
    let_next_kernel_start();
    await_previous_kernel();
    int count = job.experts.counts ? list_counts(job, &first_wrong) : list_row_groups(job, &first_wrong);
    __syncthreads();
    if (threadIdx.x == 0) {
        *job.status = first_wrong == INT32_MAX ? 0 : first_wrong + 1;
        *job.experts.list = {*job.status, *job.status ? 0 : count};
    }
}
} // namespace

qc_status launch_list_runs(const Job &job, const Target &target, qc_error *error) {
    return start(list_runs_kernel, {dim3(1), THREADS}, target, error, job);
}
