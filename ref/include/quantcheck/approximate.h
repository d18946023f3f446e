/* NVIDIA's approximate instructions, to the bit. They are known for Hopper alone: another GPU may differ.
 *
 * Every NaN that they give is 0x7FFFFFFF. The scalar functions are called once an element, so unlike the ops they
 * do not set the floating-point mode: they need the default one, with no flushing and rounding to nearest. */
#ifndef QUANTCHECK_APPROXIMATE_H
#define QUANTCHECK_APPROXIMATE_H

#include <quantcheck/call.h>

/* The special-function unit itself. Subnormal inputs and results become zeros of their sign. */
QC_EXTERN float qc_rcp_approx_ftz(float x);
QC_EXTERN float qc_rsqrt_approx_ftz(float x);
QC_EXTERN float qc_sqrt_approx_ftz(float x);
QC_EXTERN float qc_ex2_approx_ftz(float x);

/* The forms that keep subnormals, by scaling around the four above. */
QC_EXTERN float qc_rcp_approx(float x);
QC_EXTERN float qc_rsqrt_approx(float x);
QC_EXTERN float qc_sqrt_approx(float x);
QC_EXTERN float qc_ex2_approx(float x);

/* x / y. Triton's `/` is div.full. div.approx gives 0, or NaN for an infinite x, where |y| is above 2^126. */
QC_EXTERN float qc_div_full(float x, float y);
QC_EXTERN float qc_div_approx(float x, float y);
QC_EXTERN float qc_div_full_ftz(float x, float y);
QC_EXTERN float qc_div_approx_ftz(float x, float y);

/* CUDA 13.0's expf. Its __expf and Triton's exp are qc_ex2_approx(x * 0x1.715476p0F). */
QC_EXTERN float qc_expf(float x);

/* One of the functions above, by its name in PTX. It has one of the two pointers. */
typedef struct qc_instruction {
    const char *name;
    float (*unary)(float x);
    float (*binary)(float x, float y);
} qc_instruction;

/* NULL past the last instruction, or for an unknown name. */
QC_EXTERN const qc_instruction *qc_instruction_at(size_t index);
QC_EXTERN const qc_instruction *qc_instruction_find(const char *name);

#endif
