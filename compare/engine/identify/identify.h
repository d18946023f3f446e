/* What reproduces a user's outputs. */
#ifndef IDENTIFY_H
#define IDENTIFY_H

#include "base/result.h"
#include "cases/tensors.h"

/* Sets the result's `identified`, or else a verdict other than `pass`. False if the tensors do not suit the id. */
bool identify_outputs(const char *id, const tensor_list *given, qc_result *result, qc_error *error);

#endif
