#include "files/hex.h"

#include <ctype.h>

#include "system/output.h"
#include "system/reading.h"

#define ADDRESS_BITS 48
#define BLANKS " \t\f\v"

bool hex_write(const char *path, const operand *item, qc_error *error) {
    const qc_tensor *tensor = &item->tensor;
    output_file file;
    if (!output_open(&file, path, has_our_mark, error))
        return false;
    fprintf(file.stream, "// %s: %s [%" PRId64 ",%" PRId64 "], " OWNER_MARK "\n", item->name, item->format->name,
            tensor->rows, tensor->cols);
    int digits = qc_format_storage_bits(item->format) / 4;
    for (int64_t row = 0; row < tensor->rows; row++)
        for (int64_t col = 0; col < tensor->cols; col++)
            fprintf(file.stream, "%0*" PRIx32 "\n", digits, qc_load(tensor, item->format, row, col));
    return output_finish(&file, error);
}

typedef struct hex_reader {
    const operand *item;
    int64_t count; /* of the words so far */
    bool in_comment;
} hex_reader;

/* Past white space and comments. */
static const char *next_word(hex_reader *r, const char *at) {
    for (;;) {
        const char *end = r->in_comment ? strstr(at, "*/") : NULL;
        if (r->in_comment && !end)
            return "";
        at = end ? end + 2 : at;
        at += strspn(at, BLANKS);
        r->in_comment = starts_with(at, "/*");
        if (!r->in_comment)
            return starts_with(at, "//") ? "" : at;
        at += 2;
    }
}

static bool parse_word(const char *word, int length, int bits, uint64_t *value, qc_error *error) {
    int shown = (int)min_i64(length, 80);
    *value = 0;
    for (int i = 0; i < length; i++) {
        int c = tolower((unsigned char)word[i]);
        if (c == '_' && i > 0)
            continue;
        if (c == 'x' || c == 'z')
            return FAIL(error, "'%.*s' has unknown or floating bits, so the design did not drive it%s", shown, word,
                        strncasecmp(word, "0x", 2) == 0 ? "; if 0x is a prefix, leave it out" : "");
        if (!isxdigit(c))
            return FAIL(error, "'%.*s' is not a hex number", shown, word);
        *value = *value << 4 | (uint64_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
        if (*value >> bits)
            return FAIL(error, "'%.*s' is wider than %d bits; a word holds one element", shown, word, bits);
    }
    return length > 0 || FAIL(error, "an address is missing after '@'");
}

static bool take_words(const line *next, void *context, qc_error *error) {
    hex_reader *r = context;
    const qc_tensor *tensor = &r->item->tensor;
    for (const char *at = next_word(r, next->chars); *at; at = next_word(r, at)) {
        bool is_address = *at == '@';
        at += is_address;
        int length = *at ? 1 + (int)strcspn(at + 1, BLANKS "/") : 0;
        uint64_t value;
        if (!parse_word(at, length, is_address ? ADDRESS_BITS : qc_format_storage_bits(r->item->format), &value,
                        error))
            return false;
        if (is_address && value != (uint64_t)r->count)
            return FAIL(error, "the address @%" PRIx64 " skips or repeats elements", value);
        if (!is_address && r->count < tensor->rows * tensor->cols)
            qc_store(tensor, r->item->format, r->count / tensor->cols, r->count % tensor->cols, (uint32_t)value);
        r->count += !is_address;
        at += length;
    }
    return true;
}

bool hex_read(const char *path, const operand *item, qc_error *error) {
    memset(item->tensor.data, 0, (size_t)operand_bytes(item));
    hex_reader r = {item};
    int64_t needed = item->tensor.rows * item->tensor.cols;
    return read_lines(path, INT64_MAX, take_words, &r, error) &&
           (r.count == needed || FAIL(error, "%s: it holds %" PRId64 " words, and %s has %" PRId64 " elements",
                                      path, r.count, item->name, needed));
}
