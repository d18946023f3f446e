/* Conversions, written as loops without branches for the compiler to vectorise. */
#include "kernels.h"
#include "lanes.h"

static void widen_bf16(const uint8_t *restrict from, int count, float *restrict to) {
    for (int i = 0; i < count; i++)
        to[i] = float_of((uint32_t)load_half(from, i) << 16);
}

static void widen_f16(const uint8_t *restrict from, int count, float *restrict to) {
    for (int i = 0; i < count; i++) {
        uint32_t half = load_half(from, i);
        int32_t magnitude = (int32_t)(half & 0x7FFF);
        uint32_t normal = ((uint32_t)magnitude << 13) + pick(magnitude >= 0x7C00, 224U << 23, 112U << 23);
        uint32_t subnormal = bits_of((float)magnitude * 0x1p-24F);
        to[i] = float_of(pick(magnitude < 0x400, subnormal, normal) | (half & 0x8000) << 16);
    }
}

static void look_up(const uint8_t *restrict codes, int count, const float *restrict table, float *restrict to) {
    for (int i = 0; i < count; i++)
        to[i] = table[codes[i]];
}

static void encode_plain(const fast_encoding *encoding, const float *restrict from, int count,
                         uint8_t *restrict to) {
    const int cut = F32_FRACTION_BITS - encoding->mantissa_bits;
    const int sign_shift = 31 - __builtin_ctz(encoding->sign_bit);
    const int32_t lowest = encoding->lowest_field << F32_FRACTION_BITS;
    const int32_t largest = (int32_t)encoding->largest_bits;
    const uint32_t nan_code = encoding->nan_code;
    for (int i = 0; i < count; i++) {
        uint32_t bits = bits_of(from[i]);
        int32_t magnitude = (int32_t)(bits & F32_MAGNITUDE);
        uint32_t code = round_plainly(magnitude, cut, lowest, largest) | (bits & F32_SIGN) >> sign_shift;
        to[i] = (uint8_t)pick(magnitude > (int32_t)F32_INF, nan_code, code);
    }
}

ALWAYS_INLINE uint32_t encode_one(fast_encoding e, float value, bool stochastic, uint32_t noise) {
    uint32_t bits = bits_of(value);
    bool negative = (int32_t)bits < 0;
    int32_t magnitude = (int32_t)(bits & F32_MAGNITUDE);
    int32_t field = magnitude >> F32_FRACTION_BITS;
    uint32_t significand = pick(field == 0, bits << 1, (bits & F32_FRACTION) | (F32_FRACTION + 1));
    int32_t binade = max_i32(field, e.lowest_field);
    int32_t cut = F32_FRACTION_BITS - e.mantissa_bits + binade - field;

    uint32_t steps = significand >> min_i32(cut, 31);
    uint32_t fraction = significand << (32 - min_i32(cut, 32));
    uint32_t parity = steps ^ ((uint32_t)(binade - e.lowest_field + e.is_unsigned) & e.by_binade);
    if (stochastic)
        steps += (fraction >> min_i32(max_i32(cut - 32, 0), 31)) > ~noise;
    else /* past 32 places, `fraction` is too large but still between zero and a half */
        steps += fraction > pick(negative, e.threshold[1], e.threshold[0]) - (parity & e.odd_bonus);
    uint32_t code =
        (uint32_t)max_i32(((binade - e.lowest_field) << e.mantissa_bits) + (int32_t)steps - e.is_unsigned, 0);

    bool overflows = (int32_t)code > (int32_t)pick(negative, e.largest[1], e.largest[0]);
    uint32_t sign = pick(e.is_unsigned, 0, pick(e.has_negative_zero | (code != 0), e.sign_bit, 0));
    code = pick(negative, pick(e.is_integer, (0U - code) & (2 * e.sign_bit - 1), code | sign), code);
    code = pick(overflows, pick(negative, e.overflow_code[1], e.overflow_code[0]), code);
    code = pick(magnitude == (int32_t)F32_INF, pick(negative, e.infinity_code[1], e.infinity_code[0]), code);
    return pick((magnitude > (int32_t)F32_INF) | (e.is_unsigned & negative & (magnitude != 0)), e.nan_code, code);
}

static void encode_bytes(const fast_encoding *encoding, const float *restrict from, const uint32_t *restrict noise,
                         int count, uint8_t *restrict to) {
    const fast_encoding e = *encoding;
    if (noise)
        for (int i = 0; i < count; i++)
            to[i] = (uint8_t)encode_one(e, from[i], true, noise[i]);
    else if (!e.is_plain)
        for (int i = 0; i < count; i++)
            to[i] = (uint8_t)encode_one(e, from[i], false, 0);
    else
        encode_plain(encoding, from, count, to);
}

static void encode_halves(const fast_encoding *encoding, const float *restrict from, int count,
                          uint8_t *restrict to) {
    const fast_encoding e = *encoding;
    for (int i = 0; i < count; i++) {
        uint16_t half = (uint16_t)encode_one(e, from[i], false, 0);
        memcpy(to + 2 * (ptrdiff_t)i, &half, sizeof half);
    }
}

static void make_noise(uint64_t seed, uint64_t first_index, int count, uint32_t *restrict to) {
    const uint64_t gamma = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t state = seed + first_index * gamma;
    for (int i = 0; i < count; i++) {
        state += gamma;
        uint64_t mixed = (state ^ state >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
        mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94D049BB133111EB);
        to[i] = (uint32_t)((mixed ^ mixed >> 31) >> 32);
    }
}

static void narrow(const uint32_t *restrict codes, int count, uint8_t *restrict to) {
    for (int i = 0; i < count; i++)
        to[i] = (uint8_t)codes[i];
}

static void pack_nibbles(const uint8_t *restrict codes, int count, uint8_t *restrict to) {
    for (int i = 0; i < count / 2; i++) {
        uint16_t pair = load_half(codes, i);
        to[i] = (uint8_t)(pair | pair >> 4);
    }
    if (count % 2)
        to[count / 2] = codes[count - 1];
}

static void unpack_nibbles(const uint8_t *restrict from, int count, uint8_t *restrict codes) {
    for (ptrdiff_t i = 0; i < (count + 1) / 2; i++) {
        codes[2 * i] = from[i] & 0xF;
        codes[2 * i + 1] = from[i] >> 4;
    }
}

const fast_convert_kernels FOR_ISA(fast_convert) = {
    widen_bf16, widen_f16, look_up, encode_bytes, encode_halves, make_noise, narrow, pack_nibbles, unpack_nibbles,
};
