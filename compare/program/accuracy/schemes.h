/* The recipes that a report compares, with their keys set and a name each. */
#ifndef SCHEMES_H
#define SCHEMES_H

#include "cases/case.h"
#include "cases/definitions.h"
#include "cases/geometry.h"

typedef struct scheme {
    char *name; /* such as "mxfp4 rule=rceil", which --recipe takes back */
    char *keys; /* every key that has an effect, as in a case id */
    qc_recipe recipe;
    char *formula; /* the text that the recipe points to, or NULL */
} scheme;

/* Starts as {0}. */
typedef struct schemes {
    scheme *items;
    size_t count;
    const definitions *known; /* the user's own recipes, or NULL */
} schemes;

/* `words` is a recipe or a short name, then keys as in a sweep: "mxfp4,rule=*". What is there already is left out.
 */
bool schemes_add(schemes *list, const char *words, qc_error *error);
bool schemes_add_defaults(schemes *list, qc_error *error);
void schemes_free(schemes *list);

/* Fails for one that needs scales from elsewhere. */
bool check_self_contained(const scheme *s, qc_error *error);

/* The keys that a report draws side by side. NULL ends them. */
extern const char *const study_keys[];

/* The key, if `name` is `base` with one of those added. Otherwise NULL. */
const char *varied_key(const char *name, const char *base);
bool is_variant(const schemes *list, size_t index);

#endif
