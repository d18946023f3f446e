#include "judge/coverage.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const places[] = {"below half", "tie above even", "tie above odd", "above half"};

size_t add_bin(bin_set *to, const char *group, bool is_reachable, const char *format, ...) {
    if ((to->count & (to->count - 1)) == 0)
        to->bins = must_resize(to->bins, 2 * to->count + 1, sizeof *to->bins);
    bin *added = &to->bins[to->count];
    *added = (bin){group, .is_reachable = is_reachable};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(added->label, sizeof added->label, format, arguments);
    va_end(arguments);
    return to->count++;
}

size_t add_named_bins(bin_set *to, const char *group, bool are_reachable, const char *const *labels, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_bin(to, group, are_reachable, "%s", labels[i]);
    return to->count - count;
}

size_t add_code_bins(bin_set *to, const char *group, bool are_reachable, const qc_format *format) {
    size_t first = to->count;
    for (unsigned code = 0; code >> qc_format_bits(format) == 0; code++)
        add_bin(to, group, are_reachable, "%02X", code);
    return first;
}

size_t add_rounding_bins(bin_set *to, bool are_reachable, bool can_carry) {
    size_t first = to->count;
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++)
        add_bin(to, "rounding", are_reachable, "%c %s", i % 2 ? '-' : '+', places[i / 2]);
    add_bin(to, "rounding", are_reachable && can_carry, "carry into the next binade");
    return first;
}

void count_rounding(bin_set *in, size_t first, double value, double rest, bool is_odd, double result) {
    if (rest == 0)
        return;
    size_t place = rest < 0.5 ? 0 : rest > 0.5 ? 3 : 1 + (size_t)is_odd;
    in->bins[first + 2 * place + (value < 0)].hits++;
    in->bins[first + 2 * COUNT_OF(places)].hits += isfinite(result) && result != 0 && ilogb(result) > ilogb(value);
}

char *unit_of(const test_case *c) {
    char *id = case_id(c);
    strings pairs = split(strchr(id, ':') + 1, ',');
    text unit = {0};
    text_add(&unit, case_op_name(c));
    for (size_t i = 0, kept = 0; i < pairs.count; i++) {
        char *word = format_string(" %.*s ", (int)strcspn(pairs.items[i], "="), pairs.items[i]);
        if (!strstr(" shape pattern seed stride out_stride offset chunk tensor padding ", word))
            text_printf(&unit, "%c%s", kept++ ? ',' : ':', pairs.items[i]);
        free(word);
    }
    strings_free(&pairs);
    free(id);
    return text_release(&unit);
}
