#include "chunks.h"

#include "bits.h"

#define STRIP 256

fast_reader fast_open_reader(const fast_kernels *kernels, qc_source source) {
    fast_reader reader = {.kernels = kernels, .source = source, .bits = qc_format_storage_bits(source.format)};
    int bits = reader.bits;
    reader.is_bf16 = bits == 16 && source.format->exponent_bits == 8;
    if (bits == 16)
        reader.widen = reader.is_bf16 ? kernels->convert->widen_bf16 : kernels->convert->widen_f16;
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

void fast_read_blocks(const fast_reader *reader, fast_chunk chunk, int width, float *values) {
    fast_read(reader, chunk.row, chunk.col, chunk.count, values);
    memset(values + chunk.count, 0, (size_t)(round_up(chunk.count, width) - chunk.count) * sizeof *values);
}

fast_writer fast_open_writer(const fast_kernels *kernels, const qc_recipe *recipe, const qc_format *element,
                             const qc_tensor *codes) {
    return (fast_writer){kernels, recipe, codes, fast_prepare_encoding(element, recipe->rounding, recipe->overflow),
                         qc_format_storage_bits(element) == 4};
}

static void encode_values(const fast_writer *writer, const fast_reader *from, fast_chunk chunk, const float *values,
                          uint8_t *to) {
    const fast_convert_kernels *convert = writer->kernels->convert;
    _Alignas(64) uint32_t noise[CHUNK];
    _Alignas(64) uint8_t codes[CHUNK];
    bool stochastic = writer->recipe->rounding == QC_ROUND_STOCHASTIC;
    if (stochastic)
        convert->make_noise(writer->recipe->seed, (uint64_t)(chunk.row * writer->codes->cols + chunk.col),
                            chunk.count, noise);
    for (int done = 0; done < chunk.count; done += STRIP) {
        prefetch_past(fast_address(from, chunk.row, chunk.col + done), CHUNK * from->bits / 8,
                      STRIP * from->bits / 8);
        convert->encode_bytes(&writer->encoding, values + done, stochastic ? noise + done : NULL,
                              (int)min_i64(STRIP, chunk.count - done), (writer->nibbles ? codes : to) + done);
    }
    if (writer->nibbles)
        convert->pack_nibbles(codes, chunk.count, to);
}

void fast_write(const fast_writer *writer, const fast_reader *from, fast_chunk chunk, int width,
                const float *factors) {
    const fast_kernels *kernels = writer->kernels;
    bool divide = writer->recipe->element_order == QC_ORDER_DIVIDE;
    uint8_t *to = (uint8_t *)writer->codes->data + chunk.row * writer->codes->stride +
                  (writer->nibbles ? chunk.col / 2 : chunk.col);
    bool in_pairs =
        from->is_bf16 && writer->encoding.is_plain && factors && !divide && (width | chunk.count) % 2 == 0;
    if (in_pairs && kernels->bf16->encode_blocks(&writer->encoding, fast_address(from, chunk.row, chunk.col),
                                                 chunk.count, width, factors, writer->nibbles, to))
        return;

    _Alignas(64) float values[CHUNK];
    fast_read_blocks(from, chunk, width, values);
    if (factors)
        kernels->scale->apply(values, (int)ceil_div(chunk.count, width), width, factors, divide);
    encode_values(writer, from, chunk, values, to);
}

int64_t fast_chunk_count(qc_span rows, qc_span cols) {
    return (rows.end - rows.begin) * ceil_div(cols.end - cols.begin, CHUNK);
}

fast_chunk fast_chunk_at(qc_span rows, qc_span cols, int64_t index) {
    int64_t per_row = ceil_div(cols.end - cols.begin, CHUNK);
    int64_t col = cols.begin + index % per_row * CHUNK;
    return (fast_chunk){rows.begin + index / per_row, col, (int)min_i64(cols.end - col, CHUNK)};
}
