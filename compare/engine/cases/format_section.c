/* `[format NAME] exponent=3 mantissa=4 specials=ieee`, and `[format NAME] signed=6`. */
#include "cases/own_values.h"
#include "cases/section_fields.h"

enum {
    EXPONENT,
    MANTISSA,
    SPECIALS,
    BIAS,
    SIGNED,
    UNSIGNED,
    LARGEST
};

static const struct convention {
    const char *word;
    qc_encoding encoding;
} conventions[] = {
    {"ieee", QC_ENCODING_IEEE},     {"fn", QC_ENCODING_FN},       {"fnuz", QC_ENCODING_FNUZ},
    {"finite", QC_ENCODING_FINITE}, {"p3109", QC_ENCODING_P3109},
};

static bool read_number(const section_field *field, int lowest, int highest, int *number, qc_error *error) {
    int64_t value;
    if (!parse_integer(field->value, lowest, highest, &value))
        return FAIL_AT(error, field->line, "%s must be a whole number from %d to %d, not '%.40s'", field->name,
                       lowest, highest, field->value);
    *number = (int)value;
    return true;
}

static bool read_convention(const section_field *field, qc_encoding *encoding, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(conventions); i++)
        if (same(conventions[i].word, field->value)) {
            *encoding = conventions[i].encoding;
            return true;
        }
    return FAIL_AT(error, field->line, "specials must be ieee, fn, fnuz, finite or p3109, not '%.40s'",
                   field->value);
}

static bool read_float(const section_field *fields, int line, const qc_format **format, qc_error *error) {
    for (int i = EXPONENT; i <= SPECIALS; i++)
        if (!fields[i].value)
            return FAIL_AT(error, line, "%s is missing; a float reads like `exponent=3 mantissa=4 specials=ieee`",
                           fields[i].name);
    int exponent = 1;
    int mantissa = 0;
    qc_encoding encoding = QC_ENCODING_IEEE;
    if (!read_number(&fields[EXPONENT], 1, 7, &exponent, error) ||
        !read_number(&fields[MANTISSA], 0, 6, &mantissa, error) ||
        !read_convention(&fields[SPECIALS], &encoding, error))
        return false;
    int bias = (1 << (exponent - 1)) - !qc_encoding_traits_of(encoding)->nan_replaces_negative_zero;
    if (fields[BIAS].value && !read_number(&fields[BIAS], QC_MIN_BIAS, QC_MAX_BIAS, &bias, error))
        return false;
    return qc_define_format(exponent, mantissa, bias, encoding, format, error) == QC_OK ||
           FAIL_WITHIN(error, "line %d", line);
}

static bool read_integer(const section_field *fields, const qc_format **format, qc_error *error) {
    const section_field *width = &fields[fields[SIGNED].value ? SIGNED : UNSIGNED];
    for (const section_field *other = fields; other < fields + LARGEST; other++)
        if (other->value && other != width)
            return FAIL_AT(error, other->line, "%s makes an integer, which takes no %s", width->name, other->name);
    int bits = 0;
    if (!read_number(width, 2, 8, &bits, error))
        return false;
    char *name = format_string("%sint%d", fields[SIGNED].value ? "" : "u", bits);
    *format = qc_format_find(name);
    free(name);
    return true;
}

/* A data sheet states it, and it shows a wrong bias or convention before any case runs. */
static bool check_largest(const section_field *field, const qc_format *format, qc_error *error) {
    float largest;
    return !field->value || (parse_finite(field->value, &largest) && largest == qc_format_largest(format)) ||
           FAIL_AT(error, field->line, "the largest value of %s is %s, not '%.40s'", format->name,
                   show_number(qc_format_largest(format), 9).chars, field->value);
}

char *read_format_section(const char *body, int first_line, qc_error *error) {
    section_field fields[] = {
        [EXPONENT] = {"exponent"}, [MANTISSA] = {"mantissa"}, [SPECIALS] = {"specials"}, [BIAS] = {"bias"},
        [SIGNED] = {"signed"},     [UNSIGNED] = {"unsigned"}, [LARGEST] = {"largest"},   {NULL}};
    const qc_format *format = NULL;
    bool read = read_section_fields(body, first_line, fields, error) &&
                (fields[SIGNED].value || fields[UNSIGNED].value ? read_integer(fields, &format, error)
                                                                : read_float(fields, first_line, &format, error)) &&
                check_largest(&fields[LARGEST], format, error);
    free_section_fields(fields);
    return read ? must_copy(format->name) : NULL;
}
