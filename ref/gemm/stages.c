/* A GEMM's sums apart from its epilogue. */
#include <quantcheck/sums.h>

#include "environment.h"
#include "error.h"
#include "gemm/problem.h"

qc_status qc_sum_at(const qc_call *call, int64_t row, int64_t col, float *sum, qc_error *error) {
    qc_problem p;
    TRY(qc_pose_gemm(call, &p, error));
    if (row < 0 || row >= p.m || col < 0 || col >= p.n)
        return REFUSE(error, "the sum lies outside the product");
    fenv_t callers = enter_ieee_mode();
    *sum = p.is_integer ? (float)qc_integer_sum(&p, row, col) : qc_accumulate(&p, row, col);
    leave_ieee_mode(&callers);
    return QC_OK;
}

qc_status qc_finish_sums(const qc_call *call, int64_t row, int64_t col, int64_t count, const float *sums,
                         uint32_t *codes, qc_error *error) {
    qc_problem p;
    TRY(qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, &p, error));
    if (!p.out || row < 0 || row >= p.m || col < 0 || count < 0 || col > p.n || count > p.n - col)
        return REFUSE(error, "the part lies outside out.d");
    if (p.out->encoding == QC_ENCODING_BITS)
        return REFUSE(error, "an i32 output is the sum itself, which a float cannot hold");
    fenv_t callers = enter_ieee_mode();
    for (int64_t i = 0; i < count; i++)
        codes[i] = qc_output_code(&p, row, col + i, sums[i]);
    leave_ieee_mode(&callers);
    return QC_OK;
}
