// The tuned quantizers take shortcuts. On every fp32 input they must give the bits of the plain arithmetic.
#include "every_input.cuh"
#include "formulas/shortcuts.cuh"

template <Activation A>
struct Silu {
    static __device__ bool holds(float gate) {
        return fabsf(gate) > LARGEST_ORDINARY_GATE ||
               stored_f32(silu_of_ordinary<A>(gate)) == stored_f32(plain_silu(A, gate));
    }
};

template <Order ORDER, Codes CODES>
__device__ bool encodes_alike(float value, float scale) {
    const float four[4] = {value, value, value, value};
    BlockScale block = with_factor(ORDER, scale);
    block.reach = fabsf(value);
    return encode_chunk<ORDER, CODES>(block, Chunk<Type::F32, 4>::rounded(four)).words[0] ==
           plain_code(ORDER, CODES, block, value) * 0x01010101;
}

// Every scale, on the values around a point where the code changes; and every value, on a scale of its own.
template <Order ORDER, Codes CODES>
struct Division {
    static __device__ bool holds(float x) {
        uint32_t random = random_bits(0, __float_as_uint(x));
        float tie = is_e4m3(CODES) ? (decode_e4m3(random % 126) + decode_e4m3(random % 126 + 1)) / 2
                                   : static_cast<float>(random % 128) + 0.5F;
        auto is_possible = [](float scale) {
            return ORDER == Order::DIVIDE || (scale > 0x1p-60F && scale < 0x1p121F) || scale == INFINITY;
        };
        float other = __uint_as_float(random >> 1);
        bool alike = !is_possible(other) || encodes_alike<ORDER, CODES>(x, other);
        for (int ulps = -1; ulps <= 1 && is_possible(x); ulps++)
            alike &= encodes_alike<ORDER, CODES>(__int_as_float(__float_as_int(tie * x) + ulps), x);
        return alike;
    }
};

template <Type TYPE>
struct Fnuz {
    static __device__ bool holds(float x) {
        float value = __uint_as_float(stored_f32(x));
        const float four[4] = {value, 1, -0.0F, value};
        uint32_t expected = 0;
        for (int i = 0; i < 4; i++)
            expected |= encode_any(four[i], TYPE, QC_ROUND_NEAREST_EVEN, true, 0) << 8 * i;
        return convert_fnuz_x4<TYPE == Type::E5M2FNUZ>(four) == expected;
    }
};

int main() {
    if (!can_run<Silu<Activation::SILU>>())
        return SKIPPED;
    int failed = !holds_everywhere<Silu<Activation::SILU>>("SiLU by a division");
    failed += !holds_everywhere<Silu<Activation::SILU_F32>>("SiLU by a reciprocal");
    failed += !holds_everywhere<Silu<Activation::SILU_BF16>>("SiLU by div.approx");
    failed += !holds_everywhere<Silu<Activation::SILU_TRITON>>("SiLU by div.full");
    failed += !holds_everywhere<Division<Order::DIVIDE, Codes::E4M3_MIN>>("division to e4m3");
    failed += !holds_everywhere<Division<Order::DIVIDE, Codes::INT8>>("division to int8");
    failed += !holds_everywhere<Division<Order::DIV_FULL, Codes::E4M3_MIN>>("div.full to e4m3");
    failed += !holds_everywhere<Fnuz<Type::E4M3FNUZ>>("e4m3fnuz");
    failed += !holds_everywhere<Fnuz<Type::E5M2FNUZ>>("e5m2fnuz");
    return failed != 0;
}
