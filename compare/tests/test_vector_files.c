/* Saving and loading vector files. */
#include "files/vector.h"
#include "support.h"

static void expect_round_trip(const char *id) {
    const test_case *c = case_of(id);
    operands set = solved(c);
    vector loaded;
    qc_error error;
    EXPECT(vector_save("v.safetensors", c, &set, "a test", &error) && vector_load("v.safetensors", &loaded, &error),
           "%s: %s", id, error.message);
    ck_assert_str_eq(keep(case_full_id(&loaded.c)), keep(case_full_id(c)));
    for (size_t i = 0; i < set.count; i++) {
        const void *data = tensor_of(&loaded.set, set.items[i].name)->data;
        EXPECT(data && memcmp(data, set.items[i].tensor.data, (size_t)operand_bytes(&set.items[i])) == 0,
               "%s: %s has changed", id, set.items[i].name);
    }
    vector_free(&loaded);
}

static const char *const ids[] = {
    "cast:element=e2m1,shape=3x7",
    "cast:element=e3m2,input=f16,shape=5",
    "cast:element=e8m0,shape=0x4",
    "scale:recipe=nvfp4,shape=2x8",
    "quantize:recipe=static,element=int8,shape=2x3x8,stride=+3",
    "quantize:recipe=nvfp4,block=16x16,direction=both,shape=17x33",
    "quantize:recipe=flashinfer-nvfp4,global=divisor,layout=8x4,shape=3x32",
    "quantize:recipe=delayed,steps=2,history=3,shape=2x2x8",
    "quantize:recipe=mx,rounding=stochastic,seed=9,shape=4x0",
    "dequantize:recipe=nvfp4,global=given,out=bf16,shape=3x17",
    "dequantize:recipe=mx,element=e2m3,layout=128x4,direction=columnwise,shape=33x4",
    "transcode:recipe=aiter-mxfp8,shape=2x130",
    "swizzle:layout=hopper,warps=2,shape=2x33x5",
    "unswizzle:layout=deepgemm-mn,input=f32,direction=columnwise,shape=2x3x5",
};

START_TEST(what_is_saved_loads_again) {
    expect_round_trip(ids[_i]);
}
END_TEST

static const char *stored_as(const char *id, const char *name) {
    expect_round_trip(id);
    tensor_file file;
    ck_assert(tensor_file_open("v.safetensors", &file, &(qc_error){0}));
    const stored_tensor *tensor = tensor_file_find(&file, name);
    const char *shown = tensor->dtype;
    for (int i = 0; i < tensor->shape.rank; i++)
        shown = printed("%s %d", shown, (int)tensor->shape.dims[i]);
    tensor_file_close(&file);
    return shown;
}

START_TEST(tensors_are_stored_as_the_format_says) {
    ck_assert_str_eq(stored_as("cast:element=e2m1,shape=3x8", "out.q"), "F4 3 8");
    ck_assert_str_eq(stored_as("cast:element=e2m1,shape=3x7", "out.q"), "U8 3 4");
    ck_assert_str_eq(stored_as("cast:element=e2m3,shape=3x7", "out.q"), "U8 3 7");
    ck_assert_str_eq(stored_as("quantize:recipe=mx,shape=3x33", "out.scale"), "F8_E8M0 3 2");
    ck_assert_str_eq(stored_as("quantize:recipe=mx,layout=128x4,shape=3x33", "out.scale"), "F8_E8M0 512");
    ck_assert_str_eq(stored_as("quantize:recipe=block,block=128x128,shape=129x4", "out.scale"), "F32 2 1");
    ck_assert_str_eq(stored_as("quantize:recipe=nvfp4,block=16x16,shape=17x16", "out.scale"), "F8_E4M3 17 1");
}
END_TEST

static const struct {
    const char *id, *output, *refusal;
} users[] = {
    {"quantize:recipe=tensor", "'out.scale':{'dtype':'F32','shape':[],'data_offsets':[8,12]}"},
    {"quantize:recipe=tensor", "'out.scale':{'dtype':'F32','shape':[1],'data_offsets':[8,12]}"},
    {"quantize:recipe=token", "'out.scale':{'dtype':'F32','shape':[2],'data_offsets':[8,16]}"},
    {"quantize:recipe=mx", "'out.scale':{'dtype':'U8','shape':[2,1],'data_offsets':[8,10]}"},
    {"quantize:element=e4m3", "'out.q':{'dtype':'U8','shape':[2,2],'data_offsets':[8,12]}", "recipe"},
    {"", "'out.q':{'dtype':'U8','shape':[2,2],'data_offsets':[8,12]}", "no case"},
    {"cast", "'note':{'dtype':'U8','shape':[1],'data_offsets':[8,9]}", "nothing to judge"},
    {"cast", "'out.qq':{'dtype':'U8','shape':[2,2],'data_offsets':[8,12]}", "out.qq"},
    {"cast", "'out.q':{'dtype':'U8','shape':[1,4],'data_offsets':[8,12]}", "[1,4]"},
    {"cast:element=e4m3", "'out.q':{'dtype':'F8_E5M2','shape':[2,2],'data_offsets':[8,12]}", "F8_E5M2"},
    {"cast:element=e2m3", "'out.q':{'dtype':'F6_E2M3','shape':[2,2],'data_offsets':[8,11]}", "bit order"},
    {"quantize:recipe=static", "'out.q':{'dtype':'U8','shape':[2,2],'data_offsets':[8,12]}", "in.scale"},
};

START_TEST(users_files_load_or_say_why_not) {
    write_raw_safetensors(
        "v",
        printed("{'__metadata__':{'case':'%s'},'in.x':{'dtype':'BF16','shape':[2,2],'data_offsets':[0,8]},%s}",
                users[_i].id, users[_i].output),
        scratch(16), 16);
    vector loaded;
    qc_error error = {""};
    EXPECT(vector_load("v", &loaded, &error) == !users[_i].refusal, "the message is '%s'", error.message);
    if (users[_i].refusal) {
        expect_text(error.message, users[_i].refusal);
        return;
    }
    ck_assert_ptr_nonnull(tensor_of(&loaded.set, "out.scale")->data);
    ck_assert_ptr_null(tensor_of(&loaded.set, "out.q")->data);
    vector_free(&loaded);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    add_table_test(tests, what_is_saved_loads_again, ids);
    tcase_add_test(tests, tensors_are_stored_as_the_format_says);
    add_table_test(tests, users_files_load_or_say_why_not, users);
}
