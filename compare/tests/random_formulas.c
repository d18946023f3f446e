#include "random_formulas.h"

#include <quantcheck/tensor.h>

#include "inputs/random.h"
#include "testing.h"

#define ROWS 32
#define COLS 512

typedef struct dice {
    uint32_t seed;
    uint64_t thrown;
    text formula;
} dice;

static uint32_t throw_below(dice *d, uint32_t count) {
    return random_at(d->seed, d->thrown++) % count;
}

/* One of the choices between the bars. */
static const char *pick(dice *d, const char *choices) {
    strings all = split(choices, '|');
    const char *chosen = printed("%s", all.items[throw_below(d, (uint32_t)all.count)]);
    strings_free(&all);
    return chosen;
}

/* One of the choices, with `inner` for each # and `other` for each @. */
static const char *wrap(dice *d, const char *choices, const char *inner, const char *other) {
    text made = {0};
    for (const char *at = pick(d, choices); *at; at++)
        if (*at == '#' || *at == '@')
            text_printf(&made, "(%s)", *at == '#' ? inner : other);
        else
            text_add_bytes(&made, at, 1);
    const char *result = printed("%s", made.chars);
    text_free(&made);
    return result;
}

#define DIVISIONS                                                                                                  \
    "# / @|# / @|# * (1 / @)|# * (1 / @)|div_full(#, @)|# * div_full(1, @)|div_approx(#, @)|# * rcp_approx(@)"
#define NARROWINGS "#|#|#|#|#|#|#|bf16(#)|f16(#)|T(#)"
#define FLOORS "1e-10|1e-12|1e-4|1e-5|1e-8|0x1p-23|1e-6|3e-7|0x1p-126|1 / 229376"

static void add_value(dice *d) {
    if (throw_below(d, 4)) {
        text_add(&d->formula, "v = in.x\n");
        return;
    }
    const char *one_plus = wrap(d, "1 + expf(-#)|1 + ex2_approx(-# * 1.442695)", "g", "");
    const char *silu = wrap(d, "#|#|T(#)", wrap(d, DIVISIONS, "g", one_plus), "");
    text_printf(&d->formula, "g = first_half(in.x)\nv = %s\n",
                wrap(d, "#|T(#)", printed("(%s) * second_half(in.x)", silu), ""));
}

static void add_zero_point(dice *d) {
    bool takes_zero = throw_below(d, 2);
    text_printf(&d->formula, "lo = %s\nhi = %s\n", takes_zero ? "min(lowest(v), 0)" : "lowest(v)",
                takes_zero ? "max(highest(v), 0)" : "highest(v)");
    const char *scale =
        wrap(d, DIVISIONS, wrap(d, "#|#|max(#, @)", "hi - lo", pick(d, FLOORS)), pick(d, "255|255|254"));
    text_printf(&d->formula, "out.scale = %s\n", wrap(d, "#|#|max(#, @)", scale, pick(d, FLOORS)));
    text_printf(&d->formula, "out.zero_point = i32(%s)\n",
                wrap(d, "-128 - #|-128 - rint(#)|-127 - #|clamp(-128 - #, -128, 127)",
                     wrap(d, DIVISIONS, "lo", "out.scale"), ""));
    text_printf(&d->formula, "out.q = int8(%s + out.zero_point)\n",
                wrap(d, "#|i32(#)|round_away(#)", wrap(d, DIVISIONS, "v", "out.scale"), ""));
}

/* Returns the scaled element. */
static const char *add_scale(dice *d, const char *limit) {
    const char *amax = wrap(d, "#|#|#|#|#|#|min(#, in.bound)|min(#, 1200)|bf16(#)", "amax(v)", "");
    text_printf(&d->formula, "a = %s\n", wrap(d, "#|#|max(#, @)|max(#, @)|max(#, @)|# + @", amax, pick(d, FLOORS)));
    if (throw_below(d, 6) == 0) {
        const char *multiplier = wrap(d, "#|#|pow2_down(#)|min(#, 65504)", wrap(d, DIVISIONS, limit, "a"), "");
        text_printf(&d->formula, "m = %s\nout.scale = %s\n", wrap(d, "#|where(a == 0, 1, #)", multiplier, ""),
                    pick(d, "1 / m|1 / m|div_full(1, m)|a / 448"));
        return "v * m";
    }
    text_printf(&d->formula, "s = %s\n",
                wrap(d, "#|#|#|max(#, @)|max(#, @)|where(a == 0, 1, #)|# + @", wrap(d, DIVISIONS, "a", limit),
                     pick(d, FLOORS)));
    text_printf(
        &d->formula, "out.scale = %s\n",
        pick(d, "s|s|s|s|s|s|f32(bf16(s))|bf16(s)|f32(f16(s))|pow2_up(s)|pow2_up(s)|pow2_down(s)|e8m0(pow2_up(s))|"
                "e8m0(pow2_down(a) / 256)|e4m3(s)"));
    if (throw_below(d, 8) == 0)
        return printed("v * (%s)", wrap(d, NARROWINGS, wrap(d, DIVISIONS, limit, "a"), ""));
    if (throw_below(d, 8) == 0)
        return printed("v * (%s)", wrap(d, "bf16(1 / #)|f16(1 / #)|where(a == 0, 0, 1 / #)", "out.scale", ""));
    return wrap(d, DIVISIONS, "v", pick(d, "out.scale|out.scale|out.scale|s"));
}

