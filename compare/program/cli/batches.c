#include "cli/batches.h"

#include "cases/op.h"
#include "inputs/pattern.h"

/* A case costs about as much as this many bytes before it moves any. */
#define OVERHEAD_BYTES 200000
#define PRODUCTS_PER_BYTE 100
#define LARGEST_GROUP 96

static void add_number(json_t *batch, const char *name, double more) {
    put_number(batch, name, get_number(batch, name) + more);
}

static void add_costs(json_t *batch, const test_case *c, int64_t chunks) {
    operands set;
    if (!describe_operands(c, &set, &(qc_error){0}))
        return;
    add_number(batch, "work",
               (double)chunks * (double)(total_bytes(&set, false) + total_bytes(&set, true)) +
                   case_products(c) / PRODUCTS_PER_BYTE);
    add_number(batch, "dense", memory_wanted(&set));
    for (size_t i = 0; i < set.count; i++)
        set.items[i].tensor.stride = staged_stride(c, &set.items[i]);
    add_number(batch, "spanned", memory_wanted(&set));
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
        put_integer(batch, "streams", input != NULL);
        add_number(batch, "work", (double)chunks * OVERHEAD_BYTES);
        if (valid)
            add_costs(batch, &c, chunks);
        free(input);
    }
    json_decref(groups);
    return batches;
}

static bool case_fits(const char *id, qc_error *error) {
    test_case c;
    operands set;
    return case_from_id(id, &c, error) &&
           ((describe_operands(&c, &set, error) && check_memory(&set, error)) || FAIL_WITHIN(error, "%.400s", id));
}

bool check_sizes(const selection *cases, const strings *ids, qc_error *error) {
    if (cases->input_file) {
        for (size_t i = 0; i < ids->count; i++)
            if (case_fits(ids->items[i], error))
                return true;
        return FAIL_WITHIN(error, "%s", cases->input_file);
    }
    bool sized_by_user = cases->lines.count > 0 || cases->shapes || cases->sweep_file;
    for (size_t i = 0; sized_by_user && i < ids->count; i++)
        if (!case_fits(ids->items[i], error))
            return cases->sweep_file && FAIL_WITHIN(error, "%s", cases->sweep_file);
    return true;
}
