/* All that the harness knows of an op. Each file ops/NAME.c defines one, as NAME_op, and the build lists them.
 * Nothing else asks which op a case is. A function is optional unless it says so. */
#ifndef OP_H
#define OP_H

#include "base/result.h"
#include "cases/keys.h"
#include "cases/operands.h"
#include "cases/tensors.h"

struct backend;
struct bin_set;
struct judgement;

/* What a caller does with each further case of another: it tries it, or exports it. */
typedef struct case_runner {
    qc_result (*run)(const test_case *c, const void *context);
    const void *context;
} case_runner;

typedef struct op {
    const char *name;
    const char *summary;

    /* Its settings. */
    const key_group *keys;
    unsigned element_uses, input_uses;
    const char *default_input, *default_out;
    const char *default_shapes;  /* for a line that names none */
    const char *axes;            /* a letter for each extent, as "MNK"; NULL where the shape is that of the data */
    void (*start)(test_case *c); /* gives its own settings their defaults */
    bool (*finish)(test_case *c, qc_error *error); /* fills in those whose defaults depend on others */
    bool (*fixes_output_type)(const test_case *c); /* so that the key `out` has no effect */
    const char *(*family)(const test_case *c);

    /* Its operands. The first three functions are required. */
    const char *first_input; /* the operand that a user's own tensor becomes */
    bool (*describe)(const test_case *c, operands *set, qc_error *error);
    /* Fills the inputs from the case's pattern. With pattern=file, the first input is there already. */
    bool (*generate)(const test_case *c, const operands *set, qc_error *error);
    /* Takes the shape, the types and the keys that go with optional inputs from a user's tensors. */
    bool (*infer_keys)(test_case *c, const tensor_list *given, qc_error *error);
    const char *also_infers_from;                    /* an input that infer_keys needs besides the first */
    void (*bind)(const test_case *c, qc_call *call); /* points the call at its own settings */
    /* Writes the padding of inputs whose layout no operand's placement describes. */
    void (*fill_padding)(const test_case *c, const operands *set, uint8_t byte);

    /* Its cost. */
    double (*count_products)(const test_case *c); /* of an op that is bound by arithmetic */
    int (*count_input_reads)(const test_case *c); /* if it may have to read its input more than once */

    /* Its slicing, which lets the scalar code use threads. */
    bool (*rows_are_independent)(const test_case *c);
    const struct slicer *slicer;

    /* Its judging. Without these, every bit must equal the reference's. */
    bool moves_bits; /* its outputs are copies, so even NaN codes must match */
    /* Sets to 1 the bytes of `mask` for the elements of an output that may hold anything. False if there are none.
     * With `lenient`, those are included that a library leaves undefined. A NULL mask asks only whether. */
    bool (*mark_exempt)(const test_case *c, const operands *set, const operand *output, bool lenient,
                        uint8_t *mask);
    /* Settles what the kernel may choose. `b` is NULL for outputs that come from a file. */
    qc_status (*declare)(const struct backend *b, const qc_call *call, test_case *c, qc_result *result,
                         qc_error *error);
    bool needs_declaring; /* its inputs mean nothing without that, so an export of them names it */
    bool (*judge)(struct judgement *j, qc_error *error);
    const struct open_bound *bound;
    /* Runs the further cases that must pass too where the suite picks the inputs. `result` ends as the first that
     * does not. If all pass, so does a result that was inconclusive. */
    void (*follow_up)(const test_case *asked, const test_case *declared, case_runner runner, qc_result *result);
    /* Adds to a pass how much the arithmetic loses. */
    void (*measure_error)(const test_case *c, const operands *set, qc_result *result);
    /* Counts the corners that these inputs, with their right outputs, reach. It adds no bins if the case has none.
     */
    void (*cover)(const test_case *c, const operands *solved, struct bin_set *reached);

    /* Its failures, and what it can find out of outputs alone. */
    const struct explainer *explainer;
    bool (*identify)(const char *id, const tensor_list *given, qc_result *result, qc_error *error);
    bool identifies_afresh; /* `identify` serves a case that names its recipe too, and does not read the name */
    const struct prober *prober;
} op;

/* NULL past the last; NULL with a message for an unknown name. */
const op *op_at(size_t index);
const op *op_find(const char *name, qc_error *error);

/* Where the first input of a case with pattern=file comes from. */
typedef struct input_reader {
    bool (*read)(const test_case *c, const operand *into, void *context, qc_error *error);
    void *context;
} input_reader;

/* Describes the operands, and allocates and fills the inputs. Free those whatever this returns. */
bool make_case_inputs(const test_case *c, input_reader own, operands *set, qc_error *error);

/* For `infer_keys`. Each leaves alone what the id has given, which the tensors must then agree with. */
const stored_tensor *required_tensor(const tensor_list *given, const char *name, qc_error *error);
bool infer_type(test_case *c, const char *key, const stored_tensor *tensor, qc_error *error);
void infer_shape(test_case *c, const stored_tensor *tensor);

/* The shape and the key `input`, from the op's first input. */
bool infer_from_first_input(test_case *c, const tensor_list *given, qc_error *error);

#endif
