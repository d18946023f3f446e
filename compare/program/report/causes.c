#include "report/causes.h"

#include "report/explanation.h"
#include "report/html.h"

#define MOST_CAUSES 12

/* Its `cause`, `count`, `pattern`, commonest `detail`, and an `example`. */
static json_t *summarise_group(const char *cause, const json_t *failures, const results *run) {
    json_t *details = json_object();
    const char *commonest = "";
    const char *example = "";
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *result = json_array_get(failures, i);
        const char *detail = verdict_of(result) == WRONG
                                 ? get_string(json_object_get(result, "explanation"), "cause")
                                 : get_string(result, "reason");
        int64_t count = count_member(details, detail);
        commonest = count > get_integer(details, commonest) ? detail : commonest;
        example = *example ? example : get_string(result, "smallest");
    }
    text pattern = {0};
    describe_pattern(failures, run, &pattern);
    char *detail = same(commonest, cause) ? must_copy("")
                   : json_object_size(details) == 1
                       ? must_copy(commonest)
                       : format_string("%s (%" PRId64 " of them)", commonest, get_integer(details, commonest));
    json_t *group = json_object();
    put_string(group, "cause", cause);
    put_integer(group, "count", (int64_t)json_array_size(failures));
    put_string(group, "detail", detail);
    put_string(group, "pattern", text_chars(&pattern));
    put_string(group, "example", *example ? example : get_string(json_array_get(failures, 0), "case"));
    free(detail);
    text_free(&pattern);
    json_decref(details);
    return group;
}

/* The largest groups, in order. */
static json_t *group_failures(const results *run) {
    json_t *by_cause = json_object();
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        json_t *result = json_array_get(run->lines, i);
        char *cause = fails_the_run(result) ? cause_of(result) : NULL;
        if (cause)
            json_array_append(member_array(by_cause, cause), result);
        free(cause);
    }
    json_t *groups = json_array();
    while (json_object_size(by_cause) > 0 && json_array_size(groups) < MOST_CAUSES) {
        void *largest = json_object_iter(by_cause);
        for (void *entry = largest; entry; entry = json_object_iter_next(by_cause, entry))
            if (json_array_size(json_object_iter_value(entry)) > json_array_size(json_object_iter_value(largest)))
                largest = entry;
        json_t *group = summarise_group(json_object_iter_key(largest), json_object_iter_value(largest), run);
        json_array_append_new(groups, group);
        json_object_del(by_cause, json_object_iter_key(largest));
    }
    json_decref(by_cause);
    return groups;
}

void describe_causes(const results *run, text *to) {
    static const char *const fields[][2] = {{"detail", ""}, {"pattern", ""}, {"example", "such as "}};
    json_t *groups = tally_results(run).failed > 1 ? group_failures(run) : NULL;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        text_printf(to, "%s%7" PRId64 "  %s\n", i ? "" : "failures by cause:\n", get_integer(group, "count"),
                    get_string(group, "cause"));
        for (size_t n = 0; n < COUNT_OF(fields); n++)
            if (*get_string(group, fields[n][0])) {
                text_printf(to, "%11s%s", "", fields[n][1]);
                text_add_printable(to, get_string(group, fields[n][0]));
                text_add(to, "\n");
            }
    }
    json_decref(groups);
}

void render_causes(const results *run, text *html) {
    json_t *groups = group_failures(run);
    if (json_array_size(groups) > 0)
        text_add(html, "<h2>Causes of failure</h2>\n");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        int64_t count = get_integer(group, "count");
        text_add(html, "<div class=cause>");
        add_elementf(html, "b", "%" PRId64 " case%s: %s", count, count == 1 ? "" : "s", get_string(group, "cause"));
        add_element(html, "div", get_string(group, "detail"));
        add_element(html, "div", get_string(group, "pattern"));
        text_add(html, "<div>such as ");
        add_element(html, "code", get_string(group, "example"));
        text_add(html, "</div></div>\n");
    }
    json_decref(groups);
}
