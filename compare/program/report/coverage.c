#include "report/coverage.h"

#include "report/describe.h"
#include "report/html.h"

#define SHOWN_HOLES 6
#define MOST_HITS (INT64_MAX / 2)

typedef struct totals {
    json_t *units; /* each has its transactions, and its bins by group and label */
    size_t unbinned;
} totals;

static void add_to(json_t *object, const char *key, int64_t more) {
    put_integer(object, key, min_i64(get_integer(object, key) + min_i64(max_i64(more, 0), MOST_HITS), MOST_HITS));
}

static totals add_up(const results *run) {
    totals all = {json_object()};
    for (size_t i = 0; i < json_array_size(run->lines); i++) {
        const json_t *line = json_array_get(run->lines, i);
        json_t *own = verdict_of(line) == PASS ? json_object_get(line, "coverage") : NULL;
        all.unbinned += own && !*get_string(own, "unit");
        if (!*get_string(own, "unit"))
            continue;
        json_t *unit = member_object(all.units, get_string(own, "unit"));
        add_to(unit, "transactions", get_integer(own, "transactions"));
        const char *group;
        const char *label;
        json_t *bins;
        json_t *hits;
        json_object_foreach(json_object_get(own, "bins"), group, bins) json_object_foreach(bins, label, hits)
            add_to(member_object(member_object(unit, "bins"), group), label, json_integer_value(hits));
    }
    return all;
}

typedef struct score {
    size_t reached, reachable;
} score;

static score score_group(json_t *bins, score so_far) {
    const char *label;
    json_t *hits;
    json_object_foreach(bins, label, hits) so_far.reached += json_integer_value(hits) > 0;
    so_far.reachable += json_object_size(bins);
    return so_far;
}

static score score_unit(json_t *unit, score so_far) {
    const char *group;
    json_t *bins;
    json_object_foreach(json_object_get(unit, "bins"), group, bins) so_far = score_group(bins, so_far);
    return so_far;
}

static void describe_score(json_t *unit, text *words) {
    score own = score_unit(unit, (score){0});
    text_printf(words, "%zu of %zu bins in ", own.reached, own.reachable);
    add_count(words, get_integer(unit, "transactions"));
    text_add(words, " transactions");
}

static void list_holes(json_t *bins, size_t most, text *words) {
    size_t count = 0;
    const char *label;
    json_t *hits;
    json_object_foreach(bins, label, hits) if (json_integer_value(hits) == 0 && count++ < most) {
        text_add(words, count > 1 ? ", " : "");
        text_add_printable(words, label);
    }
    if (count > most)
        text_printf(words, " and %zu more", count - most);
}

static void summarise(const totals *all, text *words) {
    score whole = {0};
    const char *name;
    json_t *unit;
    json_object_foreach(all->units, name, unit) whole = score_unit(unit, whole);
    if (whole.reachable || all->unbinned)
        text_printf(words, "coverage: %zu of %zu bins", whole.reached, whole.reachable);
    if (whole.reachable)
        text_printf(words, ", with %zu holes", whole.reachable - whole.reached);
    if (all->unbinned)
        text_printf(words, "; cases that have no bins: %zu", all->unbinned);
}

void summarise_coverage(const results *run, text *words) {
    totals all = add_up(run);
    summarise(&all, words);
    json_decref(all.units);
}

void describe_coverage(const results *run, text *words) {
    totals all = add_up(run);
    size_t before = words->length;
    summarise(&all, words);
    text_add(words, words->length > before ? "\n" : "");
    const char *name;
    json_t *unit;
    json_object_foreach(all.units, name, unit) {
        text_add(words, "  ");
        text_add_printable(words, name);
        text_add(words, ": ");
        describe_score(unit, words);
        const char *group;
        json_t *bins;
        json_object_foreach(json_object_get(unit, "bins"), group, bins) {
            if (score_group(bins, (score){0}).reached == json_object_size(bins))
                continue;
            text_add(words, "\n    holes in '");
            text_add_printable(words, group);
            text_add(words, "': ");
            list_holes(bins, SHOWN_HOLES, words);
        }
        text_add(words, "\n");
    }
    json_decref(all.units);
}

static void render_unit(const char *name, json_t *unit, text *html) {
    score own = score_unit(unit, (score){0});
    text words = {0};
    describe_score(unit, &words);
    text_printf(html, "<details%s><summary><span class=%s>", own.reached < own.reachable ? " open" : "",
                own.reached < own.reachable ? "unsure" : "good");
    text_add_markup(html, words.chars);
    text_add(html, "</span> ");
    add_element(html, "code", name);
    text_add(html, "</summary>");
    text_free(&words);
    begin_table(html, "corner|reached|holes");
    const char *group;
    json_t *bins;
    json_object_foreach(json_object_get(unit, "bins"), group, bins) {
        score part = score_group(bins, (score){0});
        list_holes(bins, SIZE_MAX, &words);
        text_add(html, "<tr>");
        add_element(html, "td", group);
        add_elementf(html, "td class=number", "%zu of %zu", part.reached, part.reachable);
        add_element(html, words.length ? "td class=unsure" : "td class=good", words.length ? words.chars : "none");
        text_add(html, "</tr>\n");
        text_free(&words);
    }
    end_table(html);
    text_add(html, "</details>\n");
}

void render_coverage(const results *run, text *html) {
    totals all = add_up(run);
    if (json_object_size(all.units))
        text_add(html,
                 "<h2 id=coverage>Coverage</h2>\n<p class=note>The corners that the reference reaches on these "
                 "inputs. A case that failed counts for nothing. Codes are in hex.</p>\n");
    const char *name;
    json_t *unit;
    json_object_foreach(all.units, name, unit) render_unit(name, unit, html);
    json_decref(all.units);
}
