/* A format or a layout of the user's own, as a key's value: NAME:DEFINITION, such as mine:e3m4_ieee_b3. The
 * definition is part of the id, so a file or a rerun needs nothing else, and two definitions never share an id. */
#ifndef OWN_VALUES_H
#define OWN_VALUES_H

#include "cases/keys.h"

/* Each section reader checks the text after a heading, and gives the DEFINITION. The caller frees it. */
char *read_format_section(const char *body, int first_line, qc_error *error);
char *read_layout_section(const char *body, int first_line, qc_error *error);

/* Gives the recipe the layout that a DEFINITION spells, under the name QC_OWN_LAYOUT. */
bool use_layout(const char *definition, qc_recipe *recipe, qc_error *error);

/* Whether a user's format or layout may not have this name, which is in lower case. */
bool is_reserved_for_format(const char *name, const char *definition);
bool is_reserved_for_layout(const char *name, const char *definition);

/* A key takes a user's format or layout where it takes this built-in one. */
const char *stand_in_for(const char *definition);

/* True of a format that qc_format_at does not list. */
bool is_own_format(const qc_format *format);
bool has_own_element(const test_case *c);

/* Whether set_own_value is the one to read this. */
bool is_own_value(const key *k, const char *value);
bool set_own_value(test_case *c, const key *k, const char *value, qc_error *error);
void forget_own_value(test_case *c, const key *k);

/* NULL unless the key holds a value that the user has named. */
const qc_own_name *own_name_of(const test_case *c, const char *key_name);

#endif
