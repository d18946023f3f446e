/* The keys of a masked or contiguous grouped GEMM, from a user's tensors. */
#include "product/experts.h"

static bool count_rows(const stored_tensor *list, const int32_t *entries, bool masked, int64_t experts, int64_t m,
                       int64_t *counts, qc_error *error) {
    for (int64_t i = 0; i < list->elements; i++) {
        if (masked && (entries[i] < 0 || entries[i] > m))
            return FAIL(error,
                        "'in.counts' gives expert %" PRId64 " a count of %" PRId32 ", and it has %" PRId64 " rows",
                        i, entries[i], m);
        if (!masked && (entries[i] < -1 || entries[i] >= experts))
            return FAIL(error,
                        "'in.row_groups' gives row %" PRId64 " the expert %" PRId32
                        ", and there are only 0 to %" PRId64 ", or -1 for none",
                        i, entries[i], experts - 1);
        if (masked)
            counts[i] = entries[i];
        else if (entries[i] >= 0)
            counts[entries[i]]++;
    }
    return true;
}

static bool infer_counts(test_case *c, const tensor_list *given, const stored_tensor *list, qc_error *error) {
    int64_t experts = groups_of(c)->count;
    bool masked = !has_row_groups(c);
    int64_t wanted = masked ? experts : c->shape.dims[0];
    if (!same(list->dtype, "I32") || list->elements != wanted)
        return FAIL(error, "'%s' must be I32 [%" PRId64 "], with an entry for each %s", list->name, wanted,
                    masked ? "expert of in.b" : "row of in.a");
    int32_t *entries = allocate_data(wanted * (int64_t)sizeof *entries, error);
    int64_t counts[MAX_GROUPS] = {0};
    bool counted = entries && given->read(given, list, entries, error) &&
                   count_rows(list, entries, masked, experts, c->shape.dims[0], counts, error);
    free(entries);
    text sizes = {0};
    for (int64_t e = 0; counted && e < experts; e++)
        text_printf(&sizes, "%s%" PRId64, e ? "/" : "", counts[e]);
    counted = counted && case_set(c, "group_m", text_chars(&sizes), error);
    text_free(&sizes);
    return counted;
}

/* B says how many experts there are, unless it is flat; then the list or the case does. */
static bool infer_expert_shape(test_case *c, const tensor_list *given, const stored_tensor *list, qc_error *error) {
    int64_t rows[2];
    int64_t k[2];
    if (!infer_factor_shape(c, given, 0, &rows[0], &k[0], error) ||
        !infer_factor_shape(c, given, 1, &rows[1], &k[1], error))
        return false;
    qc_shape a = stored_shape(find_tensor(given, "in.a"));
    qc_shape b = stored_shape(find_tensor(given, "in.b"));
    bool masked = !has_row_groups(c);
    int64_t experts = b.rank == 3 ? b.dims[0] : masked ? list->elements : groups_of(c)->count;
    if (experts < 1 || experts > MAX_GROUPS || rows[1] % experts ||
        (case_has(c, "groups") && experts != groups_of(c)->count))
        return FAIL(error,
                    "'in.b' must be [experts,N,K], with 1 to %d experts, and as many as the key groups names",
                    MAX_GROUPS);
    if (masked && (rows[0] % experts || (a.rank == 3 && a.dims[0] != experts)))
        return FAIL(error, "'in.a' must be [experts,M,K], with the %" PRId64 " experts of in.b", experts);
    if (k[0] != k[1])
        return FAIL(error, "K is %" PRId64 " in in.a and %" PRId64 " in in.b", k[0], k[1]);
    edit_groups(c)->count = experts;
    case_mark(c, "groups", true);
    if (!case_has(c, "shape"))
        c->shape = (qc_shape){3, {rows[0] / (masked ? experts : 1), rows[1] / experts, k[0]}};
    return true;
}

bool infer_experts(test_case *c, const tensor_list *given, qc_error *error) {
    const stored_tensor *counts = find_tensor(given, "in.counts");
    if (!case_has(c, "form") && !case_set(c, "form", counts ? "masked" : "contiguous", error))
        return false;
    const stored_tensor *list = required_tensor(given, has_row_groups(c) ? "in.row_groups" : "in.counts", error);
    /* The list says where the rows lie, so they need not be aligned. */
    return list && infer_product_types(c, given, error) && infer_expert_shape(c, given, list, error) &&
           infer_counts(c, given, list, error) && (!has_row_groups(c) || case_set(c, "group_align", "1", error));
}