char *random_formula(uint32_t seed) {
    dice d = {seed};
    bool is_static = throw_below(&d, 8) == 0;
    text_printf(&d.formula, "block=%s\n",
                is_static ? "tensor" : pick(&d, "row|row|1x128|1x128|1x64|1x32|1x16|tensor|16x128|1x96"));
    add_value(&d);
    if (!is_static && throw_below(&d, 9) == 0) {
        add_zero_point(&d);
        return text_release(&d.formula);
    }
    const char *element = pick(&d, "e4m3|e4m3|e4m3|e5m2|int8|int8|e2m1");
    bool is_integer = same(element, "int8");
    const char *limit = pick(&d, is_integer              ? "127|127|127.5|128|119"
                                 : same(element, "e4m3") ? "448|448|448|240|224|416"
                                 : same(element, "e5m2") ? "57344|57344|49152"
                                                         : "6|6|4");
    const char *scaled =
        wrap(&d, NARROWINGS, is_static ? wrap(&d, DIVISIONS, "v", "in.scale") : add_scale(&d, limit), "");
    scaled =
        wrap(&d, "#|#|min(#, @)|max(#, -@)|min(max(#, -@), @)|max(min(#, @), -@)|clamp(#, -@, @)", scaled, limit);
    if (is_integer)
        scaled = wrap(&d, "#|#|#|trunc(#)|round_away(#)|floor(# + 0.5)", scaled, "");
    text_printf(&d.formula, "out.q = %s(%s)\n", element, scaled);
    return text_release(&d.formula);
}

static float input_at(uint32_t seed, int64_t row, int64_t col) {
    static const float gains[] = {1, 3, 0.2F, 0, 1e-6F, 40, 1, 2e-4F, 1, 1e3F, 1, 1e-12F, 1, 8, 1e-25F, 1};
    uint32_t random = random_at(seed, (uint64_t)(row * COLS + col));
    bool is_blank = row == 6 && col % 256 < 128;
    return is_blank ? 0 : normal_from(random) * gains[row % (int64_t)COUNT_OF(gains)] * (random % 61 ? 1.0F : 6.0F);
}

void run_formula(const char *formula, const char *input, uint32_t seed, formula_run *run) {
    static qc_formula parsed;
    qc_recipe recipe;
    qc_error error;
    EXPECT(qc_parse_formula(formula, 1, &parsed, &error) == QC_OK, "%s in\n%s", error.message, formula);
    ck_assert_int_eq(qc_formula_recipe("formula", formula, &recipe, &error), QC_OK);
    const qc_tensor shape = qc_dense_tensor(qc_format_find(input), NULL, ROWS, COLS);
    run->count = 0;
    for (const qc_symbol *symbol = parsed.symbols; symbol < parsed.symbols + parsed.symbol_count; symbol++) {
        if (symbol->role == QC_SYMBOL_LOCAL)
            continue;
        qc_tensor *tensor = &run->tensors[run->count];
        *tensor = qc_formula_tensor(&parsed, symbol, NULL, &shape);
        tensor->data = must_allocate((size_t)tensor->rows, (size_t)tensor->stride);
        const qc_format *format = qc_format_find(tensor->type);
        for (int64_t i = 0; symbol->role == QC_SYMBOL_INPUT && i < tensor->rows * tensor->cols; i++) {
            float value = symbol == parsed.symbols         ? input_at(seed, i / COLS, i % COLS)
                          : same(symbol->name, "in.bound") ? 30
                                                           : 0.0234375F * (float)(1 + i % 7);
            qc_store(tensor, format, i / tensor->cols, i % tensor->cols,
                     qc_encode(format, value, QC_ROUND_NEAREST_EVEN, QC_OVERFLOW_SATURATE, 0));
        }
        memcpy(run->names[run->count], symbol->name, sizeof symbol->name);
        run->named[run->count] = (qc_operand){run->names[run->count], tensor};
        run->count++;
    }
    qc_call call = {sizeof call,
                    "quantize",
                    &recipe,
                    .in_x = run->tensors,
                    .operands = run->named,
                    .operand_count = (int64_t)run->count};
    EXPECT(qc_run(&call, &error) == QC_OK, "%s in\n%s", error.message, formula);
}

void free_formula_run(formula_run *run) {
    for (size_t i = 0; i < run->count; i++)
        free(run->tensors[i].data);
    run->count = 0;
}
