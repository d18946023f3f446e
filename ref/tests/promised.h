/* What was promised to programs and plug-ins that are already built. Rows may be added, and never changed. */
#ifndef PROMISED_H
#define PROMISED_H

#include <quantcheck/approximate.h>
#include <quantcheck/backend.h>
#include <quantcheck/fast.h>
#include <quantcheck/flags.h>
#include <quantcheck/row_sums.h>
#include <quantcheck/sums.h>
#include <quantcheck/trace.h>
#include <quantcheck/traits.h>

typedef struct promise {
    const char *what;
    int64_t found, promised;
} promise;

// clang-format off
#define SIZE(bytes) {"the size of " NAME_OF(STRUCT), sizeof(STRUCT), bytes}
#define VALUE(name, value) {#name, name, value}

/* A field whose type has changed is found at -1. */
#define AT(offset, field, ...) \
    {"the offset of " NAME_OF(STRUCT) "." #field, \
     __builtin_types_compatible_p(__typeof__(((STRUCT *)0)->field), __VA_ARGS__) ? (int64_t)offsetof(STRUCT, field) : -1, \
     offset}
#define NAME_OF(name) QUOTED(name)
#define QUOTED(name) #name

static const promise promises[] = {
#define STRUCT qc_error
    SIZE(1024), AT(0, message, char[1024]),
#undef STRUCT
#define STRUCT qc_tensor
    SIZE(80), AT(0, size, size_t), AT(8, type, const char *), AT(16, data, void *), AT(24, rows, int64_t),
    AT(32, cols, int64_t), AT(40, stride, int64_t),
#undef STRUCT
#define STRUCT qc_recipe
    SIZE(288), AT(0, size, size_t), AT(8, name, const char *), AT(16, element, const char *),
    AT(24, rounding, qc_rounding), AT(28, overflow, qc_overflow), AT(32, seed, uint64_t), AT(40, method, qc_method),
    AT(44, nan, qc_nan_policy), AT(48, block_rows, int64_t), AT(56, block_cols, int64_t),
    AT(64, scale_order, qc_order), AT(68, element_order, qc_order), AT(72, limit, float), AT(76, amax_floor, float),
    AT(80, scale_floor, float), AT(84, zero_scale, float), AT(88, pow2, int32_t), AT(92, cap_at_input, int32_t),
    AT(96, rule, qc_rule), AT(100, carry_nan, int32_t), AT(104, scale_rounding, qc_rounding),
    AT(108, global, qc_global), AT(112, history, int64_t), AT(120, steps, int64_t), AT(128, margin, int32_t),
    AT(132, most_recent, int32_t), AT(136, direction, qc_direction), AT(140, warps, int32_t),
    AT(144, layout, const char *), AT(152, pad_rows, int64_t), AT(160, scale_type, const char *),
    AT(168, full_range, int32_t), AT(172, hold_at_zero, int32_t), AT(176, formula, const char *),
    AT(184, packing, const char *), AT(192, hadamard, int64_t), AT(200, own_layout, qc_own_layout),
    AT(224, own_names, const qc_own_name *),
#undef STRUCT
#define STRUCT qc_own_layout
    SIZE(24), AT(0, row_tile, int32_t), AT(4, col_tile, int32_t), AT(8, digits, uint16_t[8]),
#undef STRUCT
#define STRUCT qc_own_name
    SIZE(256), AT(0, key, const char *), AT(8, name, char[64]), AT(72, definition, char[184]),
#undef STRUCT
#define STRUCT qc_placed_digit
    SIZE(24), AT(0, axis, char), AT(8, unit, int64_t), AT(16, radix, int64_t),
#undef STRUCT
#define STRUCT qc_format_alias
    SIZE(16), AT(0, name, const char *), AT(8, format, const qc_format *),
#undef STRUCT
#define STRUCT qc_arithmetic
    SIZE(176), AT(0, size, size_t), AT(8, model, const char *), AT(16, block_length, int32_t),
    AT(20, fraction_bits, int32_t), AT(24, result_bits, int32_t), AT(28, scale_at, qc_scale_point),
    AT(32, promote, int64_t), AT(40, split, int64_t), AT(48, lanes, int64_t), AT(56, reduce, qc_reduction),
    AT(60, alpha, qc_alpha_order), AT(64, addends, qc_addend_order), AT(68, fused, int32_t),
    AT(72, approximate, int32_t), AT(76, unexplained, int32_t), AT(80, chain_scale, qc_alpha_order),
    AT(84, narrow_partials, int32_t), AT(88, datapath, qc_datapath),
#undef STRUCT
#define STRUCT qc_datapath
    SIZE(24), AT(0, align, uint8_t), AT(1, sum_rounding, uint8_t), AT(2, normalized, uint8_t), AT(3, join, uint8_t),
    AT(4, joins_like_sums, uint8_t), AT(5, c_at, uint8_t), AT(6, interleaved, uint8_t), AT(7, sum_type, uint8_t),
    AT(8, flush_inputs, uint8_t), AT(9, flush_results, uint8_t), AT(10, signed_zeros, uint8_t),
    AT(11, overflow, uint8_t), AT(12, group_length, int32_t), AT(16, step, qc_block_step),
#undef STRUCT
#define STRUCT qc_traced_sum
    AT(0, terms, const qc_factor *), AT(8, count, int), AT(12, is_fused, bool), AT(13, ends_with_c, bool),
    AT(16, sum, double), AT(24, last_place, int), AT(28, is_tiny, bool), AT(29, overflows, bool), AT(32, result, float),
#undef STRUCT
#define STRUCT qc_factor
    SIZE(16), AT(0, value, double), AT(8, exponent, int),
#undef STRUCT
#define STRUCT qc_gemm
    SIZE(192), AT(0, size, size_t), AT(8, scaling, qc_scaling), AT(12, epilogue, qc_epilogue),
    AT(16, variant, char[64]), AT(80, in_place, int32_t), AT(88, sm_margin, int64_t),
#undef STRUCT
#define STRUCT qc_call
    SIZE(520), AT(0, size, size_t), AT(8, op, const char *), AT(16, recipe, const qc_recipe *),
    AT(24, batches, int64_t), AT(32, in_x, const qc_tensor *), AT(40, in_amax, const qc_tensor *),
    AT(48, in_q, const qc_tensor *), AT(56, in_scale, const qc_tensor *),
    AT(64, in_global_scale, const qc_tensor *), AT(72, in_global_divisor, const qc_tensor *),
    AT(80, in_history, const qc_tensor *), AT(88, in_multiplier, const qc_tensor *),
    AT(96, out_x, const qc_tensor *), AT(104, out_q, const qc_tensor *), AT(112, out_scale, const qc_tensor *),
    AT(120, out_q_columnwise, const qc_tensor *), AT(128, out_scale_columnwise, const qc_tensor *),
    AT(136, out_global_scale, const qc_tensor *), AT(144, out_history, const qc_tensor *),
    AT(152, out_multiplier, const qc_tensor *), AT(160, gemm, const qc_gemm *),
    AT(168, arithmetic, const qc_arithmetic *), AT(176, host_groups, const int32_t *),
    AT(184, in_a, const qc_tensor *), AT(192, in_b, const qc_tensor *), AT(200, in_c, const qc_tensor *),
    AT(208, in_scale_a, const qc_tensor *), AT(216, in_scale_b, const qc_tensor *),
    AT(224, in_alpha, const qc_tensor *), AT(232, in_bias, const qc_tensor *),
    AT(240, in_residual, const qc_tensor *), AT(248, in_groups, const qc_tensor *),
    AT(256, out_d, const qc_tensor *), AT(264, instruction, const char *), AT(272, in_y, const qc_tensor *),
    AT(280, in_zero_point, const qc_tensor *), AT(288, out_zero_point, const qc_tensor *),
    AT(296, in_counts, const qc_tensor *), AT(304, operands, const qc_operand *), AT(312, operand_count, int64_t),
    AT(320, in_scale_d, const qc_tensor *), AT(328, in_zero_point_a, const qc_tensor *),
    AT(336, in_zero_point_b, const qc_tensor *), AT(344, in_row_groups, const qc_tensor *),
    AT(352, out_global_scale_columnwise, const qc_tensor *),
#undef STRUCT
#define STRUCT qc_operand
    SIZE(16), AT(0, name, const char *), AT(8, tensor, const qc_tensor *),
#undef STRUCT
#define STRUCT qc_device
    SIZE(784), AT(0, size, size_t), AT(8, name, char[128]), AT(136, driver, char[128]),
    AT(264, libraries, char[256]), AT(520, cache_bytes, int64_t),
#undef STRUCT
#define STRUCT qc_declaration
    SIZE(280), AT(0, size, size_t), AT(8, arithmetic, qc_arithmetic *), AT(16, kernel, char[128]),
    AT(144, emulated, int64_t), AT(152, needs_zero_padding, int64_t),
#undef STRUCT
#define STRUCT qc_backend
    AT(0, size, size_t), AT(8, call_size, size_t), AT(16, recipe_size, size_t), AT(24, tensor_size, size_t),
    AT(32, gemm_size, size_t), AT(40, arithmetic_size, size_t), AT(48, name, const char *),
    AT(56, summary, const char *), AT(64, strict, int64_t),
    AT(72, open, qc_status (*)(int, void **, qc_device *, qc_error *)), AT(80, close, void (*)(void *)),
    AT(88, supports, qc_status (*)(void *, const qc_call *, qc_error *)),
    AT(96, declare, qc_status (*)(void *, const qc_call *, qc_declaration *, qc_error *)),
    AT(104, run, qc_status (*)(void *, const qc_call *, qc_error *)),
    AT(112, allocate, qc_status (*)(void *, size_t, void **, qc_error *)),
    AT(120, release, void (*)(void *, void *)),
    AT(128, upload, qc_status (*)(void *, void *, const void *, size_t, qc_error *)),
    AT(136, download, qc_status (*)(void *, void *, const void *, size_t, qc_error *)),
    AT(144, fill, qc_status (*)(void *, void *, uint8_t, size_t, qc_error *)),
    AT(152, pin, qc_status (*)(void *, void *, size_t, int, qc_error *)),
    AT(160, time, qc_status (*)(void *, const qc_call *const *, size_t, double *, size_t, qc_error *)),
#undef STRUCT
#define STRUCT qc_format
    SIZE(48), AT(0, name, const char *), AT(8, exponent_bits, int), AT(12, mantissa_bits, int), AT(16, bias, int),
    AT(20, encoding, qc_encoding), AT(24, uses, unsigned), AT(32, full_range, int64_t),
#undef STRUCT
#define STRUCT qc_digit
    SIZE(12), AT(0, axis, char), AT(4, unit, int), AT(8, radix, int),
#undef STRUCT
#define STRUCT qc_layout
    AT(0, name, const char *), AT(8, users, const char *), AT(16, row_tile, int), AT(20, col_tile, int),
    AT(24, digits, qc_digit[8]),
#undef STRUCT
#define STRUCT qc_placement
    SIZE(64), AT(0, layout, const qc_layout *), AT(8, warps, int), AT(16, rows, int64_t), AT(24, cols, int64_t),
    AT(32, padded_rows, int64_t), AT(40, padded_cols, int64_t), AT(48, own_digits, uint16_t[8]),
#undef STRUCT
#define STRUCT qc_recipe_entry
    AT(0, recipe, qc_recipe), AT(288, summary, const char *), AT(296, evidence, const char *),
#undef STRUCT
#define STRUCT qc_shape
    SIZE(72), AT(0, rank, int), AT(8, dims, int64_t[8]),
#undef STRUCT
#define STRUCT qc_fused_block
    SIZE(32), AT(0, length, int), AT(4, fraction_bits, int), AT(8, result_bits, int), AT(12, lowest_exponent, int),
    AT(16, group, int),
#undef STRUCT
#define STRUCT qc_model
    AT(0, name, const char *), AT(8, kind, qc_model_kind), AT(12, narrow, qc_fused_block),
    AT(44, wide, qc_fused_block), AT(76, fp4, qc_fused_block), AT(112, evidence, const char *),
    AT(120, drops_subnormals, int64_t),
#undef STRUCT
#define STRUCT qc_group
    SIZE(1568), AT(0, call, qc_call), AT(520, a, qc_tensor), AT(600, b, qc_tensor), AT(680, scale_a, qc_tensor),
    AT(760, scale_b, qc_tensor), AT(840, bias, qc_tensor), AT(920, d, qc_tensor), AT(1000, next, int64_t),
    AT(1008, used, int64_t[6]), AT(1056, first_row, int64_t), AT(1064, expert, int64_t),
#undef STRUCT
#define STRUCT qc_enclosure
    SIZE(16), AT(0, value, double), AT(8, radius, double),
#undef STRUCT
#define STRUCT qc_function_traits
    AT(0, name, const char *), AT(8, kind, qc_function_kind), AT(12, arity, int), AT(16, precedence, int),
#undef STRUCT
#define STRUCT qc_extent
    SIZE(16), AT(0, rows, int64_t), AT(8, cols, int64_t),
#undef STRUCT
#define STRUCT qc_node
    SIZE(80), AT(0, function, qc_function), AT(4, arguments, int[3]), AT(16, number, float), AT(20, symbol, int),
    AT(24, format, const qc_format *), AT(32, rounding, qc_rounding), AT(36, overflow, qc_overflow),
    AT(40, names_extent, bool), AT(41, after_row_sum, bool), AT(44, halvings, int), AT(48, grain, qc_extent),
#undef STRUCT
#define STRUCT qc_symbol
    SIZE(88), AT(0, name, char[QC_FORMULA_MAX_NAME + 1]), AT(32, role, qc_symbol_role), AT(36, node, int),
    AT(40, extent, qc_extent), AT(56, format, const qc_format *), AT(64, positive, bool), AT(65, declared, bool),
    AT(66, follows_block, bool),
#undef STRUCT
#define STRUCT qc_formula
    SIZE(24800), AT(0, block, qc_extent), AT(16, node_count, int), AT(20, symbol_count, int), AT(24, row_sum, int),
    AT(32, nodes, qc_node[QC_FORMULA_MAX_NODES]), AT(20512, symbols, qc_symbol[QC_FORMULA_MAX_SYMBOLS]),
#undef STRUCT
#define STRUCT qc_formula_entry
    AT(0, name, const char *), AT(8, text, const char *), AT(16, source, const char *),
#undef STRUCT
#define STRUCT qc_sum_range
    SIZE(48), AT(0, sum, double), AT(8, bound, double), AT(16, quantum, double), AT(24, finite, bool),
    AT(25, positive_infinity, bool), AT(26, negative_infinity, bool), AT(27, nan, bool),
#undef STRUCT
#define STRUCT qc_witnesses
    SIZE(72), AT(0, moved_rows, int64_t), AT(8, unexplained_rows, int64_t), AT(16, undecided_rows, int64_t),
    AT(24, farthest, double), AT(32, widest, double),
#undef STRUCT

    VALUE(QC_OK, 0), VALUE(QC_UNSUPPORTED, 1), VALUE(QC_INVALID, 2), VALUE(QC_FAILED, 3),
    VALUE(QC_ROUND_NEAREST_EVEN, 0), VALUE(QC_ROUND_NEAREST_AWAY, 1), VALUE(QC_ROUND_NEAREST_ZERO, 2),
    VALUE(QC_ROUND_TOWARD_ZERO, 3), VALUE(QC_ROUND_UP, 4), VALUE(QC_ROUND_DOWN, 5), VALUE(QC_ROUND_STOCHASTIC, 6),
    VALUE(QC_ROUND_C_CAST, 7), VALUE(QC_ROUND_EVEN_CODE, 8),
    VALUE(QC_OVERFLOW_SATURATE, 0), VALUE(QC_OVERFLOW_NONFINITE, 1),
    VALUE(QC_METHOD_GIVEN, 0), VALUE(QC_METHOD_QUOTIENT, 1), VALUE(QC_METHOD_INVERSE, 2),
    VALUE(QC_METHOD_DELAYED, 3), VALUE(QC_METHOD_RULE, 4), VALUE(QC_METHOD_NV_TE, 5),
    VALUE(QC_METHOD_NV_TORCHAO, 6), VALUE(QC_METHOD_NV_AITER, 7), VALUE(QC_METHOD_NV_FLASHINFER, 8),
    VALUE(QC_RULE_FLOOR, 0), VALUE(QC_RULE_CEIL, 1), VALUE(QC_RULE_EVEN, 2), VALUE(QC_RULE_RCEIL, 3),
    VALUE(QC_RULE_AITER, 4), VALUE(QC_RULE_UP, 5), VALUE(QC_RULE_DOWN, 6),
    VALUE(QC_ORDER_RECIPROCAL, 0), VALUE(QC_ORDER_DIVIDE, 1),
    VALUE(QC_NAN_PROPAGATE, 0), VALUE(QC_NAN_SKIP, 1),
    VALUE(QC_GLOBAL_NONE, 0), VALUE(QC_GLOBAL_DYNAMIC, 1), VALUE(QC_GLOBAL_GIVEN, 2), VALUE(QC_GLOBAL_DIVISOR, 3),
    VALUE(QC_ROWWISE, 0), VALUE(QC_COLUMNWISE, 1), VALUE(QC_BOTH_DIRECTIONS, 2),
    VALUE(QC_SCALING_NONE, 0), VALUE(QC_SCALING_TENSOR, 1), VALUE(QC_SCALING_ROW, 2), VALUE(QC_SCALING_BLOCK128, 3),
    VALUE(QC_SCALING_MX, 4), VALUE(QC_SCALING_NVFP4, 5), VALUE(QC_SCALING_MX_WEIGHTS, 6),
    VALUE(QC_SCALING_BLOCK1X128, 7), VALUE(QC_SCALING_TENSOR_ROW, 8), VALUE(QC_SCALING_ROW_TENSOR, 9),
    VALUE(QC_SCALING_NVFP4_WEIGHTS, 10), VALUE(QC_SCALING_INT4_WEIGHTS, 11),
    VALUE(QC_EPILOGUE_NONE, 0), VALUE(QC_EPILOGUE_BIAS, 1), VALUE(QC_EPILOGUE_RESIDUAL, 2),
    VALUE(QC_EPILOGUE_BIAS_RESIDUAL, 3), VALUE(QC_EPILOGUE_BIAS_GELU, 4), VALUE(QC_EPILOGUE_SWIGLU, 5),
    VALUE(QC_SCALE_PRODUCTS, 0), VALUE(QC_SCALE_INPUTS, 1), VALUE(QC_SCALE_CHAINS, 2),
    VALUE(QC_REDUCE_SERIAL, 0), VALUE(QC_REDUCE_TREE, 1),
    VALUE(QC_ALPHA_PRODUCT, 0), VALUE(QC_ALPHA_A_FIRST, 1), VALUE(QC_ALPHA_B_FIRST, 2),
    VALUE(QC_ADD_BIAS_FIRST, 0), VALUE(QC_ADD_RESIDUAL_FIRST, 1), VALUE(QC_ADD_SUMMED, 2), VALUE(QC_ADD_ROUNDED, 3),
    VALUE(QC_ADD_EACH_ROUNDED, 4),
    VALUE(QC_ENCODING_IEEE, 0), VALUE(QC_ENCODING_FN, 1), VALUE(QC_ENCODING_FNUZ, 2), VALUE(QC_ENCODING_FINITE, 3),
    VALUE(QC_ENCODING_INTEGER, 4), VALUE(QC_ENCODING_EXPONENT, 5), VALUE(QC_ENCODING_BITS, 6),
    VALUE(QC_ENCODING_UNSIGNED, 7), VALUE(QC_ENCODING_P3109, 8), VALUE(QC_METHOD_FORMULA, 9),
    VALUE(QC_USE_INPUT, 1), VALUE(QC_USE_CAST, 2), VALUE(QC_USE_ELEMENT, 4), VALUE(QC_USE_SCALE, 8),
    VALUE(QC_USE_FACTOR, 16),
    VALUE(QC_MODEL_TENSOR_CORE, 0), VALUE(QC_MODEL_MMA_SYNC, 1), VALUE(QC_MODEL_FMA, 2), VALUE(QC_MODEL_EXACT, 3),
    VALUE(QC_MODEL_MMA_CHAIN, 4), VALUE(QC_MODEL_CDNA2, 5), VALUE(QC_MODEL_CDNA3, 6), VALUE(QC_MODEL_OWN, 7),
    VALUE(QC_CUT_TOWARD_ZERO, 0), VALUE(QC_CUT_DOWN, 1), VALUE(QC_CUT_UP, 2), VALUE(QC_CUT_NEAREST_EVEN, 3),
    VALUE(QC_CUT_NEAREST_AWAY, 4), VALUE(QC_CUT_NEAREST_ZERO, 5), VALUE(QC_CUT_NEAREST_UP, 6), VALUE(QC_CUT_ODD, 7),
    VALUE(QC_CUT_EXACT, 8),
    VALUE(QC_FLAG_INEXACT, 1), VALUE(QC_FLAG_UNDERFLOW, 2), VALUE(QC_FLAG_OVERFLOW, 4), VALUE(QC_FLAG_INVALID, 8),
    VALUE(QC_FLAG_UNDERFLOW_BEFORE, 16),
    VALUE(QC_JOIN_TREE, 0), VALUE(QC_JOIN_SERIAL, 1), VALUE(QC_JOIN_HALVES, 2), VALUE(QC_JOIN_FUSED, 3),
    VALUE(QC_C_AMONG_TERMS, 0), VALUE(QC_C_FIRST, 1), VALUE(QC_C_LAST, 2),
    VALUE(QC_SUM_F32, 0), VALUE(QC_SUM_F16, 1), VALUE(QC_SUM_BF16, 2),
    VALUE(QC_SUM_OVERFLOW_INF, 0), VALUE(QC_SUM_OVERFLOW_SATURATE, 1), VALUE(QC_SUM_OVERFLOW_IEEE, 2),
    VALUE(QC_ISA_PORTABLE, 0), VALUE(QC_ISA_AVX2, 1), VALUE(QC_ISA_AVX512, 2),
    VALUE(QC_WHOLE_AXIS, 0), VALUE(QC_MAX_DIGITS, 8), VALUE(QC_DEFAULT_WARPS, 8), VALUE(QC_MAX_RANK, 8),
    VALUE(QC_TRANSCODE_BLOCK, 128), VALUE(QC_SWIGLU_BLOCK, 128),
    VALUE(QC_FN_NUMBER, 0), VALUE(QC_FN_INPUT, 1), VALUE(QC_FN_COLS, 2), VALUE(QC_FN_NEGATE, 3),
    VALUE(QC_FN_ADD, 4), VALUE(QC_FN_SUBTRACT, 5), VALUE(QC_FN_MULTIPLY, 6), VALUE(QC_FN_DIVIDE, 7),
    VALUE(QC_FN_EQUAL, 8), VALUE(QC_FN_UNEQUAL, 9), VALUE(QC_FN_LESS, 10), VALUE(QC_FN_AT_MOST, 11),
    VALUE(QC_FN_GREATER, 12), VALUE(QC_FN_AT_LEAST, 13), VALUE(QC_FN_CONVERT, 14), VALUE(QC_FN_WHERE, 15),
    VALUE(QC_FN_MIN, 16), VALUE(QC_FN_MAX, 17), VALUE(QC_FN_MIN_NAN, 18), VALUE(QC_FN_MAX_NAN, 19),
    VALUE(QC_FN_CLAMP, 20), VALUE(QC_FN_ABS, 21), VALUE(QC_FN_FMA, 22), VALUE(QC_FN_SQRT, 23),
    VALUE(QC_FN_TRUNC, 24), VALUE(QC_FN_RINT, 25), VALUE(QC_FN_ROUND_AWAY, 26), VALUE(QC_FN_FLOOR, 27),
    VALUE(QC_FN_CEIL, 28), VALUE(QC_FN_POW2_UP, 29), VALUE(QC_FN_POW2_DOWN, 30), VALUE(QC_FN_POW2_ROUND, 31),
    VALUE(QC_FN_DIV_FULL, 32), VALUE(QC_FN_DIV_APPROX, 33), VALUE(QC_FN_RCP_APPROX, 34),
    VALUE(QC_FN_RSQRT_APPROX, 35), VALUE(QC_FN_SQRT_APPROX, 36), VALUE(QC_FN_EX2_APPROX, 37), VALUE(QC_FN_EXPF, 38),
    VALUE(QC_FN_AMAX, 39), VALUE(QC_FN_AMAX_NAN, 40), VALUE(QC_FN_HIGHEST, 41), VALUE(QC_FN_LOWEST, 42),
    VALUE(QC_FN_SUM, 43), VALUE(QC_FN_ROW_SUM, 44), VALUE(QC_FN_FIRST_HALF, 45), VALUE(QC_FN_SECOND_HALF, 46),
    VALUE(QC_FN_EVEN_COLUMNS, 47), VALUE(QC_FN_ODD_COLUMNS, 48), VALUE(QC_KIND_LEAF, 0), VALUE(QC_KIND_OPERATOR, 1),
    VALUE(QC_KIND_COMPARISON, 2), VALUE(QC_KIND_CONVERSION, 3), VALUE(QC_KIND_POINTWISE, 4),
    VALUE(QC_KIND_REDUCTION, 5), VALUE(QC_KIND_SELECTION, 6), VALUE(QC_SYMBOL_INPUT, 0), VALUE(QC_SYMBOL_LOCAL, 1),
    VALUE(QC_SYMBOL_OUTPUT, 2), VALUE(QC_FORMULA_MAX_TEXT, 4096), VALUE(QC_FORMULA_MAX_NODES, 256),
    VALUE(QC_FORMULA_MAX_SYMBOLS, 48), VALUE(QC_FORMULA_MAX_NAME, 31),
};

