/* Between a tile's floats and the codes of formats: conversions, loads and stores. */
#include <stdlib.h>

#include "fast/formula/tile.h"

static bool is_named(const qc_format *format, const char *name) {
    return strcmp(format->name, name) == 0;
}

fast_conversion *fast_prepare_conversion(qc_node node, const qc_format *input_type) {
    fast_conversion *conversion = calloc(1, sizeof *conversion);
    if (!conversion)
        return NULL;
    const qc_format *format = node.format = node.format ? node.format : input_type;
    double lowest = 0;
    double highest = 0;
    conversion->node = node;
    conversion->is_integer = qc_integer_range(format, &lowest, &highest);
    conversion->lowest = (float)lowest;
    conversion->highest = (float)highest;
    conversion->has_codes = !conversion->is_integer && qc_format_bits(format) <= 16;
    if (conversion->has_codes)
        conversion->encoding = fast_prepare_encoding(format, node.rounding, node.overflow);
    for (uint32_t code = 0;
         conversion->has_codes && qc_format_bits(format) <= 8 && code >> qc_format_bits(format) == 0; code++)
        conversion->values[code] = qc_decode(format, code);
    return conversion;
}

static void convert_slowly(const fast_formula *work, const qc_node *node, const float *from, int64_t first_index,
                           int count, float *to) {
    for (int i = 0; i < count; i++)
        to[i] = qc_convert(node, NULL, from[i], qc_noise(work->binding.seed, (uint64_t)(first_index + i)));
}

/* For a format of at most 8 bits: one code a byte. */
static void encode_bytes(const fast_formula *work, const fast_conversion *conversion, const float *from,
                         int64_t first_index, int count, uint8_t *to) {
    const fast_kernels *kernels = work->kernels;
    if (conversion->is_integer) {
        _Alignas(64) float rounded[STRIP];
        bool is_nearest = conversion->node.rounding == QC_ROUND_NEAREST_EVEN;
        if (!is_nearest)
            convert_slowly(work, &conversion->node, from, first_index, count, rounded);
        kernels->formula->encode_integers(is_nearest ? from : rounded, count, conversion->lowest,
                                          conversion->highest, to);
        return;
    }
    _Alignas(64) uint32_t noise[STRIP];
    bool is_stochastic = conversion->node.rounding == QC_ROUND_STOCHASTIC;
    if (is_stochastic)
        kernels->convert->make_noise(work->binding.seed, (uint64_t)first_index, count, noise);
    kernels->convert->encode_bytes(&conversion->encoding, from, is_stochastic ? noise : NULL, count, to);
}

void fast_convert_values(const fast_formula *work, const fast_conversion *conversion, const float *from,
                         int64_t first_index, int count, float *to) {
    const fast_kernels *kernels = work->kernels;
    const qc_node *node = &conversion->node;
    bool is_usual = node->rounding == QC_ROUND_NEAREST_EVEN && node->overflow == qc_usual_overflow(node->format);
    if (is_usual && conversion->is_integer) {
        kernels->formula->round_to_integers(from, count, conversion->lowest, conversion->highest, to);
    } else if (is_usual && is_named(node->format, "bf16")) {
        kernels->formula->round_to_bf16(from, count, to);
    } else if (is_usual && is_named(node->format, "f16")) {
        kernels->formula->round_to_f16(from, count, to);
    } else if (is_usual && is_named(node->format, "f32")) {
        memmove(to, from, (size_t)count * sizeof *to);
    } else if (conversion->has_codes && qc_format_bits(node->format) <= 8) {
        _Alignas(64) uint8_t codes[STRIP];
        encode_bytes(work, conversion, from, first_index, count, codes);
        kernels->convert->look_up(codes, count, conversion->values, to);
    } else {
        convert_slowly(work, node, from, first_index, count, to);
    }
}

