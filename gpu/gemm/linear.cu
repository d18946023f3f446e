// The wide kernels for linear epilogues, which are short enough to compile for many tiles.
#include "gemm/wide.cuh"

template <int ROWS, int N>
constexpr auto launcher = launch_tiles<WideTile<ROWS, N>, Epilogues::LINEAR>;

qc_status launch_linear(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    int n = plan.b_rows;
    if (job.scaling == QC_SCALING_BLOCK1X128)
        return launch_tiles<WideTile<128, 128>, Epilogues::LINEAR, WideTile<128, 128, true>>(job, target, error);
    if (plan.rows == 64)
        return (n == 64 ? launcher<64, 64> : n == 112 ? launcher<64, 112> : launcher<64, 128>)(job, target, error);
    return (n == 112   ? launcher<128, 112>
            : n == 128 ? launcher<128, 128>
            : n == 192 ? launcher<128, 192>
            : n == 224 ? launcher<128, 224>
                       : launcher<128, 256>)(job, target, error);
}
