#include "judge/exact.h"

#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#include "cases/op.h"

#define DIGEST_PIECE (INT64_C(1) << 20)

typedef struct comparison {
    const test_case *c;
    const operand *want, *got;
    const operand *input; /* the one with the output's shape, if there is one */
    bool nans_are_equal;
    uint8_t *padding, *exempt;
} comparison;

uint8_t *exempt_mask(const test_case *c, const operands *set, const operand *output, leniency how) {
    if (!c->op->mark_exempt || !c->op->mark_exempt(c, set, output, how == LENIENT, NULL))
        return NULL;
    uint8_t *mask = must_allocate((size_t)(output->tensor.rows * output->tensor.cols), 1);
    c->op->mark_exempt(c, set, output, how == LENIENT, mask);
    return mask;
}

static bool is_excused(const comparison *with, int64_t row, int64_t col, uint32_t want, uint32_t got) {
    const qc_format *format = with->want->format;
    if (with->padding && with->padding[col] && with->c->padding == PADDING_ANY)
        return true;
    if (got >> 1 >> (qc_format_bits(format) - 1))
        return false; /* bits above an FP6 code */
    if (with->exempt && with->exempt[row * with->want->tensor.cols + col])
        return true;
    return with->nans_are_equal && isnan(qc_decode(format, want)) && isnan(qc_decode(format, got));
}

void show_code(char *to, size_t size, const qc_format *format, uint32_t code) {
    number_text value =
        same(format->name, "i32") ? show_number((int32_t)code, 10) : show_number(qc_decode(format, code), 9);
    snprintf(to, size, "0x%0*" PRIX32 " (%s)", (qc_format_storage_bits(format) + 3) / 4, code, value.chars);
}

static qc_mismatch describe_mismatch(const comparison *with, int64_t row, int64_t col, uint32_t want,
                                     uint32_t got) {
    qc_mismatch shown = {row, col};
    if (with->input && col < with->input->tensor.cols)
        show_code(shown.input, sizeof shown.input, with->input->format,
                  qc_load(&with->input->tensor, with->input->format, row, col));
    show_code(shown.want, sizeof shown.want, with->want->format, want);
    show_code(shown.got, sizeof shown.got, with->want->format, got);
    return shown;
}

static qc_wrong_output compare_elements(const comparison *with) {
    const qc_tensor *want = &with->want->tensor;
    const qc_tensor *got = &with->got->tensor;
    const qc_format *format = with->want->format;
    /* The spare nibble of an odd row counts as one more element. */
    int64_t cols = want->stride * 8 / qc_format_storage_bits(format);
    qc_wrong_output wrong = {.elements = want->rows * want->cols};
    snprintf(wrong.name, sizeof wrong.name, "%s", with->want->name);
    for (int64_t row = 0; row < want->rows; row++) {
        if (memcmp((char *)want->data + row * want->stride, (char *)got->data + row * got->stride,
                   (size_t)want->stride) == 0)
            continue;
        for (int64_t col = 0; col < cols; col++) {
            uint32_t wanted = qc_load(want, format, row, col);
            uint32_t found = qc_load(got, format, row, col);
            if (wanted == found || (col < want->cols && is_excused(with, row, col, wanted, found)))
                continue;
            wrong.mismatches++;
            wrong.in_padding += col < want->cols && with->padding && with->padding[col];
            if (wrong.shown < QC_SHOWN_MISMATCHES)
                wrong.first[wrong.shown++] = describe_mismatch(with, row, col, wanted, found);
        }
    }
    return wrong;
}

static int64_t compare_output(const test_case *c, const operands *want, size_t index, const operand *got,
                              leniency how, qc_result *details) {
    const operand *output = &want->items[index];
    const operand *input = main_input(c, want);
    bool aligned = input->role != ROLE_FACTOR && output->is_data && input->is_data &&
                   input->tensor.rows == output->tensor.rows && input->tensor.cols == output->tensor.cols;
    comparison with = {c,
                       output,
                       got,
                       aligned ? input : NULL,
                       how == LENIENT && !c->op->moves_bits,
                       padding_mask(output),
                       exempt_mask(c, want, output, how)};
    qc_wrong_output wrong = compare_elements(&with);
    if (details)
        add_wrong_output(details, &wrong);
    free(with.padding);
    free(with.exempt);
    return wrong.mismatches;
}

int64_t count_mismatches(const test_case *c, const operands *want, const operands *got, leniency how,
                         qc_result *details) {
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
