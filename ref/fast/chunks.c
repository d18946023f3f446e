#include "chunks.h"

#include "bits.h"

#define STRIP 256
#define CACHE_LINE 64
#define PREFETCH_ELEMENTS CHUNK

fast_reader fast_open_reader(const fast_kernels *kernels, qc_source source) {
    fast_reader reader = {.kernels = kernels, .source = source, .bits = qc_format_storage_bits(source.format)};
    int bits = reader.bits;
    if (bits == 16)
        reader.widen =
            source.format->exponent_bits == 8 ? kernels->convert->widen_bf16 : kernels->convert->widen_f16;
    for (uint32_t code = 0; bits <= 8 && code < COUNT_OF(reader.table); code++)
        reader.table[code] = qc_decode(source.format, code);
    return reader;
}

static void apply_source_scales(const fast_reader *reader, int64_t row, int64_t col, int count, float *values) {
    const qc_tensor *scales = reader->source.scales;
    for (int done = 0; done < count;) {
        int64_t block = (col + done) / QC_TRANSCODE_BLOCK;
        int run = (int)min_i64(count - done, (block + 1) * QC_TRANSCODE_BLOCK - col - done);
        float scale = qc_load_f32(scales, row * scales->cols + block);
        reader->kernels->scale->apply(values + done, 1, run, &scale, false);
        done += run;
    }
}

const uint8_t *fast_address(const fast_reader *reader, int64_t row, int64_t col) {
    const qc_tensor *data = reader->source.data;
    return (const uint8_t *)data->data + row * data->stride + col * reader->bits / 8;
}

void fast_read(const fast_reader *reader, int64_t row, int64_t col, int count, float *values) {
    const qc_source *source = &reader->source;
    const fast_convert_kernels *convert = reader->kernels->convert;
    int bits = reader->bits;
    const uint8_t *from = fast_address(reader, row, col);
    if (bits == 32) {
        memcpy(values, from, (size_t)count * sizeof *values);
    } else if (bits == 16) {
        reader->widen(from, count, values);
    } else if (bits == 8) {
        convert->look_up(from, count, reader->table, values);
    } else {
        _Alignas(64) uint8_t codes[CHUNK];
        convert->unpack_nibbles(from, count, codes);
        convert->look_up(codes, count, reader->table, values);
    }
    if (source->scales)
        apply_source_scales(reader, row, col, count, values);
}

fast_writer fast_open_writer(const fast_kernels *kernels, const qc_recipe *recipe, const qc_format *element,
                             const qc_tensor *codes) {
    return (fast_writer){kernels, recipe, codes, fast_prepare_encoding(element, recipe->rounding, recipe->overflow),
                         qc_format_storage_bits(element) == 4};
}

void fast_write(const fast_writer *writer, const fast_reader *from, int64_t row, int64_t col, int count,
                const float *values) {
    const fast_convert_kernels *convert = writer->kernels->convert;
    _Alignas(64) uint32_t noise[CHUNK];
    _Alignas(64) uint8_t codes[CHUNK];
    bool stochastic = writer->recipe->rounding == QC_ROUND_STOCHASTIC;
    if (stochastic)
        convert->make_noise(writer->recipe->seed, (uint64_t)(row * writer->codes->cols + col), count, noise);
    uint8_t *line = (uint8_t *)writer->codes->data + row * writer->codes->stride;
    uint8_t *to = writer->nibbles ? codes : line + col;
    uintptr_t ahead = (uintptr_t)fast_address(from, row, col) + (uintptr_t)(PREFETCH_ELEMENTS * from->bits / 8);
    for (int done = 0; done < count; done += STRIP) {
        for (int byte = 0; byte < STRIP * from->bits / 8; byte += CACHE_LINE, ahead += CACHE_LINE)
            __builtin_prefetch(
                (const void *)ahead); // NOLINT(performance-no-int-to-ptr): it may lie past the tensor
        convert->encode_bytes(&writer->encoding, values + done, stochastic ? noise + done : NULL,
                              (int)min_i64(STRIP, count - done), to + done);
    }
    if (writer->nibbles)
        convert->pack_nibbles(codes, count, line + col / 2);
}

int64_t fast_chunk_count(qc_span rows, qc_span cols) {
    return (rows.end - rows.begin) * ceil_div(cols.end - cols.begin, CHUNK);
}

fast_chunk fast_chunk_at(qc_span rows, qc_span cols, int64_t index) {
    int64_t per_row = ceil_div(cols.end - cols.begin, CHUNK);
    int64_t col = cols.begin + index % per_row * CHUNK;
    return (fast_chunk){rows.begin + index / per_row, col, (int)min_i64(cols.end - col, CHUNK)};
}
