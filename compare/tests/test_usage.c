/* Bad usage gives exit status 2 and one line that names the cause. */
#include "support.h"

static const char *const mistakes[][2] = {
    {"rnu", "run"},
    {"run quantise:recipe=mx", "quantize"},
    {"run quantize:recipe=nvpf4", "nvfp4"},
    {"run quantize:recipe=mx,elemnt=e4m3", "element"},
    {"run quantize:recipe=mx,rule=celi", "ceil"},
    {"run quantize:shape=4x4", "recipe"},
    {"run quantize:recipe", "key=value"},
    {"run quantize:recipe=mx,rule=ceil,rule=even", "twice"},
    {"run quantize:recipe=token,rule=ceil", "rule"},
    {"run quantize:recipe=mx,layout=hopper,warps=3", "warps"},
    {"run quantize:recipe=mx,block=0x32", "block"},
    {"run quantize:recipe=delayed,steps=3,shape=4x4", "steps"},
    {"run cast:element=e2m1,overflow=nonfinite", "nonfinite"},
    {"run cast:element=@nothing", "@nothing"},
    {"run 'cast:element=e4\nm3'", "element"},
    {"run swizzle:shape=4x4", "layout"},
    {"run cast:shape=4x", "shape"},
    {"run cast:shape=-4x4", "shape"},
    {"run cast:shape=4.5x4", "shape"},
    {"run cast:shape=9..3x4", "range"},
    {"run cast:shape=1..99999x1..99999", "cases"},
    {"run cast:shape=99999999999x99999999999", "shape"},
    {"run cast:shape=999999x9999999", "its tensors would take"},
    {"run cast:shape=4x8,stride=7", "stride"},
    {"run cast:input=bf16,shape=256x256,pattern=every-value,chunk=1", "chunk"},
    {"run quantize:recipe=mx,shape=4x33,pattern=every-pair", "every-pair"},
    {"run --shapes 4by4", "4by4"},
    {"run --levle smoke", "--level"},
    {"run --level smoek", "smoke"},
    {"run --level", "--level"},
    {"run --level smoke cast", "--level"},
    {"run --seed -1", "--seed"},
    {"run --shard 3/2", "--shard"},
    {"run cast:shape=1x1 --shard 2/2", "shard"},
    {"run --timeout 0", "--timeout"},
    {"run --verbose=1", "--verbose"},
    {"run --filter nothing-is-called-this", "nothing-is-called-this"},
    {"run cast --backend cdua", "cuda"},
    {"run cast --backend cuda", "cuda"},
    {"run cast --backend ./absent.so", "absent.so"},
    {"run cast --out notes.txt", "notes.txt"},
    {"run --sweep absent.sweep", "absent.sweep"},
    {"run --sweep notes.txt", "notes.txt"},
    {"run --input absent.safetensors", "absent.safetensors"},
    {"run --input notes.txt", "notes.txt"},
    {"bench --filter nothing-is-called-this", "nothing-is-called-this"},
    {"check", "file"},
    {"check absent", "absent"},
    {"check notes.txt", "notes.txt"},
    {"check empty", "empty"},
    {"check --backend cuda '" FIXTURES "/vectors'", "cuda"},
    {"apply cast notes.txt", "--out"},
    {"apply cast notes.txt --out result", "notes.txt"},
    {"report empty", "results.jsonl"},
    {"report notes.txt", "notes.txt"},
    {"list recipse", "recipes"},
    {"list recipes --level full", "list cases"},
    {"list cases cast --level full", "--level"},
    {"export --input notes.txt --shapes 4x4 --out result", "--shapes"},
    {"run --sweep notes.txt --sweep notes.txt", "twice"},
    {"run --known-failures notes.txt --known-failures notes.txt", "twice"},
    {"run --repeat 1000001", "up to 1000000"},
    {"diff a b --slowdown 2,5", "2.5"},
};

START_TEST(a_mistake_is_named_and_nothing_is_written) {
    write_string("notes.txt", "These are no tensors.\n");
    ck_assert(make_folders("empty", &(qc_error){0}));
    /* The variable hides any GPU. */
    outcome ran =
        expect_usage_error(printed("CUDA_VISIBLE_DEVICES=-1 quantcheck %s", mistakes[_i][0]), mistakes[_i][1]);
    ck_assert_str_eq(ran.out, "");
    ck_assert(!path_exists("quantcheck-out") && !path_exists("result"));
}
END_TEST

static const char *const commands[] = {"run",   "bench",    "check", "explain", "probe", "export",
                                       "apply", "accuracy", "diff",  "merge",   "list",  "report"};

START_TEST(help_has_examples) {
    expect_text(expect_exit(0, "quantcheck --help").out, printed("\n  %s ", commands[_i]));
    const char *examples = strstr(expect_exit(0, printed("quantcheck %s --help", commands[_i])).out, "Examples:");
    expect_text(examples ? examples : "", printed("\n  quantcheck %s", commands[_i]));
}
END_TEST

START_TEST(list_shows_the_tables) {
    const char *const topics[][2] = {{"ops", "unswizzle"},      {"formats", "57344"},
                                     {"rules", "rceil"},        {"recipes", "flashinfer-nvfp4"},
                                     {"layouts", "cdna4"},      {"patterns", "every-pair"},
                                     {"backends", "reference"}, {"keys", "scale_rounding"}};
    for (int i = 0; i < LENGTH(topics); i++)
        expect_text(expect_exit(0, printed("quantcheck list %s", topics[i][0])).out, topics[i][1]);
}
END_TEST

START_TEST(quality_without_python_says_what_it_needs) {
    expect_usage_error("PATH=${PATH%%:*} quantcheck quality model", "its extra [quality]");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, a_mistake_is_named_and_nothing_is_written, mistakes);
    add_table_test(tests, help_has_examples, commands);
    tcase_add_test(tests, quality_without_python_says_what_it_needs);
    tcase_add_test(tests, list_shows_the_tables);
}
