/* The ways in which a user may have stored an operand. */
#ifndef STORED_FORMS_H
#define STORED_FORMS_H

#include "cases/operands.h"
#include "cases/tensors.h"

/* Fails, saying what the case needs, unless the tensor holds the operand in some form. */
bool check_form(const stored_tensor *tensor, const operand *item, qc_error *error);

/* For a tensor that has passed that check. It gives the operand data of its own, or borrows the tensor's. */
bool read_form(const tensor_list *given, const stored_tensor *tensor, operand *item, qc_error *error);

#endif
