#include "own_layout.h"

#include <stdio.h>

#include "bits.h"
#include "error.h"
#include "expect.h"

/* A packed digit is its radix, then how many digits of its axis have a smaller unit, then whether that axis is r.
 */
#define RANK_SHIFT 12
#define ROW_BIT 0x8000
#define RADIX_MASK ((1 << RANK_SHIFT) - 1)
#define PACKED_REST 1 /* which is no radix, and leaves 0 to end the list */

#define MAX_TILE 65536

_Static_assert(QC_MAX_RADIX == RADIX_MASK && QC_MAX_DIGITS << RANK_SHIFT == ROW_BIT, "a digit fills 16 bits");

static int rank_of(uint16_t packed) {
    return (packed & ~ROW_BIT) >> RANK_SHIFT;
}

void qc_unpack_digits(const uint16_t packed[QC_MAX_DIGITS], qc_digit digits[QC_MAX_DIGITS]) {
    for (int i = 0; i < QC_MAX_DIGITS; i++) {
        int64_t unit = 1;
        for (int n = 0; packed[i] && n < QC_MAX_DIGITS && packed[n]; n++)
            if (!((packed[n] ^ packed[i]) & ROW_BIT) && rank_of(packed[n]) < rank_of(packed[i]))
                unit = min_i64(unit * (packed[n] & RADIX_MASK), MAX_TILE + 1);
        int radix = packed[i] & RADIX_MASK;
        digits[i] = (qc_digit){(char)(!packed[i]            ? 0
                                      : packed[i] & ROW_BIT ? 'r'
                                                            : 'c'),
                               (int)unit, radix == PACKED_REST ? 0 : radix};
    }
}

typedef struct digit_text {
    char chars[32];
} digit_text;

static digit_text show_digit(const qc_digit *digit) {
    digit_text shown = {{digit->axis}};
    if (digit->unit != 1)
        (void)snprintf(shown.chars + 1, sizeof shown.chars - 1, "/%d", digit->unit);
    size_t length = strlen(shown.chars);
    if (digit->radix)
        (void)snprintf(shown.chars + length, sizeof shown.chars - length, "%%%d", digit->radix);
    return shown;
}

static qc_status check_digits(const qc_digit *digits, size_t count, qc_error *error) {
    if (count > QC_MAX_DIGITS)
        return REFUSE(error, "a layout has at most %d digits", QC_MAX_DIGITS);
    for (const qc_digit *digit = digits; digit < digits + count; digit++) {
        if (digit->axis != 'r' && digit->axis != 'c')
            return REFUSE(error, "a digit's axis is r or c");
        if (digit->unit < 1 || digit->unit > MAX_TILE || digit->radix < 0 || digit->radix == 1 ||
            digit->radix > QC_MAX_RADIX)
            return REFUSE(error, "in %s, the divisor must lie between 1 and %d, and the modulus between 2 and %d",
                          show_digit(digit).chars, MAX_TILE, QC_MAX_RADIX);
    }
    return QC_OK;
}

/* The offsets of an axis are one-to-one and leave no gap if each digit starts where the one below it
 * ends, and the highest takes the rest. Gives each digit its rank, and the axis its least tile. */
static qc_status rank_axis(const qc_digit *digits, size_t count, char axis, int *ranks, int *tile,
                           qc_error *error) {
    const qc_digit *below = NULL;
    for (int rank = 0, reached = 1;; rank++) {
        const qc_digit *next = NULL;
        for (size_t i = 0; i < count; i++)
            if (digits[i].axis == axis && ranks[i] < 0 && (!next || digits[i].unit < next->unit))
                next = &digits[i];
        bool is_complete = below && below->radix == 0;
        if (!next && is_complete) {
            *tile = below->unit;
            return QC_OK;
        }
        if (next && below && (is_complete || next->unit < reached))
            return REFUSE(error, "the digits %s and %s overlap; each must start where the one below it ends",
                          show_digit(below).chars, show_digit(next).chars);
        if (!next || next->unit > reached)
            return REFUSE(error, "%c = 0 and %c = %d would share an offset; a digit must start with %s", axis, axis,
                          reached, show_digit(&(qc_digit){axis, reached}).chars);
        ranks[next - digits] = rank;
        reached *= next->radix;
        below = next;
    }
}

static qc_status settle_tile(char axis, int least, int32_t *tile, qc_error *error) {
    *tile = *tile ? *tile : least;
    if (*tile < 1 || *tile > MAX_TILE)
        return REFUSE(error, "%c can be padded to multiples of 1 to %d", axis, MAX_TILE);
    if (*tile % least)
        return REFUSE(error,
                      "%c is padded to multiples of %d, which its tile of %d does not divide, so the last "
                      "tile would lie out of bounds",
                      axis, (int)*tile, least);
    return QC_OK;
}

/* `own` arrives with the tiles that were asked for. */
static qc_status pack(const qc_digit *digits, size_t count, qc_own_layout *own, qc_error *error) {
    int ranks[QC_MAX_DIGITS];
    int least[2];
    memset(ranks, -1, sizeof ranks);
    TRY(check_digits(digits, count, error));
    TRY(rank_axis(digits, count, 'r', ranks, &least[0], error));
    TRY(rank_axis(digits, count, 'c', ranks, &least[1], error));
    TRY(settle_tile('r', least[0], &own->row_tile, error));
    TRY(settle_tile('c', least[1], &own->col_tile, error));
    for (size_t i = 0; i < count; i++)
        own->digits[i] = (uint16_t)((digits[i].axis == 'r' ? ROW_BIT : 0) | ranks[i] << RANK_SHIFT |
                                    (digits[i].radix ? digits[i].radix : PACKED_REST));
    return QC_OK;
}

qc_status qc_define_layout(qc_recipe *recipe, const char *name, const qc_digit *digits, size_t count, int row_tile,
                           int col_tile, qc_error *error) {
    TRY(CHECK_STRUCT(recipe, "the recipe", error));
    if (!name || !digits)
        return REFUSE(error, "the layout's name or its digits are missing");
    if (qc_layout_find(name))
        return REFUSE(error, "the layout '%s' is built in, and cannot be redefined", name);
    qc_own_layout own = {row_tile, col_tile};
    TRY(pack(digits, count, &own, error));
    recipe->layout = name;
    recipe->own_layout = own;
    return QC_OK;
}

qc_status qc_check_own_layout(const qc_own_layout *own, qc_error *error) {
    qc_digit digits[QC_MAX_DIGITS];
    qc_unpack_digits(own->digits, digits);
    size_t count = 0;
    while (count < QC_MAX_DIGITS && digits[count].axis)
        count++;
    qc_own_layout again = {own->row_tile, own->col_tile};
    TRY(pack(digits, count, &again, error));
    return memcmp(&again, own, sizeof again) == 0 ? QC_OK
                                                  : REFUSE(error, "own_layout was not made by qc_define_layout");
}
