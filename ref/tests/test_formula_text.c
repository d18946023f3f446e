/* Reading formulas, refusing them, and writing them back. */
#include "formulas.h"

static const char *reprinted(const char *text) {
    const qc_formula *formula = parsed(text);
    size_t length = qc_print_formula(formula, NULL, 0);
    char *again = scratch(length + 1);
    ck_assert_uint_eq(qc_print_formula(formula, again, length + 1), length);
    return again;
}

static void expect_mistake(const char *text, const char *message) {
    qc_formula formula;
    qc_error error;
    EXPECT(qc_parse_formula(text, 1, &formula, &error) == QC_INVALID, "this was accepted: %.200s", text);
    EXPECT(strstr(error.message, message), "\"%s\" lacks \"%s\"", error.message, message);
}

static const struct {
    const char *text, *message;
} mistakes[] = {
    {"", "line 1, column 1: expected block=, which starts a formula, and the line ends"},
    {"out.q = e4m3(in.x)", "line 1, column 1: expected block="},
    {"block=rows",
     "line 1, column 7: expected tensor, row, column, element or a size such as 1x128, and found 'rows'"},
    {"block=0x128", "line 1, column 7: each side of a block"},
    {"block=1x99999999999999999999999", "each side of a block"},
    {"block=1x128x2", "found '1x128x2'"},
    {"block=row", "line 1, column 1: the formula ends, and no line has given out.q a value"},
    {"block=row\n# a note\n\nout.q = e4m3(in.x", "line 4, column 18: expected ')', and the line ends"},
    {"block=row\r\nout.q = e4m3(in.x))\r\n", "line 2, column 19: expected the end of the line, and found ')'"},
    {"block=row\nout.q = e4m3(in.x / )", "line 2, column 21: expected a value, and found ')'"},
    {"block=row\nout.q = E4M3(in.x)", "line 2, column 9: unknown function 'E4M3'"},
    {"block=row\nout.q = e4m3(in.x / s)", "line 2, column 21: unknown name 's'"},
    {"block=row\nv = v + 1", "line 2, column 5: unknown name 'v'"},
    {"block=row\nout.q = e4m3(in.x / amax)", "line 2, column 21: the function amax needs its arguments"},
    {"block=row\nout.q = e4m3(in.x * in.gamma)", "line 2, column 21: unknown input in.gamma: declare it"},
    {"block=row\nout.q = min(in.x)", "line 2, column 17: min takes 2 arguments"},
    {"block=row\nout.q = abs(in.x, 1)", "line 2, column 17: abs takes 1 argument"},
    {"block=row\nout.q = e4m3(in.x, 1)", "line 2, column 20: expected nearest-even"},
    {"block=row\nout.q = e4m3(in.x, up, down)", "line 2, column 24: a conversion takes one rounding mode"},
    {"block=row\nout.q = e2m1(in.x, nonfinite)", "e2m1 has neither Inf nor NaN"},
    {"block=row\nout.q = where(in.x, 1, 2)", "line 2, column 19: expected ==, !=, <, <=, > or >="},
    {"block=row\nout.q = in.x == 1", "line 2, column 14: expected the end of the line"},
    {"block=row\nout.q = in.x * 1e", "line 2, column 16: '1e' is not a number"},
    {"block=row\nout.q = in.x * 1.2.3", "'1.2.3' is not a number"},
    {"block=row\nout.q = in.x * 448f", "'448f' is not a number"},
    {"block=row\nout.q = in.x * 0x", "'0x' is not a number"},
    {"block=row\nout.q = in.x * 1e39", "line 2, column 16: 1e39 is too large for fp32"},
    {"block=row\nout.q = in.x \xC3\x97 2",
     "line 2, column 14: expected the end of the line, and found the byte 0xC3"},
    {"block=row\nout.q = in.x\nout.q = in.x", "line 3, column 1: out.q already has a value"},
    {"block=row\nin.x = 1", "line 2, column 1: in.x is an input"},
    {"block=row\ncols = 1", "line 2, column 1: cols has a meaning of its own"},
    {"block=row\nout.a.b = 1", "'out.a.b' is not a name"},
    {"block=row\nout.q = in.x * in.counts", "in.counts may come with any formula"},
    {"block=row\nout.q = e4m3(amax(in.x))", "line 2, column 1: out.q needs a value for each element"},
    {"block=row\nout.q = first_half(in.x) + in.x",
     "line 2, column 26: these values have different numbers of columns"},
    {"block=1x8\nout.q = first_half(in.x) / amax(in.x)", "different numbers of columns"},
    {"block=row\nout.q = in.x / row_sum(in.x) / row_sum(in.x)",
     "line 2, column 32: a formula has at most one row_sum"},
    {"block=row\nout.q = in.x / e4m3(amax(in.x), stochastic)",
     "stochastic rounding needs a value for each element"},
    {"block=row\nout.q = pow2_round(in.x, 23)", "pow2_round takes a count of mantissa bits"},
    {"block=row\nin.s: column f33\nout.q = in.x", "line 2, column 14: expected a type"},
    {"block=row\nout.q = in.x * in.scale\nin.scale: row", "line 3, column 1: in.scale is declared once"},
    {"block=row\nout.s: row\nout.q = in.x", "line 2, column 1: out.s is declared, and gets no value"},
    {"block=1x8\nout.s: row\nout.s = amax(in.x)", "line 3, column 1: out.s has more values than its declaration"},
};

