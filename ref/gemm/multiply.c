/* The ops dot and gemm. */
#include "environment.h"
#include "error.h"
#include "f32.h"
#include "gemm/problem.h"

qc_status qc_dot(const qc_call *call, qc_error *error) {
    qc_problem p;
    TRY(qc_check_dot_call(call, error));
    TRY(qc_pose_problem(call, &p, error));
    TRY(qc_prepare_to_compute(&p, error));
    fenv_t callers = enter_ieee_mode();
    for (int64_t i = 0; i < p.m; i++)
        qc_store_f32(call->out_d, i, qc_run_chain(&p, i, i, 0, (qc_span){0, p.k}, qc_load_f32(call->in_c, i)));
    leave_ieee_mode(&callers);
    return QC_OK;
}

static bool is_swiglu(const qc_problem *p) {
    return p->call->gemm->epilogue == QC_EPILOGUE_SWIGLU;
}

static void compute_swiglu_block(const qc_problem *p, int64_t row, int64_t col) {
    float gates[QC_SWIGLU_BLOCK];
    float ups[QC_SWIGLU_BLOCK];
    for (int i = 0; i < QC_SWIGLU_BLOCK; i++) {
        gates[i] = qc_accumulate(p, row, col + i);
        ups[i] = qc_accumulate(p, row, p->n / 2 + col + i);
    }
    qc_finish_swiglu(p, row, col, gates, ups);
}

static void compute(const qc_problem *p, qc_span rows, qc_span cols) {
    fenv_t callers = enter_ieee_mode();
    for (int64_t row = rows.begin; row < rows.end; row++)
        for (int64_t col = cols.begin; col < cols.end; col += is_swiglu(p) ? QC_SWIGLU_BLOCK : 1)
            if (is_swiglu(p))
                compute_swiglu_block(p, row, col);
            else if (p->is_integer)
                qc_finish_integer(p, row, col, qc_integer_sum(p, row, col));
            else
                qc_finish_output(p, row, col, qc_accumulate(p, row, col));
    leave_ieee_mode(&callers);
}

qc_status qc_multiply(const qc_call *call, qc_error *error) {
    qc_problem p;
    TRY(qc_pose_gemm(call, &p, error));
    compute(&p, (qc_span){0, p.m}, (qc_span){0, is_swiglu(&p) ? p.n / 2 : p.n});
    return QC_OK;
}

qc_status qc_multiply_part(const qc_call *call, int64_t row, int64_t col, int64_t count, qc_error *error) {
    qc_problem p;
    TRY(qc_pose_gemm(call, &p, error));
    int64_t cols = is_swiglu(&p) ? p.n / 2 : p.n;
    if (row < 0 || row >= p.m || col < 0 || count < 0 || col > cols || count > cols - col ||
        (is_swiglu(&p) && (col % QC_SWIGLU_BLOCK || count % QC_SWIGLU_BLOCK)))
        return REFUSE(error, "the part lies outside the output, or cuts a SwiGLU block");
    compute(&p, (qc_span){row, row + 1}, (qc_span){col, col + count});
    return QC_OK;
}
