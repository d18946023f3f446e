/* Line ends, a BOM, letter case, odd paths and the locale change nothing. */
#include <ctype.h>

#include "support.h"

#define FAULTY "--backend '" FAULTY_BACKEND "' "

/* Each is what starts the file, what ends each line, and whether letters are capitals. */
static const struct {
    const char *start, *line_end;
    bool capitals;
} styles[] = {
    {"\xEF\xBB\xBF", "\r\n"},
    {"", "\r"},
    {"\n\n", " \t\r\n\r\n"},
    {"", "\n", true},
};

static void write_styled(const char *path, const char *plain, int style, bool capitals_allowed) {
    text styled = {0};
    text_add(&styled, styles[style].start);
    for (; *plain; plain++)
        if (*plain == '\n')
            text_add(&styled, styles[style].line_end);
        else
            text_printf(&styled, "%c", styles[style].capitals && capitals_allowed ? toupper(*plain) : *plain);
    write_string(path, text_chars(&styled));
    text_free(&styled);
}

START_TEST(a_sweep_gives_the_same_cases) {
    const char *sweep = "@Sizes = 1x2|\n# between\n\n  3/4x32  # ragged\ninclude\tlists\n"
                        "quantize:recipe=mx,\xC2\xA0rule=ceil,\n  element=@fp8,shape=@sizes\n";
    write_string("plain", sweep);
    write_styled("styled", sweep, _i, true);
    const char *ids = expect_exit(0, "quantcheck list cases --sweep plain").out;
    ck_assert_int_eq(count_of(ids, "rule=ceil"), 12);
    ck_assert_str_eq(expect_exit(0, "quantcheck list cases --sweep styled").out, ids);
}
END_TEST

START_TEST(known_failures_excuse_the_same_cases) {
    write_styled("known", "cast:shape=3x8,element=e4m3\xC2\xA0one\n# and\n*e5m2*3x8,* two\n", _i, true);
    outcome ran = expect_exit(0, "FAULT=bit quantcheck run " FAULTY
                                 "'cast:element=e4m3|e5m2,shape=2/3x8' --known-failures known");
    expect_last_line(ran, "2 passed, 0 failed, 2 skipped");
    ck_assert(!strstr(ran.out, "matches no case"));
}
END_TEST

START_TEST(a_folder_of_hex_passes) {
    bool capitals = styles[_i].capitals;
    write_styled(capitals ? "CASE.TXT" : "case.txt", "cast:element=e2m1,input=bf16,shape=2\n", _i, true);
    write_styled(capitals ? "IN.X.HEX" : "in.x.hex", "3f00 // a half\n40c0\n", _i, true);
    write_styled(capitals ? "OUT.Q.MEM" : "out.q.mem", "1 /* and\n2 */\n7\n", _i, true);
    expect_last_line(expect_exit(0, "quantcheck check ."), "1 passed, 0 failed, 0 skipped");
}
END_TEST

START_TEST(results_and_an_index_are_read_whole) {
    write_raw_safetensors("a.safetensors", "{'w':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}",
                          (float[]){1, 3}, 8);
    write_styled("model.safetensors.index.json", "{\n\"weight_map\": {\"w\": \"a.safetensors\"}\n}\n", _i, false);
    expect_exit(0, "quantcheck accuracy model.safetensors.index.json --recipe MXFP4 --out run");
    write_styled("styled", read_file("run/results.jsonl").bytes, _i, false);
    expect_last_line(expect_exit(0, "quantcheck diff styled run"), "no regression, 0 fixed, 1 cases in both runs");
}
END_TEST

START_TEST(names_on_the_command_line_take_any_case) {
    const char *ids = expect_exit(0, "quantcheck list cases --level smoke --filter swizzle --shapes 3x4").out;
    ck_assert_str_eq(expect_exit(0, "quantcheck list CASES --level Smoke --filter SWIZZLE --shapes 3X4").out, ids);
}
END_TEST

static const char *const folders[] = {"two words", "Ünï 模型", "it's \"quoted\" $HOME `id` <b>&%s\\",
                                      "not UTF-8 \xE9", "-[a]*;"};

