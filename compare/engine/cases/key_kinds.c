/* Reading and writing each kind of value in a case id. */
#include <ctype.h>

#include "cases/keys.h"

_Static_assert(sizeof(qc_rounding) == sizeof(int32_t), "choices are stored as 32-bit integers");

static bool parse_choice(const key_site *site, const char *value) {
    for (int32_t i = 0; site->key->choices[i]; i++)
        if (strcasecmp(site->key->choices[i], value) == 0) {
            memcpy(site->field, &i, sizeof i);
            return true;
        }
    return false;
}

static void print_choice(const key_site *site, text *to) {
    int32_t index;
    memcpy(&index, site->field, sizeof index);
    text_add(to, site->key->choices[index]);
}

static bool parse_small_choice(const key_site *site, const char *value) {
    int32_t index;
    if (!parse_choice(&(key_site){site->key, site->op, &index}, value))
        return false;
    *(uint8_t *)site->field = (uint8_t)index;
    return true;
}

static void print_small_choice(const key_site *site, text *to) {
    text_add(to, site->key->choices[*(const uint8_t *)site->field]);
}

const key_kind small_choice_kind = {NULL, parse_small_choice, print_small_choice};

/* The field gets the table's own string, which outlives the case. */
static bool parse_name(const key_site *site, const char *value) {
    for (size_t i = 0; *value && site->key->name_at(site->op, i); i++)
        if (strcasecmp(site->key->name_at(site->op, i), value) == 0) {
            *(const char **)site->field = site->key->name_at(site->op, i);
            return true;
        }
    return false;
}

static void print_name(const key_site *site, text *to) {
    if (*(const char *const *)site->field)
        text_add(to, *(const char *const *)site->field);
}

static bool parse_int32(const key_site *site, const char *value) {
    int64_t parsed;
    if (!parse_integer(value, INT32_MIN, INT32_MAX, &parsed))
        return false;
    *(int32_t *)site->field = (int32_t)parsed;
    return true;
}

static void print_int32(const key_site *site, text *to) {
    text_printf(to, "%" PRId32, *(const int32_t *)site->field);
}

static bool parse_count(const key_site *site, const char *value) {
    return parse_integer(value, 0, QC_MAX_EXTENT, site->field);
}

static void print_count(const key_site *site, text *to) {
    if (*(const int64_t *)site->field >= 0)
        text_printf(to, "%" PRId64, *(const int64_t *)site->field);
}

static bool parse_seed(const key_site *site, const char *value) {
    return parse_unsigned(value, site->field);
}

static void print_seed(const key_site *site, text *to) {
    text_printf(to, "%" PRIu64, *(const uint64_t *)site->field);
}

static bool parse_float(const key_site *site, const char *value) {
    return parse_finite(value, site->field);
}

/* With the fewest digits that read back as the same float. */
static void print_float(const key_site *site, text *to) {
    float value = *(const float *)site->field;
    int digits = 6;
    for (float again; digits < 9 && !(parse_finite(show_number(value, digits).chars, &again) && again == value);)
        digits++;
    text_add(to, show_number(value, digits).chars);
}

strings split_dimensions(const char *value) {
    char *lower = lower_case(must_copy(value));
    strings dimensions = split(lower, 'x');
    free(lower);
    return dimensions;
}

static bool parse_block_extent(const char *value, int64_t *extent) {
    *extent = QC_WHOLE_AXIS;
    return same(value, "all") || parse_integer(value, 1, QC_MAX_EXTENT, extent);
}

static bool parse_block(const key_site *site, const char *value) {
    qc_recipe *recipe = site->field;
    strings extents = split_dimensions(strcasecmp(value, "tensor") == 0 ? "allxall"
                                       : strcasecmp(value, "row") == 0  ? "1xall"
                                                                        : value);
    bool parsed = extents.count == 2 && parse_block_extent(extents.items[0], &recipe->block_rows) &&
                  parse_block_extent(extents.items[1], &recipe->block_cols);
    strings_free(&extents);
    return parsed;
}

