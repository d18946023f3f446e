/* A plug-in that changes the floating-point modes as it loads, as one linked with -ffast-math does, and on every
 * OpenMP thread whenever it is asked anything. Its cast from f32 computes in those modes. */
#include <fenv.h>
#include <quantcheck/backend.h>
#include <quantcheck/reference.h>
#include <stdlib.h>
#include <string.h>

#define X86_FLUSH_BITS 0x8040
#define ARM_FLUSH_BIT (1U << 24)

__attribute__((constructor)) static void change_modes(void) {
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | X86_FLUSH_BITS);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)(ARM_FLUSH_BIT | FE_UPWARD)));
#endif
}

static qc_status supports(void *state, const qc_call *call, qc_error *reason) {
    (void)state, (void)call, (void)reason;
    if (getenv("ON_EVERY_THREAD")) {
#pragma omp parallel
        change_modes();
    }
    return QC_OK;
}

static qc_status run(void *state, const qc_call *call, qc_error *error) {
    (void)state;
    qc_status status = qc_run(call, error);
    if (status != QC_OK || strcmp(call->op, "cast") != 0 || strcmp(call->in_x->type, "f32") != 0)
        return status;
    const qc_format *f32 = qc_format_find("f32");
    const qc_format *element = qc_format_find(call->out_q->type);
    for (int64_t row = 0; row < call->in_x->rows; row++)
        for (int64_t col = 0; col < call->in_x->cols; col++) {
            volatile float one = 1;
            float value = qc_decode(f32, qc_load(call->in_x, f32, row, col)) * one;
            qc_store(call->out_q, element, row, col,
                     qc_encode(element, value, call->recipe->rounding, call->recipe->overflow, 0));
        }
    return QC_OK;
}

const qc_backend quantcheck_backend = {QC_BACKEND_SIZES, .name = "flushing", .supports = supports, .run = run};
