/* A formula's text inside a case id, where it must not look like more keys, alternatives, a range or a comment. */
#include "base/lines.h"
#include "cases/definitions.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_hex_digit(char c) {
    return c && strchr("0123456789abcdefABCDEF", c);
}

char *encode_formula(const char *formula) {
    text value = {0};
    for (const char *at = formula; *at; at++)
        if (strchr(WORD_CHARACTERS "()+-/;", *at) || (*at == '.' && at[1] != '.'))
            text_add_bytes(&value, at, 1);
        else
            text_printf(&value, "%%%02X", (unsigned char)*at);
    return text_release(&value);
}

char *decode_formula(const char *value) {
    if (strstr(value, "%00"))
        return NULL;
    text formula = {0};
    for (; *value; value++) {
        bool escaped = *value == '%' && is_hex_digit(value[1]) && is_hex_digit(value[2]);
        char byte = (char)(escaped ? strtol((const char[]){value[1], value[2], '\0'}, NULL, 16) : *value);
        text_add_bytes(&formula, &byte, 1);
        value += escaped ? 2 : 0;
    }
    return text_release(&formula);
}

char *written_formula(const qc_formula *formula, bool tightly) {
    size_t length = qc_print_formula(formula, NULL, 0);
    char *written = must_allocate(length + 1, 1);
    qc_print_formula(formula, written, length + 1);
    if (!tightly && length <= QC_FORMULA_MAX_TEXT)
        return written;
    size_t kept = 0;
    for (size_t i = 0; i + 1 < length; i++)
        if (written[i] != ' ' ||
            (strchr(WORD_CHARACTERS, written[kept - 1]) && strchr(WORD_CHARACTERS, written[i + 1])))
            written[kept++] = (char)(written[i] == '\n' ? ';' : written[i]);
    written[kept] = '\0';
    return written;
}

char *formula_in_id(const char *formula) {
    qc_formula parsed;
    if (qc_parse_formula(formula, 1, &parsed, NULL) != QC_OK)
        return encode_formula(formula);
    char *tight = written_formula(&parsed, true);
    char *value = encode_formula(tight);
    free(tight);
    return value;
}

static bool starts_with_block(const char *words) {
    const char *start = words + strspn(words, " \t\n");
    while (*start == '#') {
        start = strchrnul(start, '\n');
        start += strspn(start, " \t\n");
    }
    return starts_with(start, "block") && start[strlen("block") + strspn(start + strlen("block"), " \t")] == '=';
}

char *id_of_bare_formula(const char *words) {
    char *plain = with_plain_lines(words);
    char *value = starts_with_block(plain) ? encode_formula(plain) : NULL;
    char *id = value ? format_string("quantize:recipe=" UNNAMED_FORMULA ",formula=%s", value) : NULL;
    free(value);
    free(plain);
    return id;
}
