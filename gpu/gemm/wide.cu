// The wide kernels for any epilogue.
#include "gemm/wide.cuh"

qc_status launch_wide(const Job &job, const Plan &plan, const Target &target, qc_error *error) {
    using Small = WideTile<128, 128>;
    using Large = WideTile<128, 256>;
    if (is_linear(job))
        return launch_linear(job, plan, target, error);
    if (!is_extended(job) && !job.experts.count)
        return (plan.b_rows == 128 ? launch_tiles<Small, Epilogues::GENERAL>
                                   : launch_tiles<Large, Epilogues::GENERAL>)(job, target, error);
    return (plan.b_rows == 128 ? launch_tiles<Small, Epilogues::EXTENDED, WideTile<128, 128, true>>
                               : launch_tiles<Large, Epilogues::EXTENDED>)(job, target, error);
}
