/* The exhaustive level is a proof only if its patterns leave nothing out. */
#include "inputs/pattern.h"
#include "support.h"

#define MAGNITUDES 32768

static qc_tensor chunk_for(const test_case *c) {
    qc_tensor tensor = qc_dense_tensor(qc_format_find(c->input), NULL, case_rows(c), case_cols(c));
    tensor.data = scratch((size_t)(tensor.rows * tensor.stride));
    return tensor;
}

static const struct {
    const char *id;
    int codes;
} sixteen_bits[] = {
    {"cast:input=bf16,shape=16x1024,pattern=every-value", 65536},
    {"cast:input=f16,shape=3x1031,pattern=every-value", 65536},
    {"scale:recipe=mx,input=bf16,shape=2x2048,pattern=every-amax", MAGNITUDES},
    {"scale:recipe=mx,input=f16,shape=7x33,pattern=every-amax", MAGNITUDES},
};

START_TEST(every_16_bit_code_appears) {
    test_case *c = case_of(sixteen_bits[_i].id);
    int64_t chunks = case_chunks(c);
    qc_tensor x = chunk_for(c);
    bool *seen = scratch(65536);
    for (c->chunk = 0; c->chunk < chunks; c->chunk++) {
        fill_values(c, &x);
        for (int64_t i = 0; i < x.rows * x.cols; i++)
            seen[((uint16_t *)x.data)[i]] = true;
    }
    for (int code = 0; code < sixteen_bits[_i].codes; code++)
        EXPECT(seen[code], "0x%04X is missing", code);
}
END_TEST

START_TEST(f32_chunks_count_from_zero_to_the_last_code) {
    test_case *c = case_of(_i ? "scale:recipe=mx,input=f32,shape=2048x2048,pattern=every-amax"
                              : "cast:input=f32,shape=2048x2048,pattern=every-value");
    int64_t chunks = case_chunks(c);
    ck_assert_int_eq(chunks, _i ? 512 : 1024);
    qc_tensor x = chunk_for(c);
    const int64_t sampled[] = {0, 1, chunks / 2 - 1, chunks / 2, chunks - 1};
    for (int n = 0; n < LENGTH(sampled); n++) {
        c->chunk = sampled[n];
        fill_values(c, &x);
        for (int64_t i = 0; i < 1 << 22; i++)
            EXPECT(((uint32_t *)x.data)[i] == (c->chunk << 22) + i, "chunk %d, element %d", (int)c->chunk, (int)i);
    }
}
END_TEST

/* Every 16 columns must hold the row's amax, so that it is the amax of a block of any recipe. */
static int amax_of_row(const uint16_t *row, int64_t cols) {
    int amax = -1;
    for (int64_t start = 0; start < cols; start += 16) {
        int16_t largest = 0;
        for (int i = 0; i < 16; i++) {
            int16_t magnitude = (int16_t)(row[start + i] & 0x7FFF);
            largest = (int16_t)(magnitude > largest ? magnitude : largest);
        }
        EXPECT(amax < 0 || largest == amax, "one row has the amaxes 0x%X and 0x%X", amax, largest);
        amax = largest;
    }
    return amax;
}

/* All 2^30 pairs, in the exhaustive level's own shape. An amax's rows are adjacent, so one table serves in turn. */
START_TEST(every_pair_appears) {
    test_case *c = case_of("quantize:recipe=mx,shape=2048x2048,pattern=every-pair");
    int64_t chunks = case_chunks(c);
    qc_tensor x = chunk_for(c);
    uint8_t *seen = scratch(65536);
    uint8_t *all = memset(scratch(MAGNITUDES), 1, MAGNITUDES);
    size_t complete = 0;
    for (c->chunk = 0; c->chunk < chunks; c->chunk++) {
        fill_values(c, &x);
        for (int64_t r = 0; r < x.rows; r++) {
            const uint16_t *row = (uint16_t *)x.data + r * x.cols;
            if ((size_t)amax_of_row(row, x.cols) != complete)
                continue;
            for (int64_t i = 0; i < x.cols; i++)
                seen[row[i]] = 1;
            if (memcmp(seen, all, complete + 1) == 0 && memcmp(seen + MAGNITUDES, all, complete + 1) == 0) {
                complete++;
                memset(seen, 0, 65536);
            }
        }
    }
    ck_assert_msg(complete == MAGNITUDES, "the amax 0x%zX lacks an element", complete);
}
END_TEST

void add_tests(TCase *tests) {
    add_table_test(tests, every_16_bit_code_appears, sixteen_bits);
    tcase_add_loop_test(tests, f32_chunks_count_from_zero_to_the_last_code, 0, 2);
    tcase_add_test(tests, every_pair_appears);
}
