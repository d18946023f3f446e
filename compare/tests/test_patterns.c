/* Each input pattern holds what its name says. */
#include <math.h>
#include <omp.h>

#include "inputs/pattern.h"
#include "support.h"

#define COUNT 65536
#define BLOCKS (COUNT / 32)

static const char *const types[] = {"f32", "bf16", "f16"};

static operands quantized(const char *name, int type, const char *keys) {
    return solved(
        case_of(printed("quantize:recipe=mx,shape=64x1024,input=%s,pattern=%s%s", types[type], name, keys)));
}

static float *values_of(operands set, const char *name) {
    const qc_tensor *t = tensor_of(&set, name);
    const qc_format *format = qc_format_find(t->type);
    float *values = scratch((size_t)(t->rows * t->cols) * sizeof *values);
    for (int64_t i = 0; i < t->rows * t->cols; i++)
        values[i] = qc_decode(format, qc_load(t, format, i / t->cols, i % t->cols));
    return values;
}

static float *input(const char *name, int type) {
    return values_of(quantized(name, type, ""), "in.x");
}

static int differences(const float *a, const float *b, int count) {
    int different = 0;
    for (int i = 0; i < count; i++)
        different += bits_of(a[i]) != bits_of(b[i]);
    return different;
}

static double moment(const float *values, int power) {
    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += pow(values[i], power);
    return sum / COUNT;
}

START_TEST(the_smooth_patterns_have_their_moments) {
    /* Five standard errors of each moment, and what cutting to bf16 takes off. */
    const float *normal = input("normal", _i);
    ck_assert_double_eq_tol(moment(normal, 1), 0, 5 / sqrt(COUNT));
    ck_assert_double_eq_tol(moment(normal, 2), 1, 5 * sqrt(2.0 / COUNT) + 0x1p-7);
    const float *heavy = input("heavy", _i);
    ck_assert_double_gt(moment(heavy, 4) / pow(moment(heavy, 2), 2), 10);
    const float *positive = input("positive", _i);
    const float *ones = input("ones", _i);
    for (int i = 0; i < COUNT; i++)
        EXPECT(!signbit(positive[i]) && ones[i] == 1, "element %d", i);
}
END_TEST

START_TEST(only_some_patterns_hold_nan_or_inf) {
    const char *const finite[] = {"normal", "heavy", "wide", "ties", "steps", "zeros", "subnormal", "huge"};
    for (int n = 0; n < LENGTH(finite); n++)
        ck_assert_msg(isfinite(moment(input(finite[n], _i), 1)), "%s is not finite", finite[n]);
    for (int inf = 0; inf < 2; inf++) {
        const float *x = input(inf ? "inf" : "nan", _i);
        uint32_t alone_at = 0;
        int clean = 0;
        for (int block = 0; block < BLOCKS; block++) {
            uint32_t at = 0;
            for (int i = 0; i < 32; i++)
                at |= (uint32_t)(fpclassify(x[block * 32 + i]) == (inf ? FP_INFINITE : FP_NAN)) << i;
            alone_at |= __builtin_popcount(at) == 1 ? at : 0;
            clean += at == 0;
        }
        ck_assert_uint_eq(alone_at, UINT32_MAX);
        ck_assert_int_gt(clean, 0);
    }
}
END_TEST

START_TEST(ties_tell_the_nearest_modes_apart) {
    const char *const elements[] = {"e4m3", "e5m2", "e2m3", "e2m1", "int8"};
    for (int n = 0; n < LENGTH(elements); n++) {
        operands away = quantized("ties", _i, printed(",element=%s,rounding=nearest-away", elements[n]));
        operands inward = quantized("ties", _i, printed(",element=%s,rounding=nearest-zero", elements[n]));
        int ties = differences(values_of(away, "out.q"), values_of(inward, "out.q"), COUNT);
        EXPECT(ties > COUNT / 4 && ties < COUNT * 3 / 4, "%s has %d ties", elements[n], ties);
    }
}
END_TEST

START_TEST(steps_tell_every_two_rules_apart) {
    const char *const rules[] = {"floor", "ceil", "even", "rceil", "aiter", "down"};
    const float *scales[LENGTH(rules)];
    for (int a = 0; a < LENGTH(rules); a++) {
        scales[a] = values_of(quantized("steps", _i, printed(",rule=%s", rules[a])), "out.scale");
        for (int b = 0; b < a; b++)
            EXPECT(differences(scales[a], scales[b], BLOCKS) > 0, "%s and %s agree", rules[a], rules[b]);
    }
}
END_TEST

START_TEST(the_edge_patterns_reach_their_edges) {
    const qc_format *format = qc_format_find(types[_i]);
    const float *zeros = input("zeros", _i);
    const float *tiny = input("subnormal", _i);
    const float *huge = input("huge", _i);
    int zero_blocks = 0;
    int negative_zeros = 0;
    int subnormals = 0;
    int largest = 0;
    for (int i = 0, run = 0; i < COUNT; i++) {
        run = (i % 32 ? run : 0) + (zeros[i] == 0);
        zero_blocks += run == 32;
        negative_zeros += bits_of(zeros[i]) == 0x80000000;
        subnormals += tiny[i] != 0 && fabsf(tiny[i]) < ldexpf(1, 1 - format->bias);
        largest += fabsf(huge[i]) == qc_format_largest(format);
    }
    ck_assert(zero_blocks > BLOCKS / 8 && zero_blocks < BLOCKS);
    ck_assert(negative_zeros > 0 && subnormals > COUNT / 8 && largest > 0);
}
END_TEST

static void expect_same_factors_on_any_threads(const char *name) {
    const char *id = printed("gemm:model=fma,scaling=row,epilogue=bias,shape=70x2x256,pattern=%s", name);
    size_t bytes = (size_t)70 * 256;
    omp_set_num_threads(1);
    const void *alone = values_of(solved(case_of(id)), "in.a");
    omp_set_num_threads(3);
    ck_assert(memcmp(alone, values_of(solved(case_of(id)), "in.a"), bytes) == 0);
    ck_assert(memcmp(alone, values_of(solved(case_of(printed("%s,seed=1", id))), "in.a"), bytes) != 0);
}

START_TEST(data_depend_on_the_id_alone) {
    for (size_t n = 0; pattern_at(n); n++) {
        const pattern *p = pattern_at(n);
        if (p->chunk_count || same(p->name, "file") || same(p->name, "ones"))
            continue;
        if (p->needs_product || p->agreeing) {
            expect_same_factors_on_any_threads(p->name);
            continue;
        }
        const char *id = printed("quantize:recipe=mx,shape=70x1030,input=f32,pattern=%s", p->name);
        omp_set_num_threads(1);
        const float *alone = values_of(solved(case_of(id)), "in.x");
        omp_set_num_threads(3);
        ck_assert_int_eq(differences(alone, values_of(solved(case_of(id)), "in.x"), 70 * 1030), 0);
        ck_assert_int_gt(differences(alone, values_of(solved(case_of(printed("%s,seed=1", id))), "in.x"), 1030), 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, the_smooth_patterns_have_their_moments, types);
    add_table_test(tests, only_some_patterns_hold_nan_or_inf, types);
    add_table_test(tests, ties_tell_the_nearest_modes_apart, types);
    add_table_test(tests, steps_tell_every_two_rules_apart, types);
    add_table_test(tests, the_edge_patterns_reach_their_edges, types);
    tcase_add_test(tests, data_depend_on_the_id_alone);
}
