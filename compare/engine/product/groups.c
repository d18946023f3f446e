#include "product/groups.h"

#include "inputs/pattern.h"
#include "inputs/random.h"

#define USUAL_ALIGNMENT 128 /* DeepGEMM's */

_Static_assert(sizeof(grouping) <= OP_SETTINGS_BYTES, "a case has room for its op's settings");

static const char *const list_keys[] = {"group_m", "group_n", "group_k"};

static int axis_of(const key *k) {
    return same(k->name, list_keys[0]) ? 0 : same(k->name, list_keys[1]) ? 1 : 2;
}

static bool parse_size_list(const key_site *site, const char *value) {
    grouping *groups = site->field;
    size_list *list = &groups->lists[axis_of(site->key)];
    *list = (size_list){.random = strcasecmp(value, "random") == 0};
    strings sizes = list->random ? (strings){0} : split(value, '/');
    bool parsed = sizes.count <= MAX_GROUPS;
    for (size_t i = 0; parsed && i < sizes.count; i++) {
        int64_t size = 0;
        parsed = parse_integer(sizes.items[i], 0, INT32_MAX, &size);
        groups->sizes[list->listed++][axis_of(site->key)] = (int32_t)size;
    }
    strings_free(&sizes);
    return parsed;
}

static void print_size_list(const key_site *site, text *to) {
    const grouping *groups = site->field;
    int axis = axis_of(site->key);
    text_add(to, groups->lists[axis].random ? "random" : "");
    for (int i = 0; i < groups->lists[axis].listed; i++)
        text_printf(to, "%s%" PRId32, i ? "/" : "", groups->sizes[i][axis]);
}

static bool has_sizes(const test_case *c) {
    return !has_experts(c);
}

static const key_kind size_list_kind = {"random, or up to 512 sizes like 128/0/128", parse_size_list,
                                        print_size_list};

static const key keys[] = {
    {"form", &choice_kind, SETTINGS_FIELD(grouping, form), "how the groups are listed",
     NAMES("sizes", "masked", "contiguous", "shuffled")},
    {"group_align", &count_kind, SETTINGS_FIELD(grouping, align), "each expert's rows start at a multiple of this",
     .applies = has_row_groups, .needs = "form=contiguous or form=shuffled"},
    {"groups", &count_kind, SETTINGS_FIELD(grouping, count), "how many groups there are", .always_shown = true},
    {"group_m", &size_list_kind, CASE_FIELD(settings), "each group's m"},
    {"group_n", &size_list_kind, CASE_FIELD(settings), "each group's n", .applies = has_sizes,
     .needs = "form=sizes"},
    {"group_k", &size_list_kind, CASE_FIELD(settings), "each group's k", .applies = has_sizes,
     .needs = "form=sizes"},
};

const key_table group_keys = {keys, COUNT_OF(keys)};

double count_grouped_products(const test_case *c) {
    const grouping *groups = groups_of(c);
    double products = 0;
    for (int64_t i = 0; i < groups->count; i++)
        products += (double)groups->sizes[i][0] * groups->sizes[i][1] * groups->sizes[i][2];
    return products;
}

bool finish_groups(test_case *c, qc_error *error) {
    if (!finish_gemm(c, error))
        return false;
    grouping *groups = edit_groups(c);
    for (int axis = 0; axis < 3 && !case_has(c, "groups"); axis++)
        groups->count = max_i64(max_i64(groups->count, 1), groups->lists[axis].listed);
    if (groups->count < 1 || groups->count > MAX_GROUPS)
        return FAIL(error, "groups must lie between 1 and %d", MAX_GROUPS);
    if (!case_has(c, "group_align"))
        groups->align = USUAL_ALIGNMENT;
    if (groups->align < 1 || groups->align > INT32_MAX)
        return FAIL(error, "group_align must lie between 1 and 2^31");
    for (int axis = 0; axis < 3; axis++) {
        const size_list *list = &groups->lists[axis];
        int64_t whole = c->shape.dims[axis];
        if (axis == 0 && has_row_groups(c)) /* M counts the rows of all experts */
            whole = whole / groups->count / groups->align * groups->align;
        if (axis == 0 && whole == 0 && c->shape.dims[0] > 0 && !list->listed)
            return FAIL(error, "M must be at least groups times group_align, which is %" PRId64,
                        groups->count * groups->align);
        if (whole > INT32_MAX || list->listed > groups->count)
            return FAIL(error, "a group's size passes 2^31, or a list has more sizes than there are groups");
        /* Kernels take any m, but n and k in multiples. */
        int64_t unit = axis == 0 ? 1 : axis == 1 ? 16 : 32;
        for (int64_t i = 0; i < groups->count; i++)
            groups->sizes[i][axis] =
                (int32_t)(list->random ? random_at(data_seed(c, "groups"), (uint64_t)(3 * i + axis)) %
                                             (whole / unit + 1) * unit
                          : list->listed ? groups->sizes[i % list->listed][axis]
                                         : whole);
    }
    return count_grouped_products(c) <= (double)QC_MAX_EXTENT ||
           FAIL(error, "the groups have more than 2^48 products");
}

static bool infer_lists(test_case *c, int32_t (*sizes)[3], int64_t groups, qc_error *error) {
    bool set = true;
    c->shape = (qc_shape){3};
    for (int axis = 0; set && axis < 3; axis++) {
        text list = {0};
        for (int64_t i = 0; i < groups; i++) {
            text_printf(&list, "%s%" PRId32, i ? "/" : "", sizes[i][axis]);
            c->shape.dims[axis] = min_i64(max_i64(c->shape.dims[axis], sizes[i][axis]), UINT16_MAX);
        }
        set = case_set(c, list_keys[axis], text_chars(&list), error);
        text_free(&list);
    }
    case_mark(c, "groups", false);
    edit_groups(c)->count = groups;
    return set;
}

bool infer_groups(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *list = required_tensor(given, "in.groups", error);
    if (!list)
        return false;
    int32_t sizes[MAX_GROUPS][3];
    if (!same(list->dtype, "I32") || list->elements == 0 || list->elements % 3 || list->elements / 3 > MAX_GROUPS)
        return FAIL(error, "'in.groups' must be I32 [groups,3], with 1 to %d groups", MAX_GROUPS);
    return given->read(given, list, sizes, error) && infer_lists(c, sizes, list->elements / 3, error);
}

void mark_empty_groups(const test_case *c, bool after_empty_group, uint8_t *mask) {
    const grouping *groups = groups_of(c);
    if (has_experts(c))
        return;
    bool after_empty = false;
    for (int64_t g = 0; g < groups->count; g++) {
        size_t outputs = (size_t)groups->sizes[g][0] * (size_t)groups->sizes[g][1];
        memset(mask, after_empty_group ? after_empty : groups->sizes[g][2] == 0, outputs);
        after_empty |= outputs == 0 || groups->sizes[g][2] == 0;
        mask += outputs;
    }
}

int64_t group_of_output(const test_case *c, int64_t element) {
    const grouping *groups = groups_of(c);
    if (has_experts(c)) /* only a mask says where a group lies without its list */
        return has_row_groups(c) ? 0 : element / (c->shape.dims[0] * c->shape.dims[1]);
    int64_t g = 0;
    while (g + 1 < groups->count && (element -= (int64_t)groups->sizes[g][0] * groups->sizes[g][1]) >= 0)
        g++;
    return g;
}
