/* Changing bytes seldom makes a number at a limit or a valid key, so half of the mutations write one. */
#include <ctype.h>

#include "cases/keys.h"
#include "cases/op.h"
#include "fuzzing.h"
#include "inputs/random.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

// clang-format off
static const char *const edges[] = {
    "0", "0", "1", "2", "3", "16", "32", "129", "-1", "65536", "2147483647", "-2147483648", "4294967296",
    "1099511627776", "281474976710656", "9223372036854775807", "-9223372036854775808", "1e308", "1e-320", "3e38",
};
// clang-format on

static size_t pick(uint32_t *state, size_t count) {
    *state = scramble(*state + 1);
    return *state % count;
}

/* Returns the length of the number at `at`, which it replaces. */
static size_t write_number(const char *at, uint32_t *state, text *to) {
    text_add(to, edges[pick(state, COUNT_OF(edges))]);
    return strspn(at, "0123456789");
}

static void write_pair(uint32_t *state, text *to) {
    const op *o = NULL;
    const key *k = NULL;
    while (!k) {
        size_t skipped = pick(state, 128);
        o = op_at(pick(state, 32));
        for (key_walk w = {o}; o && !k && next_key(&w);)
            k = skipped-- == 0 ? w.key : NULL;
    }
    strings values = key_values(k, o);
    text_printf(to, "%s=%s,", k->name,
                values.count ? values.items[pick(state, values.count)] : edges[pick(state, COUNT_OF(edges))]);
    strings_free(&values);
}

static bool starts_number(const char *input, size_t at) {
    return isdigit((unsigned char)input[at]) && (at == 0 || strchr("=x[(,:/ .+", input[at - 1]));
}

static bool starts_pair(const char *input, size_t at) {
    return at > 0 && strchr(":,", input[at - 1]) &&
           input[at + strspn(input + at, "abcdefghijklmnopqrstuvwxyz_")] == '=';
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    uint32_t state = seed;
    size_t kind = pick(&state, 4);
    char *input = memcpy(must_allocate(size + 1, 1), data, size);
    size_t place = size;
    for (size_t at = 0, found = 0; kind < 2 && input[at]; at++)
        if ((kind ? starts_pair : starts_number)(input, at) && pick(&state, ++found) == 0)
            place = at;
    text made = {0};
    if (place < size) {
        text_add_bytes(&made, input, place);
        if (kind)
            write_pair(&state, &made);
        else
            place += write_number(input + place, &state, &made);
        text_add_bytes(&made, input + place, size - place);
    }
    bool fits = made.length > 0 && made.length <= max_size;
    if (fits)
        memcpy(data, made.chars, made.length);
    size = fits ? made.length : LLVMFuzzerMutate(data, size, max_size);
    text_free(&made);
    free(input);
    return size;
}
