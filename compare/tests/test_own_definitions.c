/* Formats and layouts from a definitions file, through the commands. */
#include "cases/definitions.h"
#include "judge/exact.h"
#include "support.h"

#define CHIP " --recipes '" FIXTURES "/../docs/examples/chip.txt' "
#define P4 "p4:e4m3_p3109_b8"
#define TILE "tile16:c%2_r%16_c/2_r/16"
#define EVERY_OP                                                                                                   \
    " 'cast:element=p4|fp5,shape=3x37' quantize:recipe=chip-mx,layout=tile16,shape=20x96"                          \
    " dequantize:recipe=mx,element=fp5,layout=tile16,shape=3x33 transcode:recipe=mx,input=p4,shape=3x128"          \
    " swizzle:layout=tile16,shape=20x3 dot:a=p4,b=e3m4,model=hopper,shape=20x32"                                   \
    " gemm:a=fp5,b=e3m4,scaling=mx,layout=tile16,model=exact,shape=4x5x64"                                         \
    " gemm:out=p4,scaling=tensor,model=hopper,shape=4x5x64 cast:element=e2m0_finite_b1,shape=3x37"

static const struct {
    const char *contents, *definition;
} spellings[] = {
    {"[format a] exponent=3 mantissa=4 specials=ieee", "e3m4_ieee_b3"},
    {"\xEF\xBB\xBF[ Format  a ] # mine\r\n\tExponent = 3,\r\n\r\nmantissa\xC2\xA0= 4; specials=FN # bias=9\r\n",
     "e3m4_fn_b3"},
    {"# mine\r[format a] exponent=3 mantissa=4\rspecials=fn # as e4m3\rbias=5\r", "e3m4_fn_b5"},
    {"# joined\n\xEF\xBB\xBF[format a] signed=3", "int3"},
    {"[format a] specials=fnuz bias=-2 mantissa=1 exponent=2 largest=48", "e2m1_fnuz_bn2"},
    {"[format a] exponent=7 mantissa=0 specials=p3109", "e7m0_p3109_b64"},
    {"[format int6] signed=6", "int6"},
    {"[format a] unsigned=4", "uint4"},
    {"[layout a] order = c % 4, (r // 32) % 4,\n  r%32 c/4 r/128\npad = 128x4", "c%4_r/32%4_r%32_c/4_r/128"},
    {"[layout a] pad=4X1 order=r/1,c", "r_c_pad4x1"},
};

START_TEST(a_definition_is_read_however_it_is_typed) {
    definitions known = {0};
    qc_error error;
    EXPECT(read_definitions("own.txt", spellings[_i].contents, &known, &error), "%s", error.message);
    ck_assert_str_eq(known.values.items[0], spellings[_i].definition);
    free_definitions(&known);
}
END_TEST

static const struct {
    const char *contents, *cause;
} mistakes[] = {
    {"\n[format E4M3] exponent=4 mantissa=3 specials=ieee", "line 2, column 1: 'E4M3' is built in"},
    {"[format amax] signed=3", "line 1, column 1: 'amax' is built in"},
    {"[format int6] signed=5", "line 1: 'int6' is built in"},
    {"[layout 128x4] order=c,r", "line 1, column 1: '128x4' is built in"},
    {"[format a] signed=3\n[format A] signed=3", "line 2, column 1: 'A' is defined twice"},
    {"[formats a] signed=3", "[format NAME] or [layout NAME]"},
    {"[format a]\nexponent=4 mantissa=3", "line 1: specials is missing"},
    {"[format a] exponent=4 mantissa=4 specials=fn",
     "line 1: a format has a sign, at least one exponent bit, and at most 8"},
    {"[format a] exponent=4\n\nmantisa=3", "line 3: unknown field 'mantisa'"},
    {"[format a] exponent=4\r\r\nmantisa=3", "line 3: unknown field 'mantisa'"},
    {"[format a] exponent=4\nexponent=3", "line 2: exponent is given twice"},
    {"[format a] exponent 4", "line 1: expected a field such as exponent=, and found 'exponent 4'"},
    {"[format a] exponent=4 mantissa=3 specials=fn\nbias=7 8",
     "line 2: bias must be a whole number from -29 to 99, not '7 8'"},
    {"[format a] exponent=4 mantissa=3 specials=fn\nbias=", "line 2: bias must be"},
    {"[format a] exponent=4 mantissa=0 specials=ieee", "cannot hold both Inf and NaN"},
    {"[format a] exponent=7 mantissa=0 specials=finite bias=0", "its bias must be at least 28"},
    {"[format a] exponent=4 mantissa=3 specials=ieee\nlargest=448",
     "line 2: the largest value of e4m3_ieee_b7 is 240"},
    {"[format a] signed=4\nbias=1", "line 2: signed makes an integer, which takes no bias"},
    {"[layout a] pad=4x4", "line 1: order is missing"},
    {"[layout a]\norder = c%4, r, c/8",
     "line 2: c = 0 and c = 4 would share an offset; a digit must start with c/4"},
    {"[layout a] order = c%4, r", "c = 0 and c = 4 would share an offset"},
    {"[layout a] order = c", "r = 0 and r = 1 would share an offset"},
    {"[layout a] order = c%4, r, c/2", "the digits c%4 and c/2 overlap"},
    {"[layout a] order = c%4, r, c/4\npad=1x6",
     "line 2: c is padded to multiples of 6, which its tile of 4 does not divide"},
    {"[layout a] order = c%0, r", "expected a digit such as c%4, r/32%4 or r/128, and found 'c%0, r'"},
    {"[layout a] order = c*4, r", "expected a digit"},
    {"[layout a] order = c%99999999999, r", "the modulus between 2 and 4095"},
    {"[q] block=row\nout.q = a(in.x) + b(in.x)\n[format a] signed=3", "line 2, column 19: unknown function 'b'"},
};