/* A function that is gone fails the link, and one whose type has changed is NULL here. */
#define FUNCTION(result, name, parameters) \
    {#name, __builtin_types_compatible_p(__typeof__(name), result parameters) ? (void (*)(void))(name) : NULL}

static const struct {
    const char *name;
    void (*address)(void);
} promised_functions[] = {
    FUNCTION(const qc_format *, qc_format_at, (size_t)),
    FUNCTION(const qc_format *, qc_format_find, (const char *)), FUNCTION(int, qc_format_bits, (const qc_format *)),
    FUNCTION(int, qc_format_storage_bits, (const qc_format *)),
    FUNCTION(bool, qc_format_has_nan, (const qc_format *)),
    FUNCTION(uint32_t, qc_format_largest_code, (const qc_format *)),
    FUNCTION(float, qc_format_largest, (const qc_format *)),
    FUNCTION(float, qc_decode, (const qc_format *, uint32_t)),
    FUNCTION(uint32_t, qc_encode, (const qc_format *, float, qc_rounding, qc_overflow, uint32_t)),
    FUNCTION(uint32_t, qc_noise, (uint64_t, uint64_t)),
    FUNCTION(int64_t, qc_row_bytes, (const qc_format *, int64_t)),
    FUNCTION(qc_tensor, qc_dense_tensor, (const qc_format *, void *, int64_t, int64_t)),
    FUNCTION(uint32_t, qc_load, (const qc_tensor *, const qc_format *, int64_t, int64_t)),
    FUNCTION(void, qc_store, (const qc_tensor *, const qc_format *, int64_t, int64_t, uint32_t)),
    FUNCTION(const qc_layout *, qc_layout_at, (size_t)),
    FUNCTION(const qc_layout *, qc_layout_find, (const char *)),
    FUNCTION(bool, qc_layout_has_warps, (const qc_layout *)),
    FUNCTION(qc_placement, qc_place, (const qc_recipe *, qc_direction, int64_t, int64_t)),
    FUNCTION(qc_status, qc_check_layout, (const qc_recipe *, qc_error *)),
    FUNCTION(int64_t, qc_offset, (const qc_placement *, int64_t, int64_t)),
    FUNCTION(qc_status, qc_define_layout, (qc_recipe *, const char *, const qc_digit *, size_t, int, int, qc_error *)),
    FUNCTION(int, qc_placed_digits, (const qc_placement *, qc_placed_digit *)),
    FUNCTION(qc_status, qc_define_format, (int, int, int, qc_encoding, const qc_format **, qc_error *)),
    FUNCTION(qc_status, qc_parse_aliased_formula,
             (const char *, int, const qc_format_alias *, size_t, qc_formula *, qc_error *)),
    FUNCTION(const qc_recipe_entry *, qc_recipe_at, (size_t)),
    FUNCTION(const qc_recipe *, qc_recipe_find, (const char *)),
    FUNCTION(qc_status, qc_check_cast, (const qc_recipe *, qc_error *)),
    FUNCTION(qc_status, qc_check_recipe, (const qc_recipe *, qc_error *)),
    FUNCTION(qc_format, qc_element_format, (const qc_recipe *)),
    FUNCTION(const qc_format *, qc_scale_format, (const qc_recipe *)),
    FUNCTION(qc_placement, qc_scale_placement, (const qc_recipe *, qc_direction, int64_t, int64_t)),
    FUNCTION(qc_tensor, qc_scale_tensor, (const qc_recipe *, qc_direction, int64_t, int64_t)),
    FUNCTION(qc_status, qc_scale_shape, (const qc_recipe *, qc_direction, const qc_shape *, bool, qc_shape *, qc_error *)),
    FUNCTION(qc_status, qc_cast, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_scale, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_quantize, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_dequantize, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_transcode, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_swizzle, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_unswizzle, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_mark_undefined, (const qc_call *, bool, uint8_t *, qc_error *)),
    FUNCTION(qc_status, qc_run, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_check_call, (const qc_call *, qc_error *)),
    FUNCTION(const qc_model *, qc_model_at, (size_t)), FUNCTION(const qc_model *, qc_model_find, (const char *)),
    FUNCTION(qc_status, qc_dot, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_multiply, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_multiply_part, (const qc_call *, int64_t, int64_t, int64_t, qc_error *)),
    FUNCTION(qc_status, qc_multiply_groups, (const qc_call *, qc_error *)),
    FUNCTION(qc_status, qc_check_group_list, (const qc_call *, qc_error *)),
    FUNCTION(bool, qc_next_group, (const qc_call *, qc_group *)),
    FUNCTION(qc_tensor, qc_gemm_scale_tensor, (const qc_recipe *, qc_scaling, int, int64_t, int64_t)),
    FUNCTION(qc_recipe, qc_gemm_side_recipe, (const qc_recipe *, qc_scaling, int)),
    FUNCTION(float, qc_gelu, (float)), FUNCTION(float, qc_silu, (float)), FUNCTION(qc_isa, qc_best_isa, (void)),
    FUNCTION(const char *, qc_isa_name, (qc_isa)),
    FUNCTION(qc_status, qc_fast_run, (const qc_call *, qc_isa, qc_error *)),
    FUNCTION(unsigned, qc_cast_flags, (const qc_format *, uint32_t, const qc_format *, qc_rounding, qc_overflow, uint32_t)),
    FUNCTION(qc_status, qc_trace_sum, (const qc_call *, int64_t, int64_t, qc_sum_observer, void *, float *, qc_error *)),
    FUNCTION(bool, qc_has_datapath, (const qc_arithmetic *)),
    FUNCTION(qc_status, qc_resolve_block, (const qc_call *, qc_fused_block *, qc_error *)),
    FUNCTION(bool, qc_fast_covers, (const qc_call *)),
    FUNCTION(qc_status, qc_fast_enclose, (const qc_call *, int64_t, int64_t, qc_enclosure *, qc_error *)),
    FUNCTION(qc_status, qc_sum_at, (const qc_call *, int64_t, int64_t, float *, qc_error *)),
    FUNCTION(qc_status, qc_fast_sums, (const qc_call *, int64_t, int64_t, float *, qc_error *)),
    FUNCTION(qc_status, qc_finish_sums, (const qc_call *, int64_t, int64_t, int64_t, const float *, uint32_t *, qc_error *)),
    FUNCTION(qc_status, qc_fast_profile, (const qc_call *, int64_t, int64_t, qc_sum_profile *, qc_error *)),
    FUNCTION(qc_status, qc_fast_true_values, (const qc_call *, int64_t, int64_t, double *, qc_error *)),
    FUNCTION(int64_t, qc_fast_fma_loop, (qc_isa, int64_t)),
    FUNCTION(qc_status, qc_approximate, (const qc_call *, qc_error *)),
    FUNCTION(const qc_instruction *, qc_instruction_at, (size_t)),
    FUNCTION(const qc_instruction *, qc_instruction_find, (const char *)),
    FUNCTION(const qc_encoding_traits *, qc_encoding_traits_of, (qc_encoding)),
    FUNCTION(const qc_rounding_traits *, qc_rounding_traits_of, (qc_rounding)),
    FUNCTION(const qc_method_traits *, qc_method_traits_of, (qc_method)),
    FUNCTION(const qc_rule_traits *, qc_rule_traits_of, (qc_rule)),
    FUNCTION(const qc_scaling_traits *, qc_scaling_traits_of, (qc_scaling)),
    FUNCTION(const qc_epilogue_traits *, qc_epilogue_traits_of, (qc_epilogue)),
    FUNCTION(const qc_function_traits *, qc_function_traits_of, (qc_function)),
    FUNCTION(qc_status, qc_parse_formula, (const char *, int, qc_formula *, qc_error *)),
    FUNCTION(size_t, qc_print_formula, (const qc_formula *, char *, size_t)),
    FUNCTION(size_t, qc_print_node, (const qc_formula *, int, char *, size_t)),
    FUNCTION(size_t, qc_print_number, (float, char *, size_t)),
    FUNCTION(const qc_symbol *, qc_formula_symbol, (const qc_formula *, const char *)),
    FUNCTION(float, qc_apply_node, (const qc_node *, const qc_format *, float, float, float)),
    FUNCTION(float, qc_reduction_start, (qc_function)),
    FUNCTION(qc_status, qc_formula_recipe, (const char *, const char *, qc_recipe *, qc_error *)),
    FUNCTION(qc_status, qc_recipe_formula, (const qc_recipe *, char *, qc_error *)),
    FUNCTION(qc_tensor, qc_formula_tensor, (const qc_formula *, const qc_symbol *, const qc_recipe *, const qc_tensor *)),
    FUNCTION(bool, qc_takes_layout, (const qc_symbol *)),
    FUNCTION(qc_placement, qc_formula_placement, (const qc_formula *, const qc_symbol *, const qc_recipe *, const qc_tensor *)),
    FUNCTION(bool, qc_lies_columnwise, (const qc_symbol *)),
    FUNCTION(const qc_tensor *, qc_call_operand, (const qc_call *, const char *)),
    FUNCTION(const qc_tensor **, qc_call_field, (qc_call *, const char *)),
    FUNCTION(qc_status, qc_begin_evaluation, (const qc_formula *, const qc_call *, qc_evaluation **, qc_error *)),
    FUNCTION(float, qc_value_at, (qc_evaluation *, int, int64_t, int64_t)),
    FUNCTION(void, qc_end_evaluation, (qc_evaluation *)),
    FUNCTION(const qc_formula_entry *, qc_formula_at, (size_t)),
    FUNCTION(const qc_formula_entry *, qc_formula_find, (const char *)),
    FUNCTION(qc_sum_range, qc_range_of_sum, (const float *, int64_t, bool)),
    FUNCTION(qc_status, qc_find_row_sums, (const qc_call *, const qc_call *, float *, qc_witnesses *, qc_error *)),
};
// clang-format on

#endif
