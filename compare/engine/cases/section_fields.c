#include "cases/section_fields.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz_"
#define SEPARATORS " \n;,"

static char *without_comments(const char *body) {
    strings lines = split(body, '\n');
    text plain = {0};
    for (size_t i = 0; i < lines.count; i++)
        text_printf(&plain, "%.*s\n", (int)strcspn(with_plain_spaces(lines.items[i]), "#"), lines.items[i]);
    strings_free(&lines);
    return lower_case(text_release(&plain));
}

/* Past the `=`, or NULL if no field starts here. */
static const char *value_after(const char *at) {
    size_t length = strspn(at, LETTERS);
    const char *sign = at + length + strspn(at + length, " ");
    return length && *sign == '=' ? sign + 1 : NULL;
}

static const char *end_of_value(const char *value) {
    const char *end = value;
    for (const char *at = value + strspn(value, SEPARATORS); *at && !value_after(at); at += strspn(at, SEPARATORS))
        end = at += strcspn(at, SEPARATORS);
    return end;
}

static char *on_one_line(const char *start, const char *end) {
    text joined = {0};
    for (; start < end; start++)
        text_add_bytes(&joined, *start == '\n' ? " " : start, 1);
    return text_release(&joined);
}

static bool take_field(const char *at, const char *value, const char *end, int line, section_field *fields,
                       qc_error *error) {
    char *name = format_string("%.*s", (int)strspn(at, LETTERS), at);
    strings known = {0};
    section_field *field = fields;
    for (; field->name && !same(field->name, name); field++)
        strings_add(&known, field->name);
    bool taken = field->name ? !field->value || FAIL(error, "%s is given twice", name)
                             : fail_unknown(error, "field", name, &known);
    while (value < end && strchr(SEPARATORS, *value))
        value++;
    if (taken)
        *field = (section_field){field->name, on_one_line(value, end), line};
    strings_free(&known);
    free(name);
    return taken || FAIL_WITHIN(error, "line %d", line);
}

bool read_section_fields(const char *body, int first_line, section_field *fields, qc_error *error) {
    char *plain = without_comments(body);
    bool read = true;
    int line = first_line;
    for (const char *counted = plain, *at = plain; read && *(at += strspn(at, SEPARATORS));) {
        for (; counted < at; counted++)
            line += *counted == '\n';
        const char *value = value_after(at);
        if (!value) {
            read = FAIL_AT(error, line, "expected a field such as %s=, and found '%.*s'", fields->name,
                           (int)min_i64((int64_t)strcspn(at, "\n"), 40), at);
            break;
        }
        const char *end = end_of_value(value);
        read = take_field(at, value, end, line, fields, error);
        at = end;
    }
    free(plain);
    return read;
}

void free_section_fields(section_field *fields) {
    for (; fields->name; fields++)
        free(fields->value);
}
