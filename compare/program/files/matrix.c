#include "files/matrix.h"

#define PAGE_BYTES 4096

matrix stored_matrix(const model_tensor *source, const qc_format *format, bool transposed) {
    qc_shape shape = stored_shape(source->stored);
    matrix m = {1, 1, .source = source, .format = format, .transposed = transposed};
    for (int axis = 0; axis < shape.rank; axis++)
        *(axis == shape.rank - 1 - transposed ? &m.cols : &m.rows) *= shape.dims[axis];
    if (source->stored->bits == 4)
        m.cols /= 2;
    int bits = format ? qc_format_bits(format) : 0;
    for (uint32_t code = 0; format && bits <= 8 && code < COUNT_OF(m.decoded); code++)
        m.decoded[code] = qc_decode(format, code & ((1U << bits) - 1));
    return m;
}

static int64_t element_bytes(const matrix *m) {
    return ceil_div(m->source->stored->bits, 8);
}

/* Where a row starts in the file, and the step from one column to the next, both in elements. */
static int64_t locate_row(const matrix *m, int64_t row, int64_t *step) {
    const stored_tensor *tensor = m->source->stored;
    const qc_shape *shape = &tensor->shape;
    int64_t strides[QC_MAX_RANK] = {0};
    int64_t stride = 1;
    for (int i = 0; i < shape->rank; i++) {
        int axis = tensor->column_major ? i : shape->rank - 1 - i;
        strides[axis] = stride;
        stride *= shape->dims[axis];
    }
    int64_t start = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (axis == shape->rank - 1 - m->transposed) {
            *step = strides[axis];
        } else {
            start += row % shape->dims[axis] * strides[axis];
            row /= shape->dims[axis];
        }
    return start;
}

/* Goes down each column, since that is the way the file runs. */
static bool gather(const matrix *m, window at, char *to, qc_error *error) {
    const stored_tensor *tensor = m->source->stored;
    int64_t width = element_bytes(m);
    int64_t *starts = must_allocate((size_t)at.rows, sizeof *starts);
    int64_t step = 0;
    for (int64_t row = 0; row < at.rows; row++)
        starts[row] = locate_row(m, at.row + row, &step);
    char page[PAGE_BYTES];
    int64_t page_begin = 0;
    int64_t page_end = 0;
    bool read = true;
    for (int64_t col = 0; read && col < at.cols; col++)
        for (int64_t row = 0; read && row < at.rows; row++) {
            int64_t offset = (starts[row] + (at.col + col) * step) * width;
            if (offset < page_begin || offset >= page_end) {
                page_begin = offset;
                page_end = min_i64(offset + PAGE_BYTES, tensor->bytes);
                read = read_at(m->source->file, tensor->offset + offset, page_end - offset, page, error);
            }
            if (read)
                memcpy(to + (row * at.cols + col) * width, page + (offset - page_begin), (size_t)width);
        }
    free(starts);
    return read;
}

static bool read_rows(const matrix *m, window at, char *to, qc_error *error) {
    int64_t width = element_bytes(m);
    int64_t rows_at_once = at.cols == m->cols ? at.rows : 1;
    for (int64_t row = 0; row < at.rows; row += rows_at_once)
        if (!read_at(m->source->file, m->source->stored->offset + ((at.row + row) * m->cols + at.col) * width,
                     rows_at_once * at.cols * width, to + row * at.cols * width, error))
            return false;
    return true;
}

bool read_raw(const matrix *m, window at, void *to, qc_error *error) {
    bool in_rows = !m->transposed && !m->source->stored->column_major;
    return (in_rows ? read_rows : gather)(m, at, to, error) || FAIL_WITHIN(error, "%s", m->source->file->path);
}

static inline float widen_f16(uint32_t code) {
    uint32_t magnitude = code & 0x7FFF;
    uint32_t subnormal = bits_of((float)(int32_t)magnitude * 0x1p-24F);
    uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7C00 ? 224U : 112U) << 23);
    return float_of((magnitude < 0x400 ? subnormal : normal) | (code & 0x8000) << 16);
}

VECTORISED static void widen(const matrix *m, const void *restrict from, int64_t count, float *restrict to) {
    int64_t width = element_bytes(m);
    if (width == 8)
        for (int64_t i = 0; i < count; i++)
            to[i] = (float)((const double *)from)[i];
    else if (width == 4)
        memcpy(to, from, (size_t)count * sizeof *to);
    else if (width == 2 && m->format->exponent_bits == 8)
        for (int64_t i = 0; i < count; i++)
            to[i] = float_of((uint32_t)((const uint16_t *)from)[i] << 16);
    else if (width == 2)
        for (int64_t i = 0; i < count; i++)
            to[i] = widen_f16(((const uint16_t *)from)[i]);
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = m->decoded[((const uint8_t *)from)[i]];
}

bool read_values(const matrix *m, window at, void *scratch, float *to, int64_t stride, qc_error *error) {
    if (!m->value_at && !read_raw(m, at, scratch, error))
        return false;
    for (int64_t row = 0; row < at.rows; row++)
        if (m->value_at)
            for (int64_t col = 0; col < at.cols; col++)
                to[row * stride + col] = m->value_at(at.row + row, at.col + col);
        else
            widen(m, (const char *)scratch + row * at.cols * element_bytes(m), at.cols, to + row * stride);
    return true;
}

char *shape_text(const qc_shape *shape) {
    text words = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&words, "%s%" PRId64, axis ? "x" : "", shape->dims[axis]);
    text_add(&words, shape->rank ? "" : "scalar");
    return text_release(&words);
}
