/* The reference's answers, with OpenMP and vector instructions. No bit depends on either. */
#ifndef QUANTCHECK_FAST_H
#define QUANTCHECK_FAST_H

#include <quantcheck/gemm.h>

typedef enum qc_isa {
    QC_ISA_PORTABLE,
    QC_ISA_AVX2,
    QC_ISA_AVX512,
} qc_isa;

/* This processor runs every instruction set up to the best. */
QC_EXTERN qc_isa qc_best_isa(void);
QC_EXTERN const char *qc_isa_name(qc_isa isa);

/* As qc_run. It may allocate a little memory, and gives QC_FAILED without it. */
QC_EXTERN qc_status qc_fast_run(const qc_call *call, qc_isa isa, qc_error *error);

/* False if qc_fast_run hands this op to the scalar code, so that comparing the two would show nothing. */
QC_EXTERN bool qc_fast_covers(const qc_call *call);

/* What one sum of a GEMM should come to before any rounding, bias or activation, and how far off it may be. */
typedef struct qc_enclosure {
    double value;  /* with every scale applied. It is exact but for double's own rounding, which `radius` covers */
    double radius; /* for the call's accumulator in any order, or with no model, for the coarsest that is known */
} qc_enclosure;

/* Fills `rows` rows of enclosures, one for each row of B, for a call of the op gemm. */
QC_EXTERN qc_status qc_fast_enclose(const qc_call *call, int64_t first_row, int64_t rows, qc_enclosure *enclosures,
                                    qc_error *error);

/* Runs independent fp32 FMAs on this thread, and returns how many. Timing it gives the core's peak. */
QC_EXTERN int64_t qc_fast_fma_loop(qc_isa isa, int64_t repeats);

#endif
