/* The reference's answers, with OpenMP and vector instructions. No bit depends on either. */
#ifndef QUANTCHECK_FAST_H
#define QUANTCHECK_FAST_H

#include <quantcheck/reference.h>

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

#endif