START_TEST(a_mistake_gets_its_line_its_column_and_its_cause) {
    for (int i = 0; i < LENGTH(mistakes); i++)
        expect_mistake(mistakes[i].text, mistakes[i].message);
    qc_formula formula;
    qc_error error;
    qc_parse_formula("block=row\n?", 41, &formula, &error);
    ck_assert_str_eq(error.message, "line 42, column 1: expected a name, and found '?'");
}
END_TEST

static const char *repeated(const char *piece, int times) {
    char *text = scratch(strlen(piece) * (size_t)times + 1);
    for (size_t i = 0; i < strlen(piece) * (size_t)times; i++)
        text[i] = piece[i % strlen(piece)];
    return text;
}

static const char *nested(int depth) {
    return printed("block=row\nout.q = %sin.x%s", repeated("(", depth), repeated(")", depth));
}

static const char *numbered(const char *before, const char *after, int count) {
    const char *text = "block=row\nout.q = in.x\n";
    for (int i = 0; i < count; i++)
        text = printed("%s%s%d%s\n", text, before, i, after);
    return text;
}

START_TEST(each_limit_is_reached_and_not_passed) {
    parsed(nested(QC_FORMULA_MAX_NESTING));
    expect_mistake(nested(QC_FORMULA_MAX_NESTING + 1), "nests at most 32 deep");
    expect_mistake(printed("block=row\nout.q = %sin.x", repeated("-", 3000)), "nests at most 32 deep");
    parsed(printed("block=row;out.q=in.x%s", repeated(" ", QC_FORMULA_MAX_TEXT - 20)));
    expect_mistake(printed("block=row;out.q=in.x%s", repeated(" ", QC_FORMULA_MAX_TEXT - 19)),
                   "at most 4096 bytes");
    parsed(printed("block=row;out.q=in.x%s", repeated("+in.x", QC_FORMULA_MAX_NODES - 1)));
    expect_mistake(printed("block=row;out.q=in.x%s", repeated("+in.x", QC_FORMULA_MAX_NODES)), "at most 256");
    parsed(numbered("v", " = 1", QC_FORMULA_MAX_SYMBOLS - 2));
    expect_mistake(numbered("v", " = 1", QC_FORMULA_MAX_SYMBOLS - 1), "at most 48 names");
    parsed(numbered("in.v", ": row", QC_FORMULA_MAX_INPUTS - 1));
    expect_mistake(numbered("in.v", ": row", QC_FORMULA_MAX_INPUTS), "at most 8 inputs");
    parsed(numbered("out.v", " = 1", QC_FORMULA_MAX_OUTPUTS - 1));
    expect_mistake(numbered("out.v", " = 1", QC_FORMULA_MAX_OUTPUTS), "at most 6 outputs");
    parsed(numbered(repeated("v", QC_FORMULA_MAX_NAME - 1), " = 1", 1));
    expect_mistake(numbered(repeated("v", QC_FORMULA_MAX_NAME), " = 1", 1), "at most 31 characters");
    expect_mistake(printed("block=row;out.q=%sin.x))))", repeated("first_half(", 4)), "at most 3 times");
}
END_TEST

START_TEST(a_formula_is_written_back_in_one_form) {
    ck_assert_str_eq(
        reprinted("\n block = 1x32 # MX\n in.g : column T;out.scale:1x16\n a=amax( (in.x*in.g),row )\n\n"
                  "out.scale=e8m0(a,nonfinite,up);out.q=T((in.x-(a-.50))/(-(a*2)*-2.0E+2),saturate)"),
        "block=1x32\n"
        "in.g: column T\n"
        "a = amax(in.x * in.g, row)\n"
        "out.scale: 1x16\n"
        "out.scale = e8m0(a, up, nonfinite)\n"
        "out.q = T((in.x - (a - 0.5)) / (-(a * 2) * -200), saturate)\n");
    for (size_t i = 0; qc_formula_at(i); i++) {
        const char *text = qc_formula_at(i)->text;
        ck_assert_ptr_eq(qc_formula_find(qc_formula_at(i)->name), qc_formula_at(i));
        ck_assert_str_eq(reprinted(reprinted(text)), reprinted(text));
        ck_assert_int_eq(parsed(reprinted(text))->node_count, parsed(text)->node_count);
    }
}
END_TEST

static float number_in(const char *text) {
    const qc_formula *formula = parsed(printed("block=row;v=%s;out.q=in.x", text));
    return formula->nodes[qc_formula_symbol(formula, "v")->node].number;
}

START_TEST(a_number_is_rounded_once_and_reads_back) {
    /* Just above a tie, which rounding to double first would make exact. */
    ck_assert_uint_eq(to_bits(number_in("1.00000005960464477539062500000000000001")), 0x3F800001);
    ck_assert_uint_eq(to_bits(number_in("1.000000059604644775390625")), 0x3F800000);
    ck_assert_uint_eq(to_bits(number_in("0x1.8p-148")), 3);
    ck_assert_uint_eq(to_bits(number_in("-0")), 0x80000000);
    for (int i = 0; i < 1000; i++) {
        float value = from_bits(i % 2 ? random_bits() : random_bits() & 0xFF800000);
        char text[32];
        qc_print_number(value, text, sizeof text);
        EXPECT(isnan(value) || isinf(value) || to_bits(number_in(text)) == to_bits(value), "%a became %s", value,
               text);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_mistake_gets_its_line_its_column_and_its_cause);
    tcase_add_test(tests, each_limit_is_reached_and_not_passed);
    tcase_add_test(tests, a_formula_is_written_back_in_one_form);
    tcase_add_test(tests, a_number_is_rounded_once_and_reads_back);
}
