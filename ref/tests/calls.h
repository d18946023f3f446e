/* Short ways to build operands and calls. All of it lasts as long as the test. */
#ifndef CALLS_H
#define CALLS_H

#include <float.h>
#include <math.h>
#include <quantcheck/fast.h>

#include "testing.h"

#define POISON 0xA5
#define DETERMINISTIC_MODES (QC_ROUND_DOWN + 1)

uint32_t to_bits(float value);
float from_bits(uint32_t bits);

/* A copy to override. */
qc_recipe *recipe_named(const char *name);
qc_recipe *cast_recipe(const char *element, qc_rounding rounding, qc_overflow overflow);
int recipe_count(void);
qc_recipe *recipe_number(int index);

/* Filled with POISON, and with `gap` bytes after each row. */
qc_tensor *new_strided(const char *type, int64_t rows, int64_t cols, int64_t gap);
qc_tensor *new_tensor(const char *type, int64_t rows, int64_t cols);
qc_tensor *filled(int64_t rows, int64_t cols, float value);
qc_tensor *f32_tensor(int64_t rows, int64_t cols, const float *values);
#define ROW(...) f32_tensor(1, LENGTH(((const float[]){__VA_ARGS__})), (const float[]){__VA_ARGS__})

typedef enum spread {
    MODERATE,   /* within a few binades of 1 */
    ANY_FINITE, /* runs of like size, from zeros and subnormals to the largest value */
    ANY_VALUE,  /* those, with a NaN or an Inf here and there */
    ANY_CODE,
} spread;

qc_tensor *randomized(qc_tensor *tensor, spread how);
qc_tensor *transposed(const qc_tensor *tensor);

uint32_t code_at(const qc_tensor *tensor, int64_t row, int64_t col);
float value_at(const qc_tensor *tensor, int64_t row, int64_t col);
void set_code(const qc_tensor *tensor, int64_t row, int64_t col, uint32_t code);
void set_value(const qc_tensor *tensor, int64_t row, int64_t col, float value);

/* Valid calls, with poisoned outputs. Given scales and the first multiplier are 1, and the history is empty. */
qc_call cast_call(const qc_recipe *recipe, const qc_tensor *x);
qc_call scale_call(const qc_recipe *recipe, const qc_tensor *amax);
qc_call quantize_call(const qc_recipe *recipe, const qc_tensor *x);
qc_call transcode_call(const qc_recipe *recipe, const qc_tensor *q, const qc_tensor *scale);
qc_call dequantize_call(qc_call quantized, const char *type);
qc_call swizzle_call(const qc_recipe *recipe, const qc_tensor *scale, int64_t batches);
qc_call unswizzle_call(qc_call swizzled);

/* Unscaled, under the model hopper in one chain. */
qc_call gemm_call(const qc_tensor *a, const qc_tensor *b, const char *out);

/* The same call with fresh outputs. */
qc_call with_new_outputs(qc_call call);

/* Each fails the test if the call is refused. */
qc_call run(qc_call call);
qc_call run_fast(qc_call call, qc_isa isa);
qc_call quantized(const qc_recipe *recipe, const qc_tensor *x);
const qc_tensor *decoded(qc_call quantized);

/* These compare the gaps between rows too. */
void expect_same(const qc_tensor *got, const qc_tensor *want, const char *what);
void expect_same_outputs(qc_call got, qc_call want, const char *what);

/* The tensor starts with these, in row-major order. */
void expect_codes(const qc_tensor *got, const uint32_t *want, int count, int line);
void expect_values(const qc_tensor *got, const qc_tensor *want, int line);
#define EXPECT_CODES(got, ...)                                                                                     \
    expect_codes(got, (const uint32_t[]){__VA_ARGS__}, LENGTH(((const uint32_t[]){__VA_ARGS__})), __LINE__)
#define EXPECT_VALUES(got, ...) expect_values(got, ROW(__VA_ARGS__), __LINE__)

#endif
