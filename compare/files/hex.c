#include "files/hex.h"

#include <ctype.h>

#include "base/paths.h"

#define MAX_HEX_BYTES (INT64_C(4) << 30)

bool hex_write(const char *path, const operand *item, qc_error *error) {
    const qc_tensor *tensor = &item->tensor;
    output_file file;
    if (!output_open(&file, path, error))
        return false;
    fprintf(file.stream, "// %s: %s [%" PRId64 ",%" PRId64 "], " OWNER_MARK "\n", item->name, item->format->name,
            tensor->rows, tensor->cols);
    int digits = qc_format_storage_bits(item->format) / 4;
    for (int64_t row = 0; row < tensor->rows; row++)
        for (int64_t col = 0; col < tensor->cols; col++)
            fprintf(file.stream, "%0*" PRIx32 "\n", digits, qc_load(tensor, item->format, row, col));
    return output_finish(&file, error);
}

/* Past white space and comments. */
static const char *next_word(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        const char *end = strstr(at + 2, at[1] == '/' ? "\n" : "*/");
        at = end ? end + (at[1] == '/' ? 1 : 2) : at + strlen(at);
    }
}

static bool parse_word(const char **at, int bits, uint64_t *value, qc_error *error) {
    const char *word = *at;
    int length = (int)smaller((int64_t)strcspn(word + (*word != '\0'), " \t\r\n\f/") + (*word != '\0'), 80);
    *value = 0;
    *at += length;
    for (int i = 0; i < length; i++) {
        int c = tolower((unsigned char)word[i]);
        if (c == '_' && i > 0)
            continue;
        if (c == 'x' || c == 'z')
            return FAIL(error, "'%.*s' has unknown or floating bits, so the design did not drive it", length, word);
        if (!isxdigit(c))
            return FAIL(error, "a word is not a hex number");
        *value = *value << 4 | (uint64_t)(isdigit(c) ? c - '0' : c - 'a' + 10);
        if (*value >> bits)
            return FAIL(error, "'%.*s' is wider than %d bits; a word holds one element", length, word, bits);
    }
    return length > 0 || FAIL(error, "an address is missing after '@'");
}

static bool parse_words(const char **at, const operand *item, int64_t *count, qc_error *error) {
    const qc_tensor *tensor = &item->tensor;
    while (*(*at = next_word(*at))) {
        bool is_address = **at == '@';
        *at += is_address;
        uint64_t value;
        if (!parse_word(at, is_address ? 48 : qc_format_storage_bits(item->format), &value, error))
            return false;
        if (is_address && value != (uint64_t)*count)
            return FAIL(error, "the address @%" PRIx64 " skips or repeats elements", value);
        if (!is_address && *count < tensor->rows * tensor->cols)
            qc_store(tensor, item->format, *count / tensor->cols, *count % tensor->cols, (uint32_t)value);
        *count += !is_address;
    }
    return true;
}

bool hex_read(const char *path, const operand *item, qc_error *error) {
    text contents = {0};
    if (!read_text_file(path, MAX_HEX_BYTES, &contents, error))
        return false;
    memset(item->tensor.data, 0, (size_t)operand_bytes(item));
    const char *at = text_chars(&contents);
    int64_t count = 0;
    bool parsed = parse_words(&at, item, &count, error);
    if (!parsed) {
        int64_t line = 1;
        for (const char *c = text_chars(&contents); c < at; c++)
            line += *c == '\n';
        add_context(error, "%s:%" PRId64, path, line);
    }
    text_free(&contents);
    int64_t needed = item->tensor.rows * item->tensor.cols;
    return parsed &&
           (count == needed || FAIL(error, "%s: it holds %" PRId64 " words, and %s has %" PRId64 " elements", path,
                                    count, item->name, needed));
}
