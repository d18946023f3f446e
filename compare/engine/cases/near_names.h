/* Names that were surely meant for an operand, and would otherwise be passed over. */
#ifndef NEAR_NAMES_H
#define NEAR_NAMES_H

#include "cases/operands.h"
#include "cases/tensors.h"

/* The operand that `given` lacks and that the name looks like, as out_q, OUT.Q, q and output.q look like out.q.
 * NULL if there is none. */
const operand *operand_meant_by(const char *name, const operands *set, const tensor_list *given, bool with_outputs);

/* The same for the name of a file, with any endings. */
const operand *operand_meant_by_file(const char *name, const operands *set, const tensor_list *given);

#endif