static void print_block(const key_site *site, text *to) {
    const qc_recipe *recipe = site->field;
    const int64_t extents[2] = {recipe->block_rows, recipe->block_cols};
    if (extents[0] <= 1 && extents[1] == QC_WHOLE_AXIS) {
        text_add(to, extents[0] == 1 ? "row" : "tensor");
        return;
    }
    for (int i = 0; i < 2; i++)
        if (extents[i] == QC_WHOLE_AXIS)
            text_printf(to, "%sall", i ? "x" : "");
        else
            text_printf(to, "%s%" PRId64, i ? "x" : "", extents[i]);
}

static bool parse_shape(const key_site *site, const char *value) {
    strings dimensions = split_dimensions(value);
    qc_shape shape = {.rank = (int)min_i64((int64_t)dimensions.count, QC_MAX_RANK)};
    bool parsed = dimensions.count <= QC_MAX_RANK;
    int64_t count = 1;
    for (int i = 0; parsed && i < shape.rank; i++)
        parsed = parse_integer(dimensions.items[i], 0, QC_MAX_EXTENT, &shape.dims[i]) &&
                 !__builtin_mul_overflow(count, max_i64(shape.dims[i], 1), &count) && count <= QC_MAX_EXTENT;
    strings_free(&dimensions);
    if (parsed)
        *(qc_shape *)site->field = shape;
    return parsed;
}

static void print_shape(const key_site *site, text *to) {
    const qc_shape *shape = site->field;
    for (int i = 0; i < shape->rank; i++)
        text_printf(to, "%s%" PRId64, i ? "x" : "", shape->dims[i]);
}

static bool parse_stride(const key_site *site, const char *value) {
    row_stride *stride = site->field;
    stride->relative = *value == '+';
    return parse_integer(value + stride->relative, 0, QC_MAX_EXTENT, &stride->elements);
}

static void print_stride(const key_site *site, text *to) {
    const row_stride *stride = site->field;
    text_printf(to, "%s%" PRId64, stride->relative ? "+" : "", stride->elements);
}

static bool parse_tensor_name(const key_site *site, const char *value) {
    char *name = site->field;
    size_t length = 0;
    for (; *value && length + 1 < MAX_TENSOR_NAME; value++) {
        bool escaped = *value == '%' && isxdigit((unsigned char)value[1]) && isxdigit((unsigned char)value[2]);
        name[length++] = (char)(escaped ? strtol((const char[]){value[1], value[2], '\0'}, NULL, 16) : *value);
        value += escaped ? 2 : 0;
    }
    name[length] = '\0';
    return !*value && length > 0 && strlen(name) == length;
}

void add_percent_encoded(text *to, const char *name) {
    for (; *name; name++)
        if ((isascii(*name) && isalnum((unsigned char)*name)) || strchr("._-", *name))
            text_add_bytes(to, name, 1);
        else
            text_printf(to, "%%%02X", (unsigned char)*name);
}

static void print_tensor_name(const key_site *site, text *to) {
    add_percent_encoded(to, site->field);
}

static bool parse_variant(const key_site *site, const char *value) {
    size_t length = strspn(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (length == 0 || value[length] || length >= sizeof(qc_gemm){0}.variant)
        return false;
    memcpy(site->field, value, length + 1);
    return true;
}

static void print_variant(const key_site *site, text *to) {
    text_add(to, site->field);
}

const key_kind variant_kind = {"a name of letters, digits, - and _", parse_variant, print_variant};
const key_kind choice_kind = {NULL, parse_choice, print_choice};
const key_kind name_kind = {NULL, parse_name, print_name};
const key_kind int32_kind = {"an integer", parse_int32, print_int32};
const key_kind count_kind = {"a whole number", parse_count, print_count};
const key_kind seed_kind = {"a whole number below 2^64", parse_seed, print_seed};
const key_kind float_kind = {"a finite number", parse_float, print_float};
const key_kind block_kind = {"like 1x32, 128x128, row or tensor", parse_block, print_block};
const key_kind shape_kind = {"like 64x128 or 2x64x128, with at most 8 dimensions and 2^48 elements", parse_shape,
                             print_shape};
const key_kind stride_kind = {"a whole number, or +N for N more than the row", parse_stride, print_stride};
const key_kind tensor_name_kind = {"a name of under 512 bytes, with %XX for special characters", parse_tensor_name,
                                   print_tensor_name};
