/* `[layout NAME] order = c%4, r%8, c/4, r/8  pad=16x4`, which an id spells c%4_r%8_c/4_r/8_pad16x4. */
#include "cases/own_values.h"
#include "cases/section_fields.h"

#define SEPARATORS " ,;_"
#define PAD_MARK "_pad"
#define BEYOND_ANY_LIMIT 100000000

typedef struct written_layout {
    qc_digit digits[QC_MAX_DIGITS];
    size_t count;
    int64_t tiles[2]; /* 0 for the least */
} written_layout;

/* Reads `SIGN NUMBER` if the sign comes next. False if no number above 0 follows it. */
static bool read_part(const char **at, char sign, int *number) {
    const char *next = *at + strspn(*at, " ");
    if (*next != sign)
        return true;
    next += 1 + (sign == '/' && next[1] == '/');
    next += strspn(next, " ");
    for (*number = 0; *next >= '0' && *next <= '9'; next++)
        *number = (int)min_i64(*number * 10 + (*next - '0'), BEYOND_ANY_LIMIT);
    *at = next;
    return *number > 0;
}

static bool accept_sign(const char **at, char sign) {
    const char *next = *at + strspn(*at, " ");
    if (*next == sign)
        *at = next + 1 + strspn(next + 1, " ");
    return *next == sign;
}

static bool read_digit(const char **at, qc_digit *digit) {
    bool is_bracketed = accept_sign(at, '(');
    *digit = (qc_digit){**at, 1, 0};
    return (accept_sign(at, 'r') || accept_sign(at, 'c')) && read_part(at, '/', &digit->unit) &&
           (!is_bracketed || accept_sign(at, ')')) && read_part(at, '%', &digit->radix) &&
           (strchr(SEPARATORS, **at) || (*at)[-1] == ' ');
}

static bool read_order(const char *order, written_layout *to, qc_error *error) {
    for (const char *at = order; *(at += strspn(at, SEPARATORS));) {
        const char *start = at;
        if (to->count == QC_MAX_DIGITS)
            return FAIL(error, "a layout has at most %d digits", QC_MAX_DIGITS);
        if (!read_digit(&at, &to->digits[to->count++]))
            return FAIL(error, "expected a digit such as c%%4, r/32%%4 or r/128, and found '%.40s'", start);
    }
    return true;
}

static bool read_pad(const char *pad, written_layout *to, qc_error *error) {
    strings sides = split_dimensions(pad);
    bool read = sides.count == 2 && parse_integer(sides.items[0], 1, BEYOND_ANY_LIMIT, &to->tiles[0]) &&
                parse_integer(sides.items[1], 1, BEYOND_ANY_LIMIT, &to->tiles[1]);
    strings_free(&sides);
    return read || FAIL(error, "pad must read like 128x4, not '%.40s'", pad);
}

static bool define(const written_layout *layout, qc_recipe *recipe, qc_error *error) {
    return qc_define_layout(recipe, QC_OWN_LAYOUT, layout->digits, layout->count, (int)layout->tiles[0],
                            (int)layout->tiles[1], error) == QC_OK;
}

bool use_layout(const char *definition, qc_recipe *recipe, qc_error *error) {
    const char *pad = strstr(definition, PAD_MARK);
    char *order = format_string("%.*s", (int)(pad ? (size_t)(pad - definition) : strlen(definition)), definition);
    written_layout layout = {0};
    bool used = read_order(order, &layout, error) && (!pad || read_pad(pad + strlen(PAD_MARK), &layout, error)) &&
                define(&layout, recipe, error);
    free(order);
    return used;
}

static char *spelled(const written_layout *layout, const qc_own_layout *least) {
    text out = {0};
    for (const qc_digit *digit = layout->digits; digit < layout->digits + layout->count; digit++) {
        text_printf(&out, "%s%c", out.length ? "_" : "", digit->axis);
        if (digit->unit != 1)
            text_printf(&out, "/%d", digit->unit);
        if (digit->radix)
            text_printf(&out, "%%%d", digit->radix);
    }
    if (layout->tiles[0] > least->row_tile || layout->tiles[1] > least->col_tile)
        text_printf(&out, PAD_MARK "%" PRId64 "x%" PRId64, layout->tiles[0], layout->tiles[1]);
    return text_release(&out);
}

char *read_layout_section(const char *body, int first_line, qc_error *error) {
    section_field fields[] = {{"order"}, {"pad"}, {NULL}};
    const section_field *order = &fields[0];
    const section_field *pad = &fields[1];
    written_layout layout = {0};
    qc_recipe unpadded = {sizeof unpadded};
    qc_recipe padded = unpadded;
    bool read = read_section_fields(body, first_line, fields, error) &&
                (order->value || FAIL_AT(error, first_line,
                                         "order is missing; a layout reads like `order = c%%4, r%%8, c/4, r/8`")) &&
                ((read_order(order->value, &layout, error) && define(&layout, &unpadded, error)) ||
                 FAIL_WITHIN(error, "line %d", order->line)) &&
                (!pad->value || (read_pad(pad->value, &layout, error) && define(&layout, &padded, error)) ||
                 FAIL_WITHIN(error, "line %d", pad->line));
    free_section_fields(fields);
    return read ? spelled(&layout, &unpadded.own_layout) : NULL;
}
