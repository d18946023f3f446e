#include "cli/batches.h"

#include "inputs/pattern.h"
#include "ops/product.h"

/* A case costs about as much as this many bytes before it moves any. */
#define OVERHEAD_BYTES 200000
#define PRODUCTS_PER_BYTE 100
#define LARGEST_GROUP 96

static int64_t bytes_of(const test_case *c) {
    operands set;
    return describe_operands(c, &set, &(qc_error){0}) ? total_bytes(&set, false) + total_bytes(&set, true) : 0;
}

json_t *plan_batches(const strings *ids, const char *job) {
    json_t *batches = json_array();
    json_t *groups = json_object();
    for (size_t i = 0; i < ids->count; i++) {
        test_case c;
        bool valid = case_from_id(ids->items[i], &c, &(qc_error){0});
        int64_t chunks = valid ? case_chunks(&c) : 1;
        char *input = chunks > 1 ? format_string("%s %s %" PRId64 " %" PRId64, c.pattern, c.input, case_rows(&c),
                                                 case_cols(&c))
                                 : NULL;
        json_t *batch = input ? json_object_get(groups, input) : NULL;
        if (!batch || json_array_size(json_object_get(batch, "cases")) == LARGEST_GROUP) {
            batch = json_pack("{ss}", "job", input ? "exhaustive" : job);
            json_array_append_new(batches, batch);
            if (input)
                json_object_set(groups, input, batch);
        }
        json_array_append_new(member_array(batch, "cases"), json_string(ids->items[i]));
        put_number(batch, "work",
                   get_number(batch, "work") +
                       (double)chunks * (double)(OVERHEAD_BYTES + (valid ? bytes_of(&c) : 0)) +
                       (valid && c.op->is_product ? count_products(&c) / PRODUCTS_PER_BYTE : 0));
        free(input);
    }
    json_decref(groups);
    return batches;
}

bool check_sizes(const strings *ids, qc_error *error) {
    int64_t limit = memory_limit();
    for (size_t i = 0; i < ids->count; i++) {
        test_case c;
        if (!case_from_id(ids->items[i], &c, error))
            return false;
        if (bytes_of(&c) > limit)
            return FAIL(error, "%.400s: its tensors take %.1f GB, and this machine has %.1f GB", ids->items[i],
                        (double)bytes_of(&c) * 1e-9, (double)limit * 1e-9);
    }
    return true;
}