START_TEST(a_bare_formula_may_end_its_lines_in_returns) {
    char *id = with_definitions(NULL, "# mine\rblock=row # a token\rout.q = e4m3(in.x)\r");
    case_of(printed("%s,shape=2x2", id));
    free(id);
}
END_TEST

START_TEST(a_mistake_is_named_with_its_line) {
    definitions known = {0};
    qc_error error;
    ck_assert(!read_definitions("own.txt", mistakes[_i].contents, &known, &error));
    ck_assert(starts_with(error.message, "own.txt: line "));
    expect_text(error.message, mistakes[_i].cause);
    free_definitions(&known);
}
END_TEST

static const struct {
    const char *id, *cause;
} bad_ids[] = {
    {"cast:element=e4m3:e3m4_ieee_b3", "'e4m3' is built in"},
    {"swizzle:layout=8x4:r_c", "'8x4' is built in"},
    {"cast:element=a:e9m9", "'e9m9' spells no format"},
    {"cast:input=" P4, "input cannot be 'p4' here"},
    {"quantize:recipe=mx,scale_type=e4m3_fn_b7", "scale_type cannot be"},
    {"swizzle:layout=a:c%4_r", "would share an offset"},
    {"swizzle:layout=" TILE ",warps=4", "needs layout=hopper"},
    {"dot:a=x:int3,b=x:int6", "'x' is both int3 and int6"},
};

START_TEST(an_id_is_held_to_the_same_rules) {
    test_case c;
    qc_error error;
    ck_assert(!case_from_id(printed("%s,shape=4x32", bad_ids[_i].id), &c, &error));
    expect_text(error.message, bad_ids[_i].cause);
}
END_TEST

START_TEST(they_are_listed_and_swept) {
    expect_text(expect_exit(0, "quantcheck list formats" CHIP).out, "Inf, NaN; e4m3_p3109_b8, from --recipes");
    expect_text(expect_exit(0, "quantcheck list layouts" CHIP).out, "c%2_r%16_c/2_r/16, from --recipes");
    expect_text(expect_exit(0, "quantcheck list quantize:recipe=mx,element=p4,layout=tile16,shape=20x96" CHIP).out,
                "out.q: e4m3_p3109_b8 [20,96]\nout.scale: e8m0 [1,128]\n");
    const char *ids = expect_exit(0, "quantcheck list cases" CHIP "'cast:element=*,input=*,shape=1' "
                                     "'swizzle:layout=*,shape=2x2' 'dot:a=*,shape=1x32'")
                          .out;
    ck_assert_int_eq(count_of(ids, "element=" P4), 3);
    ck_assert_int_eq(count_of(ids, "a=" P4), 1);
    ck_assert_int_eq(count_of(ids, "layout=" TILE), 1);
    expect_last_line(expect_exit(0, "quantcheck run --backend cpu" CHIP EVERY_OP), "9 passed, 0 failed, 1 skipped");
}
END_TEST

START_TEST(an_export_needs_no_definitions_and_yields_to_no_others) {
    const char *flag = _i ? "--hex" : "";
    expect_exit(0, printed("quantcheck export --out v %s %s", flag, CHIP EVERY_OP));
    if (_i)
        expect_exit(0, "for f in v/*/expected.*; do mv $f $(echo $f | sed s/expected/out/); done");
    expect_last_line(expect_exit(0, "quantcheck check v"), "10 passed, 0 failed, 0 skipped");
    expect_exit(0, "quantcheck check v" CHIP);
    write_string("changed.txt", "[format p4] exponent=4 mantissa=3 specials=fnuz\n[layout tile16] order=c,r");
    expect_usage_error("quantcheck check --recipes changed.txt v/cast-p4-*",
                       "defines 'p4' as e4m3_p3109_b8, and your definitions as e4m3_fnuz_b8");
    expect_usage_error("quantcheck check --recipes changed.txt --case cast:element=p4 v/cast-p4-*",
                       "defines 'p4' as");
    expect_usage_error("quantcheck check --recipes changed.txt v/swizzle-*", "defines 'tile16' as");
    expect_usage_error("quantcheck run --recipes changed.txt cast:element=" P4, "defines 'p4' as");
    expect_exit(1, "quantcheck check --case cast:element=e4m3_p3109_b7,shape=3x37 v/cast-p4-*");
}
END_TEST

