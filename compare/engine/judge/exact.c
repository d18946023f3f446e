#include "judge/exact.h"

#include <math.h>
#include <xxhash.h>

#include "ops/op.h"

#define DIGEST_PIECE (INT64_C(1) << 20)

typedef struct comparison {
    const test_case *c;
    const operand *want, *got;
    const operand *input; /* the one with the output's shape, if there is one */
    bool nans_are_equal;
    uint8_t *padding, *undefined;
} comparison;

static uint8_t *find_undefined(const test_case *c, const operands *want, const operand *output) {
    if (c->recipe.rounding != QC_ROUND_C_CAST || !starts_with(output->name, "out.q"))
        return NULL;
    /* The reference rewrites the small outputs as it goes, and `want` may have come from a backend. */
    operands scratch;
    uint8_t *mask = must_allocate((size_t)(output->tensor.rows * output->tensor.cols), 1);
    if (fork_outputs(want, &scratch, &(qc_error){0})) {
        qc_call call = bind_call(c, &scratch);
        qc_mark_undefined(&call, same(output->name, "out.q_columnwise"), mask, NULL);
    }
    free_operands(&scratch, true);
    return mask;
}

static bool is_excused(const comparison *with, int64_t row, int64_t col, uint32_t want, uint32_t got) {
    const qc_format *format = with->want->format;
    if (with->padding && with->padding[col] && with->c->padding == PADDING_ANY)
        return true;
    if (got >> 1 >> (qc_format_bits(format) - 1))
        return false; /* bits above an FP6 code */
    if (with->undefined && with->undefined[row * with->want->tensor.cols + col])
        return true;
    return with->nans_are_equal && isnan(qc_decode(format, want)) && isnan(qc_decode(format, got));
}

void put_code(json_t *sample, const char *key, const qc_format *format, uint32_t code) {
    char *shown = format_string("0x%0*" PRIX32 " (%.9g)", (qc_format_storage_bits(format) + 3) / 4, code,
                                (double)qc_decode(format, code));
    put_string(sample, key, shown);
    free(shown);
}

static void add_sample(const comparison *with, int64_t row, int64_t col, uint32_t want, uint32_t got,
                       json_t *entry) {
    json_t *sample = json_object();
    put_integer(sample, "row", row);
    put_integer(sample, "col", col);
    if (with->input && col < with->input->tensor.cols)
        put_code(sample, "input", with->input->format,
                 qc_load(&with->input->tensor, with->input->format, row, col));
    put_code(sample, "want", with->want->format, want);
    put_code(sample, "got", with->want->format, got);
    json_array_append_new(member_array(entry, "samples"), sample);
}

static int64_t compare_elements(const comparison *with, json_t *entry) {
    const qc_tensor *want = &with->want->tensor;
    const qc_tensor *got = &with->got->tensor;
    const qc_format *format = with->want->format;
    /* The spare nibble of an odd row counts as one more element. */
    int64_t cols = want->stride * 8 / qc_format_storage_bits(format);
    int64_t mismatches = 0;
    int64_t in_padding = 0;
    for (int64_t row = 0; row < want->rows; row++) {
        if (memcmp((char *)want->data + row * want->stride, (char *)got->data + row * got->stride,
                   (size_t)want->stride) == 0)
            continue;
        for (int64_t col = 0; col < cols; col++) {
            uint32_t wanted = qc_load(want, format, row, col);
            uint32_t found = qc_load(got, format, row, col);
            if (wanted == found || (col < want->cols && is_excused(with, row, col, wanted, found)))
                continue;
            in_padding += col < want->cols && with->padding && with->padding[col];
            if (mismatches++ < SHOWN_MISMATCHES)
                add_sample(with, row, col, wanted, found, entry);
        }
    }
    put_string(entry, "tensor", with->want->name);
    put_integer(entry, "mismatches", mismatches);
    put_integer(entry, "elements", want->rows * want->cols);
    if (in_padding)
        put_integer(entry, "in_padding", in_padding);
    return mismatches;
}

static int64_t compare_output(const test_case *c, const operands *want, size_t index, const operand *got,
                              leniency how, json_t *details) {
    const operand *output = &want->items[index];
    const operand *first = &want->items[0];
    bool aligned = !c->op->is_product && output->is_data && first->is_data &&
                   first->tensor.rows == output->tensor.rows && first->tensor.cols == output->tensor.cols;
    comparison with = {c,
                       output,
                       got,
                       aligned ? first : NULL,
                       how == LENIENT && !c->op->moves_bits,
                       padding_mask(output),
                       how == LENIENT ? find_undefined(c, want, output) : NULL};
    json_t *entry = json_object();
    int64_t mismatches = compare_elements(&with, entry);
    if (mismatches && details)
        json_array_append(details, entry);
    json_decref(entry);
    free(with.padding);
    free(with.undefined);
    return mismatches;
}

int64_t count_mismatches(const test_case *c, const operands *want, const operands *got, leniency how,
                         json_t *details) {
    int64_t mismatches = 0;
    for (size_t i = 0; i < got->count; i++) {
        const operand *output = &got->items[i];
        if (output->is_output && output->tensor.data &&
            !parallel_equal(want->items[i].tensor.data, output->tensor.data, operand_bytes(output)))
            mismatches += compare_output(c, want, i, output, how, details);
    }
    return mismatches;
}

int64_t count_compared(const operands *got) {
    int64_t elements = 0;
    for (size_t i = 0; i < got->count; i++)
        if (got->items[i].is_output && got->items[i].tensor.data)
            elements += got->items[i].tensor.rows * got->items[i].tensor.cols;
    return elements;
}

/* A sum of the pieces' hashes, each seeded by its place, so that the threads' order does not matter. */
char *digest_outputs(const operands *set) {
    uint64_t digest = 0;
    for (size_t i = 0; i < set->count; i++) {
        const char *data = set->items[i].tensor.data;
        int64_t bytes = set->items[i].is_output && data ? operand_bytes(&set->items[i]) : 0;
#pragma omp parallel for reduction(+ : digest) if (bytes > DIGEST_PIECE)
        for (int64_t at = 0; at < bytes; at += DIGEST_PIECE)
            digest += XXH3_64bits_withSeed(data + at, (size_t)min_i64(DIGEST_PIECE, bytes - at), (uint64_t)at + i);
    }
    return format_string("%016" PRIx64, digest);
}
