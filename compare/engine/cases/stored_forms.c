#include "cases/stored_forms.h"

#include "cases/own_values.h"

typedef enum form {
    NO_FORM,
    SAME_BYTES,
    A_CODE_EACH, /* each integer, of any width, holds one code */
    A_PAIR_EACH, /* each holds the byte of two 4-bit codes */
} form;

static bool has_own_format(const stored_tensor *tensor) {
    return tensor->format && is_own_format(tensor->format);
}

/* An array that names a user's format has the dtype U8 too, but its codes are that format's alone. */
static bool is_plain_integer(const stored_tensor *tensor) {
    return (tensor->dtype[0] == 'U' || tensor->dtype[0] == 'I') && !has_own_format(tensor);
}

/* Signed values fill the bits above a code with their sign. */
static bool extends_sign(const stored_tensor *tensor, const operand *item) {
    return tensor->dtype[0] == 'I' && item->format->encoding == QC_ENCODING_INTEGER &&
           qc_format_bits(item->format) > 4 && qc_format_bits(item->format) < 8;
}

/* A user's format may be a built-in one under another name. */
static bool is_same_format(const qc_format *one, const qc_format *other) {
    return one == other || (one && is_own_format(other) && one->exponent_bits == other->exponent_bits &&
                            one->mantissa_bits == other->mantissa_bits && one->bias == other->bias &&
                            one->encoding == other->encoding);
}

/* Users often store codes as plain integers of the same width, and a layout as its bytes. */
static bool has_same_type(const stored_tensor *tensor, const operand *item) {
    int bits = (int)max_i64(qc_format_storage_bits(item->format), 8);
    return is_same_format(tensor->format, item->format) ||
           (is_plain_integer(tensor) && (tensor->bits == bits || (item->is_laid_out && tensor->bits <= 32)));
}

/* The tensor may be flat, or have its rows cut into blocks. It may not be transposed, which would move elements.
 * `bits` is what one of its elements holds of a row of `row_bits`. */
static bool holds_rows(const stored_tensor *tensor, const operand *item, int64_t bits, int64_t row_bits) {
    if (tensor->elements * bits != item->tensor.rows * row_bits)
        return false;
    qc_shape shape = stored_shape(tensor);
    int64_t last_bits = shape.dims[shape.rank - 1] * bits;
    if (item->is_laid_out || shape.rank == 1 || last_bits == row_bits)
        return true;
    qc_shape own = shape_of(item);
    bool is_transposed = own.rank > 1 && own.dims[own.rank - 2] > 1 &&
                         shape.dims[shape.rank - 1] == own.dims[own.rank - 2] &&
                         shape.dims[shape.rank - 2] == own.dims[own.rank - 1];
    return last_bits > 0 && row_bits % last_bits == 0 && !is_transposed;
}

static form form_of(const stored_tensor *tensor, const operand *item) {
    int bits = qc_format_storage_bits(item->format);
    int64_t row_bits = item->tensor.stride * 8;
    if (has_same_type(tensor, item) && !extends_sign(tensor, item) &&
        holds_rows(tensor, item, same(tensor->dtype, "F64") ? 32 : tensor->bits, row_bits))
        return SAME_BYTES;
    if (!is_plain_integer(tensor) || (tensor->bits <= bits && !extends_sign(tensor, item)))
        return NO_FORM;
    if (holds_rows(tensor, item, bits, item->tensor.cols * bits))
        return A_CODE_EACH;
    return bits == 4 && holds_rows(tensor, item, 8, row_bits) ? A_PAIR_EACH : NO_FORM;
}

bool check_form(const stored_tensor *tensor, const operand *item, qc_error *error) {
    if (tensor->unreadable)
        return FAIL(error, "'%s': %s", tensor->name, tensor->unreadable);
    if (form_of(tensor, item) != NO_FORM)
        return true;
    const char *type = has_own_format(tensor) ? tensor->format->name : tensor->dtype;
    text shape = {0};
    for (int i = 0; i < tensor->shape.rank; i++)
        text_printf(&shape, "%s%" PRId64, i ? "," : "", tensor->shape.dims[i]);
    set_error(error, "'%s' is %s [%s], but the case needs %s [%" PRId64 ",%" PRId64 "]%s", tensor->name, type,
              text_chars(&shape), item->format->name, item->tensor.rows, item->tensor.cols,
              starts_with(tensor->dtype, "F6")
                  ? "; packed FP6 has no agreed bit order, so store one code a byte as U8"
              : qc_format_storage_bits(item->format) == 4 ? ", one or two codes a byte"
                                                          : "");
    text_free(&shape);
    return false;
}

/* A U64 beyond the signed range comes out as INT64_MAX, which is no code either. */
static int64_t integer_at(const stored_tensor *tensor, const uint8_t *data, int64_t index) {
    uint64_t word = 0;
    memcpy(&word, data + index * (tensor->bits / 8), (size_t)tensor->bits / 8);
    int unused = 64 - tensor->bits;
    if (tensor->dtype[0] == 'I')
        return (int64_t)(word << unused) >> unused;
    return word > INT64_MAX ? INT64_MAX : (int64_t)word;
}

/* A negative one is a signed integer's value, or a code that went through a signed type of its own width. */
static bool narrow(const stored_tensor *tensor, const uint8_t *data, const operand *item, qc_error *error) {
    bool in_pairs = form_of(tensor, item) == A_PAIR_EACH;
    bool is_signed = item->format->encoding == QC_ENCODING_INTEGER;
    int bits = in_pairs ? 8 : is_signed ? qc_format_bits(item->format) : qc_format_storage_bits(item->format);
    int64_t codes = INT64_C(1) << bits;
    int64_t lowest = bits >= 8 || is_signed ? -codes / 2 : 0;
    memset(item->tensor.data, 0, (size_t)operand_bytes(item));
    for (int64_t i = 0; i < tensor->elements; i++) {
        int64_t value = integer_at(tensor, data, i);
        if (value < lowest || value >= codes)
            return FAIL(error, "'%s' holds %" PRId64 " at its element %" PRId64 ", which is no code of %d bits",
                        tensor->name, value, i, bits);
        if (in_pairs)
            ((uint8_t *)item->tensor.data)[i] = (uint8_t)value;
        else
            qc_store(&item->tensor, item->format, i / item->tensor.cols, i % item->tensor.cols,
                     (uint32_t)(value & (codes - 1)));
    }
    return true;
}

bool read_form(const tensor_list *given, const stored_tensor *tensor, operand *item, qc_error *error) {
    bool is_same = form_of(tensor, item) == SAME_BYTES;
    item->borrowed = is_same && tensor->data;
    item->tensor.data = item->borrowed ? tensor->data : allocate_data(operand_bytes(item), error);
    if (!item->tensor.data || item->borrowed)
        return item->borrowed;
    if (is_same)
        return given->read(given, tensor, item->tensor.data, error);
    if (tensor->data)
        return narrow(tensor, tensor->data, item, error);
    uint8_t *wide = allocate_data(tensor->bytes, error);
    bool read = wide && given->read(given, tensor, wide, error) && narrow(tensor, wide, item, error);
    free(wide);
    return read;
}