void fast_load_input(const fast_tile *tile, const fast_step *step, float *to) {
    const fast_convert_kernels *convert = tile->work->kernels->convert;
    const qc_bound_operand *input = &tile->work->binding.operands[step->node->symbol];
    bool is_wide = (input->format->uses & QC_USE_INPUT) && !input->laid_out;
    for (int64_t row = tile->first_row; row < tile->first_row + tile->rows; row++, to += step->across) {
        int64_t i = row / input->grid.height;
        const uint8_t *from = (const uint8_t *)input->tensor->data + (is_wide ? i * input->tensor->stride : 0);
        if (!is_wide)
            for (int j = 0; j < step->across; j++)
                to[j] = qc_value_of(input->format, qc_load_cell(input, i, j));
        else if (qc_format_bits(input->format) == 32)
            memcpy(to, from, (size_t)step->across * sizeof *to);
        else
            (input->format->exponent_bits == 8 ? convert->widen_bf16 : convert->widen_f16)(from, step->across, to);
    }
}

/* As a tensor's row holds them. */
static void encode_strip(const fast_formula *work, const fast_conversion *conversion, const float *from,
                         int64_t first_index, int count, uint8_t *to) {
    const qc_format *format = conversion->node.format;
    int bits = qc_format_storage_bits(format);
    if (bits == 4) {
        _Alignas(64) uint8_t codes[STRIP];
        encode_bytes(work, conversion, from, first_index, count, codes);
        work->kernels->convert->pack_nibbles(codes, count, to);
    } else if (bits == 8) {
        encode_bytes(work, conversion, from, first_index, count, to);
    } else if ((format->uses & QC_USE_INPUT) && format->exponent_bits == 8) {
        work->kernels->formula->encode_upper_bits(from, count, bits / 8, to);
    } else if (conversion->has_codes) {
        work->kernels->convert->encode_halves(&conversion->encoding, from, count, to);
    } else {
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(to + i * bits / 8, &(uint32_t){qc_code_of(format, from[i])}, (size_t)bits / 8);
    }
}

static void scatter(const qc_bound_operand *output, const fast_offsets *offsets, int64_t i, int first, int count,
                    const uint8_t *codes) {
    size_t size = (size_t)qc_format_storage_bits(output->format) / 8;
    uint8_t *start =
        (uint8_t *)output->tensor->data + (size_t)(output->columnwise ? offsets->of_c : offsets->of_r)[i] * size;
    const int64_t *along = (output->columnwise ? offsets->of_r : offsets->of_c) + first;
    for (size_t j = 0; j < (size_t)count; j++)
        memcpy(start + (size_t)along[j] * size, codes + j * size, size);
}

/* Asks for as much of the next tile's in.x as matches a strip of this one's output. */
static void prefetch_input(const fast_tile *tile, const fast_step *step, int64_t row, int first, int count) {
    const qc_binding *binding = &tile->work->binding;
    const qc_tensor *x = binding->operands[0].tensor;
    int bytes = qc_format_storage_bits(binding->input_type) / 8 * (int)(binding->cols / step->cols);
    if (step->width == 1 && row + tile->rows < binding->rows)
        prefetch_past((const uint8_t *)x->data + (row + tile->rows) * x->stride, first * bytes, count * bytes);
}

static void store_row(const fast_tile *tile, const fast_step *step, int64_t i, const float *from) {
    const fast_formula *work = tile->work;
    const qc_bound_operand *output = &work->binding.operands[step->symbol];
    const fast_conversion *conversion =
        step->node ? work->conversions[step->node - work->formula.nodes] : work->storing[step->symbol];
    bool counts = qc_any_row_counts(&work->binding, &output->grid, i);
    int bits = qc_format_storage_bits(output->format);
    _Alignas(64) uint8_t unplaced[STRIP * sizeof(float)];
    for (int first = 0; first < step->across; first += STRIP) {
        int count = (int)min_i64(STRIP, step->across - first);
        uint8_t *to = output->laid_out ? unplaced
                                       : (uint8_t *)output->tensor->data + i * output->tensor->stride +
                                             (int64_t)first * bits / 8;
        prefetch_input(tile, step, i, first, count);
        if (counts)
            encode_strip(work, conversion, from + first, i * step->across + first, count, to);
        else
            memset(to, 0, (size_t)qc_row_bytes(output->format, count));
        if (output->laid_out)
            scatter(output, &work->offsets[step->symbol], i, first, count, unplaced);
    }
}

void fast_store_output(const fast_tile *tile, const fast_step *step, const float *from) {
    int64_t height = tile->work->binding.operands[step->symbol].grid.height;
    for (int64_t row = tile->first_row; row < tile->first_row + tile->rows; row++, from += step->across)
        if (row % height == 0)
            store_row(tile, step, row / height, from);
}
