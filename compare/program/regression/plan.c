#include "regression/plan.h"

#include <xxhash.h>

static int64_t shard_size(int64_t total, int64_t shard, int64_t shards) {
    return total / shards + (shard <= total % shards);
}

void plan_stamp(json_t *header, const strings *ids, int64_t shard, int64_t shards) {
    uint64_t digest = 0;
    for (size_t i = 0; i < ids->count; i++)
        digest = XXH64(ids->items[i], strlen(ids->items[i]), digest);
    json_object_set_new(header, "plan", json_sprintf("%016" PRIx64, digest));
    int64_t total = (int64_t)ids->count;
    put_integer(header, "planned", shards ? shard_size(total, shard, shards) : total);
    if (shards) {
        put_integer(header, "shard", shard);
        put_integer(header, "shards", shards);
        put_integer(header, "total", total);
    }
}

static bool differs(const json_t *header, const json_t *other, const char *key) {
    const json_t *mine = json_object_get(header, key);
    const json_t *theirs = json_object_get(other, key);
    return (mine || theirs) && !json_equal(mine, theirs);
}

bool plan_agrees(const json_t *header, const json_t *other, qc_error *error) {
    static const char *const names[] = {"kind", "backend", "device", "libraries", "version", "commit"};
    static const char *const contents[][2] = {
        {"plan", "its cases differ"},
        {"total", "it is sharded differently"},
        {"inputs", "its inputs differ"},
        {"shards", "it is sharded differently"},
        {"recipes", "its recipes differ"},
        {"layer", "its activations or accumulator differ"},
        {"plugin_digest", "it tested another plug-in, or another build of this one"},
        {"repeat", "its --repeat differs"},
        {"duration", "its --duration differs"},
        {"peer", "its --peer differs"},
    };
    /* A CPU's name holds its threads and instruction set, which change timings but no bit. */
    bool any_device =
        json_is_true(json_object_get(header, "cpu_only")) && !same(get_string(header, "kind"), "bench");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (differs(header, other, names[i]) && !(any_device && same(names[i], "device")))
            return FAIL(error, "its %s is '%.200s', not '%.200s'", names[i], get_string(other, names[i]),
                        get_string(header, names[i]));
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        if (differs(header, other, contents[i][0]))
            return FAIL(error, "%s", contents[i][1]);
    return true;
}

static int compare_places(const void *a, const void *b) {
    int64_t first = get_integer(*(json_t *const *)a, "index");
    int64_t second = get_integer(*(json_t *const *)b, "index");
    return (first > second) - (first < second);
}

void plan_sort(results *run) {
    size_t count = json_array_size(run->lines);
    json_t **lines = must_allocate(count, sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        lines[i] = json_incref(json_array_get(run->lines, i));
    qsort((void *)lines, count, sizeof(json_t *), compare_places);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(run->lines, i, lines[i]);
    free((void *)lines);
}

static bool check_shard(const results *all, const strings *names, size_t index, qc_error *error) {
    const json_t *header = all[index].header;
    int64_t shard = get_integer(header, "shard");
    int64_t shards = get_integer(header, "shards");
    if (shard < 1 || shard > shards)
        return FAIL(error, "this run was not made with --shard");
    if (!plan_agrees(all[0].header, header, error))
        return FAIL_WITHIN(error, "it does not go with %s", names->items[0]);
    for (size_t i = 0; i < index; i++)
        if (get_integer(all[i].header, "shard") == shard)
            return FAIL(error, "shard %" PRId64 "/%" PRId64 " is doubled: %s is the same shard", shard, shards,
                        names->items[i]);
    if (missing_results(&all[index]) > 0)
        return FAIL(error, "this shard is incomplete: %" PRId64 " cases did not run; finish it with --resume",
                    missing_results(&all[index]));
    return true;
}

static bool check_none_missing(const results *all, size_t count, qc_error *error) {
    int64_t shards = get_integer(all[0].header, "shards");
    /* Shards past the last case are empty, and write nothing. */
    int64_t needed = min_i64(shards, get_integer(all[0].header, "total"));
    for (int64_t shard = 1; shard <= needed; shard++) {
        bool present = false;
        for (size_t i = 0; i < count; i++)
            present |= get_integer(all[i].header, "shard") == shard;
        if (!present)
            return FAIL(error, "shard %" PRId64 "/%" PRId64 " is missing; %zu of %" PRId64 " were given", shard,
                        shards, count, needed);
    }
    return true;
}

static bool check_each_case_once(const results *merged, qc_error *error) {
    size_t count = json_array_size(merged->lines);
    bool once = (int64_t)count == get_integer(merged->header, "planned");
    for (size_t i = 0; once && i < count; i++)
        once = get_integer(json_array_get(merged->lines, i), "index") == (int64_t)i;
    return once || FAIL(error, "the shards do not hold each case once: a result is doubled or missing");
}

bool plan_merge(const results *shards, const strings *names, results *merged, qc_error *error) {
    for (size_t i = 0; i < names->count; i++)
        if (!check_shard(shards, names, i, error))
            return FAIL_WITHIN(error, "%s", names->items[i]);
    if (!check_none_missing(shards, names->count, error))
        return false;
    *merged = (results){json_copy(shards[0].header), json_array()};
    json_t *header = merged->header;
    put_integer(header, "planned", get_integer(header, "total"));
    put_integer(header, "merged", get_integer(header, "shards"));
    json_object_del(header, "shard");
    json_object_del(header, "shards");
    json_object_del(header, "total");
    for (size_t i = 0; i < names->count; i++)
        json_array_extend(merged->lines, shards[i].lines);
    plan_sort(merged);
    if (check_each_case_once(merged, error))
        return true;
    results_free(merged);
    return false;
}