START_TEST(a_changed_format_is_noticed_within_a_formula) {
    expect_exit(
        0, printed("quantcheck export --out v %s" CHIP "quantize:recipe=chip-mx,shape=3x64", _i ? "--hex" : ""));
    if (_i)
        expect_exit(0, "for f in v/*/expected.*; do mv $f $(echo $f | sed s/expected/out/); done");
    const char *edit = "sed '%s' '" FIXTURES "/../docs/examples/chip.txt' >changed.txt";
    expect_exit(0, printed(edit, "s/largest=15.5/bias=4/"));
    expect_usage_error("quantcheck check --recipes changed.txt v",
                       "'chip-mx' uses e3m4_ieee_b3, and yours e3m4_ieee_b4");
    expect_exit(0, printed(edit, "s,/ 15.5,/ 3,"));
    expect_exit(0, "quantcheck check --recipes changed.txt v");
    expect_exit(1, "quantcheck check --recipes changed.txt --case quantize:recipe=chip-mx,shape=3x64 v");
}
END_TEST

START_TEST(stored_codes_are_not_read_by_another_definition_of_their_name) {
    expect_exit(0, "quantcheck export --out v" CHIP "dequantize:recipe=mx,element=p4,shape=3x64");
    write_string("changed.txt", "[format p4] exponent=4 mantissa=3 specials=fnuz");
    expect_exit(0, "quantcheck apply" CHIP "dequantize:recipe=mx,element=p4 v/* --out same.safetensors");
    static const char *const commands[] = {
        "apply --recipes changed.txt dequantize:recipe=mx,element=p4 v/* --out other.safetensors",
        ("apply --recipes changed.txt dequantize:recipe=mx,element=" P4 " v/* --out other.safetensors"),
        "check --case dequantize:recipe=mx,element=p4:e4m3_fnuz_b8 v",
        ("list --recipes changed.txt cast:shape=4,element=" P4),
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        expect_usage_error(printed("quantcheck %s", commands[i]), "defines 'p4' as e4m3_p3109_b8");
}
END_TEST

static const struct {
    const char *keys, *made, *meant, *cause;
} neighbours[] = {
    {"cast:shape=8x64,element=", "e4m3_p3109_b7", P4, "format: these bytes match element=e4m3_p3109_b7"},
    {"cast:shape=8x64,pattern=bits,element=", "e4m3_fnuz_b8", P4, "format: these bytes match element=e4m3_fnuz_b8"},
    {"dot:model=hopper,shape=64x32,", "a=e2m2_fn_b2,b=e2m2_fn_b2", "a=e2m2_fn_b1,b=e2m2_fn_b1",
     "format: these bytes match a=e2m2_fn_b2,b=e2m2_fn_b2"},
    {"swizzle:shape=40x5,layout=", "other:r%16_c%2_c/2_r/16", TILE, "with the digits c%2 and r%16 exchanged"},
    {"dequantize:recipe=mx,shape=32x128,layout=", "other:c%2_r%16_r/16_c/2", TILE,
     "the digits c/2 and r/16 exchanged"},
};

START_TEST(a_neighbouring_definition_fails_and_is_named) {
    expect_exit(0, printed("quantcheck export --out v %s%s", neighbours[_i].keys, neighbours[_i].made));
    expect_text(
        expect_exit(1, printed("quantcheck check v --case %s%s", neighbours[_i].keys, neighbours[_i].meant)).out,
        neighbours[_i].cause);
}
END_TEST

START_TEST(a_failure_is_rerun_from_its_command_alone) {
    ck_assert_int_eq(setenv("FAULT", "bit", 1), 0);
    expect_exit(1, "quantcheck run --out first --backend '" FAULTY_BACKEND "'" CHIP
                   "quantize:recipe=mx,element=p4,layout=tile16,shape=3x64");
    const char *rerun = result_field("first", 1, "rerun");
    ck_assert(!strstr(rerun, "--recipes"));
    expect_text(expect_exit(1, rerun).out, "element=" P4 ",layout=" TILE);
    expect_exit(1, "quantcheck check first/failures");
    expect_text(read_file("first/index.html").bytes, TILE);
}
END_TEST

START_TEST(zeros_and_high_bits_do_not_pass) {
    expect_exit(0, "quantcheck export --hex --out v" CHIP "cast:element=fp5,shape=1x64 && mv v/* c");
    expect_exit(1, "sed 's/^..$/00/' c/expected.q.hex >c/out.q.hex && quantcheck check c");
    expect_exit(1, "sed 's/^0/2/' c/expected.q.hex >c/out.q.hex && quantcheck check c");
}
END_TEST

static const char *const far_from_one[] = {
    "dot:a=e3m4_finite_bn20,b=e3m4_finite_bn20,model=hopper,shape=64x32",
    "dot:a=e4m3_fn_b50,b=e4m3_fn_b50,model=hopper,shape=64x32",
    "dot:a=e4m3_fn_b50,b=e2m2_fn_bn20,scaling=mx,model=blackwell,shape=64x32,pattern=corners",
    "dot:a=e2m2_fn_b7,b=e2m2_fn_b7,model=hopper,shape=64x32,pattern=tails",
    "gemm:a=e4m3_fn_b50,b=e4m3,scaling=none,epilogue=bias,model=hopper,shape=8x8x64",
    "gemm:a=e4m3_fn_b50,b=e3m4_fn_bn20,scaling=tensor,epilogue=bias,out=f16,model=ada,shape=8x8x64,pattern=bits",
    "gemm:a=e2m1_finite_b30,scaling=nvfp4,out=f16,model=blackwell,shape=8x8x64",
};

/* Were its elements all zero, or lost beside an addend, a kernel that never read them would pass. */
START_TEST(a_format_far_from_one_shows_in_a_products_outputs) {
    const test_case *c = case_of(far_from_one[_i]);
    operands want = solved(c);
    operands blind = copy_of(&want);
    const qc_tensor *a = tensor_of(&blind, "in.a");
    memset(a->data, 0, (size_t)(a->rows * a->stride));
    qc_call call = bind_call(c, &blind);
    ck_assert_int_eq(qc_run(&call, NULL), QC_OK);
    ck_assert_int_gt(count_mismatches(c, &want, &blind, STRICT, NULL), 24);
}
END_TEST

START_TEST(the_fast_path_multiplies_them_alike) {
    const char *types = "e3m4_ieee_b3|e7m0_p3109_b64|e1m6_fn_bn29|e3m0_finite_b3|e2m2_fnuz_b9|e4m3_p3109_b99";
    expect_last_line(expect_exit(0, printed("quantcheck run --backend cpu 'gemm:a=%s,b=~%s,scaling=none|mx,out=f32,"
                                            "model=hopper|blackwell,pattern=bits|low-codes,shape=9x17x96'",
                                            types, types)),
                     "48 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(probe_explain_and_identify_reach_them) {
    expect_text(
        expect_exit(0, "quantcheck probe --backend reference --seed 1" CHIP "cast:element=p4,rounding=up").out,
        " rounding=up,");
    expect_exit(0, "quantcheck export --out v" CHIP
                   "quantize:recipe=mx,element=p4,rule=rceil,pattern=wide,shape=32x128");
    expect_text(expect_exit(1, "quantcheck explain v/*" CHIP "--case quantize:recipe=mx,element=p4").out,
                "rule=rceil");
    expect_text(expect_exit(0, "quantcheck identify v/*").out, "out.q = e4m3_p3109_b8(");
    expect_exit(0, "quantcheck export --out w swizzle:layout=row-major,pattern=bits,shape=32x4");
    expect_text(expect_exit(1, "quantcheck explain w/*" CHIP "--case swizzle:layout=tile16").out, "row-major");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_definition_is_read_however_it_is_typed, spellings);
    tcase_add_test(tests, a_bare_formula_may_end_its_lines_in_returns);
    add_table_test(tests, a_mistake_is_named_with_its_line, mistakes);
    add_table_test(tests, an_id_is_held_to_the_same_rules, bad_ids);
    tcase_add_test(tests, they_are_listed_and_swept);
    tcase_add_loop_test(tests, an_export_needs_no_definitions_and_yields_to_no_others, 0, 2);
    tcase_add_loop_test(tests, a_changed_format_is_noticed_within_a_formula, 0, 2);
    tcase_add_test(tests, stored_codes_are_not_read_by_another_definition_of_their_name);
    add_table_test(tests, a_neighbouring_definition_fails_and_is_named, neighbours);
    tcase_add_test(tests, a_failure_is_rerun_from_its_command_alone);
    tcase_add_test(tests, zeros_and_high_bits_do_not_pass);
    add_table_test(tests, a_format_far_from_one_shows_in_a_products_outputs, far_from_one);
    tcase_add_test(tests, the_fast_path_multiplies_them_alike);
    tcase_add_test(tests, probe_explain_and_identify_reach_them);
}