START_TEST(any_path_works_in_every_command) {
    ck_assert(make_folders(folders[_i], &(qc_error){0}));
    setenv("D", printed("./%s", folders[_i]), 1);
    write_raw_npy(printed("%s/%s.npy", folders[_i], folders[_i]), 1,
                  "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4)}", (float[12]){1, 2.1F, 3, 4}, 48);
    expect_exit(0, "cp \"$D\"/\"$D\".npy \"$D/w.npy\"; cp '" FAULTY_BACKEND
                   "' \"$D/b.so\"; echo cast:shape=3x8 >\"$D/s\"");
    outcome ran =
        expect_exit(1, "FAULT=bit quantcheck run --backend \"$D/b.so\" --sweep \"$D/s\" --out \"$D/run\"");
    expect_exit(1, printed("FAULT=bit %s", line_after(ran.out, "rerun: ")));
    expect_exit(1, "quantcheck explain \"$D/run/failures\"");
    expect_exit(0, "quantcheck report \"$D/run\" --out \"$D/page\" && quantcheck diff \"$D/run\" \"$D/run\" --out "
                   "\"$D/d.md\"");
    expect_exit(0, "quantcheck apply cast \"$D/w.npy\" --out \"$D/q\" && quantcheck check \"$D/q\"");
    expect_exit(0, "quantcheck export cast --input \"$D\"/\"$D\".npy --out \"$D/x\" && quantcheck check \"$D/x\"");

    expect_exit(0, "quantcheck accuracy \"$D\"/*.npy --recipe mxfp4 --shard 1/1 --out \"$D/shard\"");
    expect_exit(0, "quantcheck merge \"$D/shard\" --out \"$D/whole\"");
    const char *page = read_file(printed("%s/whole/index.html", folders[_i])).bytes;
    expect_text(page, "A heat map of layers");
    ck_assert(!strstr(page, "No plot") && !strstr(page, "<b>&"));
    expect_exit(0,
                "cat \"$D\"/*/index.html \"$D\"/*/junit.xml \"$D\"/*/*.csv | iconv -f UTF-8 -t UTF-8 >/dev/null");
    if (_i < 2)
        expect_text(page, folders[_i]);
}
END_TEST

// NOLINTNEXTLINE(misc-misleading-bidirectional): a lone override is what is tested
static const char *const controls[] = {"\033", "\x7F", "\xC2\x9B", "\x9B", "\xE2\x80\xAE"};

START_TEST(no_control_character_in_a_name_reaches_the_terminal) {
    const char *name = printed("a%s31m", controls[_i]);
    setenv("N", name, 1);
    write_raw_npy(printed("%s.npy", name), 1, "{'descr': '<i8', 'fortran_order': False, 'shape': (1,)}", "12345678",
                  8);
    const char *shown = expect_exit(2, "exec 2>&1; quantcheck accuracy \"$N.npy\"; quantcheck check \"$N.npy\"; "
                                       "quantcheck run \"$N\"")
                            .out;
    ck_assert_int_ge(count_of(shown, "31m"), 3);
    ck_assert(!strstr(shown, controls[_i]));
}
END_TEST

/* Few machines have one installed. localedef warns of the categories that are missing. */
static void make_locale_with_decimal_commas(void) {
    text characters = {0};
    text_add(&characters, "<code_set_name> ANSI_X3.4-1968\n<escape_char> /\nCHARMAP\n");
    for (int code = 0; code < 128; code++)
        text_printf(&characters, "<U%04X> /x%02x\n", code, code);
    write_string("characters", printed("%sEND CHARMAP\n", characters.chars));
    text_free(&characters);
    write_string("source",
                 "LC_NUMERIC\ndecimal_point \"<U002C>\"\nthousands_sep \"<U002E>\"\ngrouping 3\nEND LC_NUMERIC\n");
    expect_exit(0, "localedef -c -f ./characters -i ./source ./commas; test -f commas/LC_NUMERIC");
    ck_assert_str_eq(expect_exit(0, "LOCPATH=. LC_ALL= LC_NUMERIC=commas locale decimal_point").out, ",\n");
}

START_TEST(a_locale_with_decimal_commas_changes_nothing) {
    make_locale_with_decimal_commas();
    write_raw_npy("w.npy", 1, "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 3)}", (float[]){1, 2.1F, 3},
                  12);
    const char *commands =
        "quantcheck accuracy w.npy --recipe mxfp4 --recipe nvfp4 --out a >/dev/null && "
        "FAULT=setlocale quantcheck run " FAULTY "quantize:recipe=token,limit=1.5,shape=3x8 --timeout 59.5 "
        "--out r >/dev/null && cat a/accuracy.csv a/sqnr.svg r/junit.xml && tail -n 1 r/results.jsonl";
    const char *plain = expect_exit(0, printed("export LC_ALL=C; %s", commands)).out;
    expect_text(plain, "limit=1.5");
    ck_assert(same(expect_exit(0, printed("export LOCPATH=. LC_ALL= LANG=C LC_NUMERIC=commas; %s", commands)).out,
                   plain));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_sweep_gives_the_same_cases, styles);
    add_table_test(tests, known_failures_excuse_the_same_cases, styles);
    add_table_test(tests, a_folder_of_hex_passes, styles);
    add_table_test(tests, results_and_an_index_are_read_whole, styles);
    tcase_add_test(tests, names_on_the_command_line_take_any_case);
    add_table_test(tests, any_path_works_in_every_command, folders);
    add_table_test(tests, no_control_character_in_a_name_reaches_the_terminal, controls);
    tcase_add_test(tests, a_locale_with_decimal_commas_changes_nothing);
}
