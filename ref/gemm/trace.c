#include "environment.h"
#include "error.h"
#include "f32.h"
#include "gemm/problem.h"

qc_status qc_trace_sum(const qc_call *call, int64_t row, int64_t col, qc_sum_observer observe, void *context,
                       float *sum, qc_error *error) {
    bool is_dot = call && call->op && strcmp(call->op, "dot") == 0;
    qc_problem p;
    TRY(is_dot ? qc_check_dot_call(call, error) : qc_check_gemm_call(call, error));
    TRY(qc_pose_problem(call, &p, error));
    if (row < 0 || row >= p.m || col < 0 || col >= p.n || (is_dot && row != col) || p.is_integer || !sum)
        return REFUSE(error, "the product has no such sum of floats");
    p.m = p.n = 1; /* so that no table is made for one short sum */
    TRY(qc_prepare_to_compute(&p, error));
    p.observe = observe;
    p.observer_context = context;
    fenv_t callers = enter_ieee_mode();
    *sum = is_dot ? qc_run_chain(&p, row, row, 0, (qc_span){0, p.k}, qc_load_f32(call->in_c, row))
                  : qc_accumulate(&p, row, col);
    leave_ieee_mode(&callers);
    return QC_OK;
}
