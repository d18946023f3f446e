/* Choosing the instruction set and the op. */
#include <quantcheck/fast.h>

#include "bits.h"
#include "environment.h"
#include "error.h"
#include "fast/formula/tile.h"
#include "ops.h"
#include "packing/stage.h"

extern const fast_approximate_kernels fast_approximate_portable, fast_approximate_avx2, fast_approximate_avx512;
extern const fast_bf16_kernels fast_bf16_portable, fast_bf16_avx2, fast_bf16_avx512;
extern const fast_convert_kernels fast_convert_portable, fast_convert_avx2, fast_convert_avx512;
extern const fast_datapath_kernels fast_datapath_portable, fast_datapath_avx2, fast_datapath_avx512;
extern const fast_formula_kernels fast_formula_portable, fast_formula_avx2, fast_formula_avx512;
extern const fast_gemm_kernels fast_gemm_portable, fast_gemm_avx2, fast_gemm_avx512;
extern const fast_scale_kernels fast_scale_portable, fast_scale_avx2, fast_scale_avx512;

static const fast_kernels kernels_by_isa[] = {
    {&fast_convert_portable, &fast_scale_portable, &fast_gemm_portable, &fast_bf16_portable,
     &fast_approximate_portable, &fast_formula_portable, &fast_datapath_portable},
#ifdef __x86_64__
    {&fast_convert_avx2, &fast_scale_avx2, &fast_gemm_avx2, &fast_bf16_avx2, &fast_approximate_avx2,
     &fast_formula_avx2, &fast_datapath_avx2},
    {&fast_convert_avx512, &fast_scale_avx512, &fast_gemm_avx512, &fast_bf16_avx512, &fast_approximate_avx512,
     &fast_formula_avx512, &fast_datapath_avx512},
#endif
};

qc_isa qc_best_isa(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return QC_ISA_PORTABLE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return avx512 ? QC_ISA_AVX512 : QC_ISA_AVX2;
#else
    return QC_ISA_PORTABLE;
#endif
}

const char *qc_isa_name(qc_isa isa) {
    return isa == QC_ISA_AVX512 ? "AVX-512" : isa == QC_ISA_AVX2 ? "AVX2" : "portable C";
}

const fast_kernels *fast_best_kernels(void) {
    return &kernels_by_isa[qc_best_isa()];
}

/* fast.h promises this order: each instruction set includes those before it. */
static bool runs_here(qc_isa isa) {
    return (unsigned)isa <= qc_best_isa();
}

int64_t qc_fast_fma_loop(qc_isa isa, int64_t repeats) {
    return runs_here(isa) ? kernels_by_isa[isa].gemm->fma_loop(repeats) : 0;
}

typedef qc_status (*fast_op)(const fast_kernels *kernels, const qc_call *call, qc_error *error);

static fast_op find_op(const qc_call *call) {
    static const struct {
        const char *name;
        fast_op run;
    } ops[] = {
        {"cast", fast_cast},           {"scale", fast_scale},
        {"quantize", fast_quantize},   {"dequantize", fast_dequantize},
        {"transcode", fast_transcode}, {"swizzle", fast_swizzle},
        {"unswizzle", fast_unswizzle}, {"approximate", fast_approximate},
        {"gemm", fast_multiply},       {"grouped-gemm", fast_multiply_groups},
    };
    if (qc_has_formula(call) && call->op && strcmp(call->op, "quantize") == 0)
        return fast_quantize_by_formula;
    for (size_t i = 0; call && call->op && i < COUNT_OF(ops); i++)
        if (strcmp(ops[i].name, call->op) == 0)
            return ops[i].run;
    return NULL;
}

bool qc_fast_covers(const qc_call *call) {
    fast_op run = find_op(call);
    if (run == fast_multiply || run == fast_multiply_groups)
        return fast_covers_product(call);
    return run == fast_quantize_by_formula ? fast_covers_formula(call) : run != NULL;
}

static qc_status run_unpacked(const qc_call *call, const void *isa, qc_error *error) {
    return qc_fast_run(call, *(const qc_isa *)isa, error);
}

qc_status qc_fast_run(const qc_call *call, qc_isa isa, qc_error *error) {
    if (!runs_here(isa)) {
        qc_describe(error, "this processor has no %s", qc_isa_name(isa));
        return QC_UNSUPPORTED;
    }
    if (qc_packs_outputs(call) && call->op && strcmp(call->op, "quantize") == 0)
        return qc_quantize_and_pack(call, run_unpacked, &isa, error);
    fast_op run = find_op(call);
    if (!run)
        return qc_run(call, error);
    fenv_t callers = enter_ieee_mode();
    qc_status status = run(&kernels_by_isa[isa], call, error);
    leave_ieee_mode(&callers);
    return status;
}
