#include "accuracy/schemes.h"

#include "accuracy/needs.h"
#include "cases/expand.h"

#define MOST_SCHEMES 256

static const char *const short_names[][2] = {
    {"mxfp4", "mx element=e2m1"},           {"mxfp6-e2m3", "mx element=e2m3"},
    {"mxfp6-e3m2", "mx element=e3m2"},      {"mxfp8", "mx element=e4m3"},
    {"mxfp8-e5m2", "mx element=e5m2"},      {"mxint8", "mx element=int8"},
    {"nvfp4", "nvfp4 element=e2m1"},        {"fp8-tensor", "tensor element=e4m3"},
    {"fp8-token", "token element=e4m3"},    {"fp8-block", "block element=e4m3"},
    {"int8-tensor", "tensor element=int8"}, {"int8-token", "token element=int8"},
    {"int8-block", "block element=int8"},
};

static const char *const defaults[] = {
    "mxfp4",
    "nvfp4",
    "nvfp4 block=16x16",
    "nvfp4 global=none",
    "mxfp6-e2m3",
    "mxfp6-e3m2",
    "mxfp8",
    "mxfp8-e5m2",
    "mxint8",
    "fp8-tensor",
    "fp8-token",
    "fp8-block",
    "fp8-block block=128x128",
    "int8-tensor",
    "int8-token",
    "mxfp4 rule=*",
    "mxfp8 rule=*",
    "nvfp4 scale_rounding=*",
    "fp8-token rounding=nearest-away|nearest-zero|toward-zero|up|down|stochastic",
};

const char *const study_keys[] = {"rule", "scale_rounding", "rounding", NULL};

/* "mx element=e2m1 rule=ceil", from the id of a case. */
static char *recipe_words(char *id) {
    strings pairs = split(strchr(id, '=') + 1, ',');
    text words = {0};
    for (size_t i = 0; i < pairs.count; i++)
        if (!starts_with(pairs.items[i], "input=") && !starts_with(pairs.items[i], "shape=") &&
            !starts_with(pairs.items[i], "pattern="))
            text_printf(&words, "%s%s", i ? " " : "", pairs.items[i]);
    strings_free(&pairs);
    free(id);
    return text_release(&words);
}

/* Replaces the first words by the other column of the short names. */
static char *translate(const char *words, int from) {
    for (size_t i = 0; i < COUNT_OF(short_names); i++) {
        size_t length = strlen(short_names[i][from]);
        if (strncasecmp(words, short_names[i][from], length) == 0 && strchr(" ,", words[length]))
            return format_string("%s%s", short_names[i][!from], words + length);
    }
    return must_copy(words);
}

static bool accept_scheme(const test_case *c, void *context, qc_error *error) {
    schemes *list = context;
    /* The transform is what such a recipe is for, and its other direction is another recipe's. */
    qc_recipe recipe = case_recipe(c);
    recipe.direction = needs_of(&recipe).transform ? QC_COLUMNWISE : recipe.direction;
    if (recipe.layout || recipe.direction == QC_BOTH_DIRECTIONS)
        return FAIL(error, "a layout or a second direction changes no error; leave it out");
    char *keys = recipe_words(case_full_id(c));
    for (size_t i = 0; i < list->count; i++)
        if (same(list->items[i].keys, keys)) {
            free(keys);
            return true;
        }
    test_case named = *c;
    case_mark(&named, "formula", false); /* its text is among the keys */
    char *words = recipe_words(case_id(&named));
    list->items = must_resize(list->items, list->count + 1, sizeof *list->items);
    char *formula = recipe.formula ? must_copy(recipe.formula) : NULL;
    recipe.formula = formula;
    recipe.name = c->recipe.name;
    recipe.own_names = NULL;
    list->items[list->count++] = (scheme){translate(words, 1), keys, recipe, formula};
    free(words);
    return list->count <= MOST_SCHEMES || FAIL(error, "that makes more than %d recipes", MOST_SCHEMES);
}

bool schemes_add(schemes *list, const char *words, qc_error *error) {
    words += starts_with(words, "quantize:") ? strlen("quantize:") : 0;
    char *spelled = strcasestr(words, "element=") ? must_copy(words) : translate(words, 0);
    text line = {0};
    text_add(&line, strcasestr(spelled, "recipe=") ? "quantize:" : "quantize:recipe=");
    for (const char *c = spelled; *c; c++)
        if (!strchr(" ,", *c))
            text_add_bytes(&line, c, 1);
        else if (!strchr(" ,", c[1]))
            text_add(&line, ",");
    expansion how = {.shapes = "256x256", .accept = accept_scheme, .context = list, .known = list->known};
    bool added = expand_line(line.chars, &how, error);
    text_free(&line);
    free(spelled);
    return added;
}

bool schemes_add_defaults(schemes *list, qc_error *error) {
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!schemes_add(list, defaults[i], error))
            return false;
    return true;
}

void schemes_free(schemes *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].keys);
        free(list->items[i].formula);
    }
    free(list->items);
    *list = (schemes){0};
}

bool check_self_contained(const scheme *s, qc_error *error) {
    const qc_recipe *recipe = &s->recipe;
    if (recipe->method == QC_METHOD_GIVEN || recipe->method == QC_METHOD_DELAYED ||
        recipe->global == QC_GLOBAL_GIVEN || recipe->global == QC_GLOBAL_DIVISOR)
        return FAIL(error, "the recipe '%s' needs scales that a tensor alone does not give", s->name);
    if (needs_of(recipe).obstacle)
        return FAIL(error, "the recipe '%s' cannot be measured: %s", s->name, needs_of(recipe).obstacle);
    bool spans_one_axis = (recipe->block_rows == QC_WHOLE_AXIS) != (recipe->block_cols == QC_WHOLE_AXIS);
    return !spans_one_axis || recipe->global == QC_GLOBAL_NONE ||
           FAIL(error, "the recipe '%s' cannot be streamed: a block of whole rows needs global=none", s->name);
}

const char *varied_key(const char *name, const char *base) {
    if (!starts_with(name, base) || name[strlen(base)] != ' ')
        return NULL;
    const char *pair = name + strlen(base) + 1;
    for (const char *const *key = study_keys; *key && !strchr(pair, ' '); key++)
        if (starts_with(pair, *key) && pair[strlen(*key)] == '=')
            return *key;
    return NULL;
}

bool is_variant(const schemes *list, size_t index) {
    for (size_t i = 0; i < list->count; i++)
        if (varied_key(list->items[index].name, list->items[i].name))
            return true;
    return false;
}
