/* A backend's quantizer as a formula. The inputs are made so that each of its steps shows in some byte. */
#include <math.h>
#include <quantcheck/tensor.h>

#include "identify/formula.h"
#include "inputs/random.h"
#include "quantizer/quantizer.h"

#define CALLS_FOR_ONE_SCALE 48
#define ATTEMPTS 3
#define GIVEN_AMAX 1.625F /* under its scale, a division and a reciprocal part ways on a tie of E4M3 */

/* The tensors of one or more calls, each below the one before. */
typedef struct stack {
    qc_tensor tensors[MAX_OPERANDS];
    qc_operand named[MAX_OPERANDS];
    char names[MAX_OPERANDS][64];
    size_t count;
    int64_t outputs;
} stack;

typedef struct crafter {
    const tester *by;
    test_case c;
    bool has_one_scale;    /* so that each amax takes a call of its own */
    bool has_global_scale; /* so that each call is one row, whose blocks keep to a narrow range */
    bool nonfinite;
    qc_result *finding;
} crafter;

/* The blocks take turns: zeros, any binade, either end of the range, and a power of two or its neighbour. */
static float craft_amax(const qc_format *input, float limit, uint32_t seed, int64_t block) {
    uint32_t random = random_at(seed, (uint64_t)block);
    int lowest = 1 - input->bias - input->mantissa_bits;
    int binades = input->bias - lowest;
    float fraction = 1 + (float)(random >> 8 & 0x7F) / 128;
    float nudge = 1 + ldexpf((float)((int)(random >> 16 & 3) - 1), -input->mantissa_bits);
    switch (block % 12) {
    case 1:
        return 0;
    case 2:
    case 3:
    case 4:
        return ldexpf(fraction, lowest + (int)(scramble(random) % (uint32_t)binades));
    case 5:
        return ldexpf(fraction, block / 12 % 2 ? input->bias - (int)(random % 3) : lowest + (int)(random % 24));
    case 6:
        return ldexpf(nudge, (int)(random % 12) - 6);
    case 7:
        return ldexpf(limit * nudge, (int)(random % 8) - 10);
    case 8:
        return ldexpf(1 + unit_interval(scramble(random)), -(int)(random % 48));
    default:
        return ldexpf(fraction, (int)(random % 10) - 4);
    }
}

/* Under its amax, a block has values with few bits, which make ties, and values on and beside the ties themselves.
 */
static float craft_value(const qc_format *element, float amax, uint32_t random) {
    float sign = random & 1 ? -1.0F : 1.0F;
    uint32_t code = (random >> 8) % qc_format_largest_code(element);
    float tie = (qc_decode(element, code) + qc_decode(element, code + 1)) / 2 / qc_format_largest(element);
    switch (random >> 1 & 7) {
    case 0:
    case 1:
    case 2:
        return sign * amax * tie;
    case 3:
        return sign * amax * ldexpf(1, -(int)(code % 24));
    case 4:
        return sign * amax * (float)(code % 16) / 16;
    default:
        return sign * amax * unit_interval(scramble(random));
    }
}

static void craft_input(const crafter *k, const operands *set, uint32_t seed, int64_t call) {
    const operand *x = main_input(&k->c, set);
    const qc_format *element = main_output(set)->format;
    int64_t cols = main_output(set)->tensor.cols;
    int64_t height = k->c.recipe.block_rows == QC_WHOLE_AXIS ? x->tensor.rows : k->c.recipe.block_rows;
    int64_t width = k->c.recipe.block_cols == QC_WHOLE_AXIS ? cols : k->c.recipe.block_cols;
    bool is_static = !output_with(set, ROLE_SCALES);
    const operand *given = input_with(set, ROLE_SCALES);
    for (int64_t i = 0; given && i < element_count(given); i++)
        put_code_at(given, i, nearest_code(given->format, GIVEN_AMAX / qc_format_largest(element)));
    for (int64_t i = 0; i < element_count(x); i++) {
        int64_t row = i / x->tensor.cols;
        int64_t col = i % cols;
        int64_t block = is_static ? row : call + row / height * ceil_div(cols, width) + col / width;
        float amax = craft_amax(x->format, qc_format_largest(element), seed, block);
        amax = given && block % 2 ? GIVEN_AMAX : amax;
        if (k->has_global_scale && amax != 0)
            amax = ldexpf(amax, ilogbf(amax) % 12 - ilogbf(amax));
        uint32_t random = random_at(seed + 1 + (uint32_t)call, (uint64_t)i);
        float value = row % height == 0 && col % width == 0 ? (random & 1 ? -amax : amax)
                                                            : craft_value(element, amax, random);
        /* A gate matters near zero, so the other half carries the range. */
        if (cols < x->tensor.cols && i % x->tensor.cols < cols)
            value = 4 * normal_from(random);
        if (k->nonfinite && block % 24 >= 22 && col % width == 3)
            value = block % 2 ? NAN : copysignf(INFINITY, value);
        put_code_at(x, i,
                    qc_encode(x->format, value, QC_ROUND_NEAREST_EVEN,
                              isinf(value) ? QC_OVERFLOW_NONFINITE : QC_OVERFLOW_SATURATE, 0));
    }
}

static bool add_to_stack(stack *to, const operands *set, int64_t call, int64_t calls, qc_error *error) {
    for (size_t n = 0; n < set->count; n++) {
        const operand *item = &set->items[n];
        /* The other inputs are the same in every call. */
        int64_t copies = item->is_output || item->is_data ? calls : 1;
        qc_tensor *tensor = &to->tensors[n];
        if (call == 0) {
            *tensor = qc_dense_tensor(item->format, allocate_data(operand_bytes(item) * copies, error),
                                      item->tensor.rows * copies, item->tensor.cols);
            strncpy(to->names[n], item->name, sizeof to->names[n] - 1);
            to->named[to->count++] = (qc_operand){to->names[n], tensor};
        }
        if (!tensor->data)
            return false;
        if (call < copies)
            memcpy((char *)tensor->data + call * operand_bytes(item), item->tensor.data,
                   (size_t)operand_bytes(item));
        to->outputs += item->is_output ? element_count(item) : 0;
    }
    return true;
}

static void free_stack(stack *what) {
    for (size_t n = 0; n < what->count; n++)
        free(what->tensors[n].data);
    *what = (stack){0};
}

static bool gather(const crafter *k, uint64_t seed, int64_t calls, stack *to) {
    for (int64_t call = 0; call < calls && k->finding->verdict == PASS; call++) {
        trial t;
        qc_error error;
        bool made = trial_begin(&t, k->by, &k->c) && trial_make_inputs(&t);
        if (made)
            craft_input(k, &t.want, (uint32_t)(seed ^ seed >> 32), k->has_one_scale ? call : 1000 * call);
        if (!(made && trial_prepare(&t) && trial_execute(&t, poisons[0])))
            give_verdict(k->finding, t.result.verdict, t.result.reason);
        else
            accept_step(k->finding, add_to_stack(to, &t.got, call, calls, &error), &error);
        end_sample(&t);
    }
    return k->finding->verdict == PASS;
}

static bool holds_on(const crafter *k, const char *formula, uint64_t seed, int64_t calls, qc_error *why) {
    stack sample = {0};
    bool holds = gather(k, seed, calls, &sample) && formula_gives(formula, sample.named, sample.count, why);
    k->finding->compared = sample.outputs;
    free_stack(&sample);
    return holds;
}

/* The inputs that refute a formula are those that the next one is fitted to, with more besides. */
static char *find_formula(const crafter *k, uint64_t fresh_seed, qc_error *why) {
    int64_t calls = k->has_one_scale || k->has_global_scale ? CALLS_FOR_ONE_SCALE : 1;
    uint64_t seed = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        stack sample = {0};
        bool gathered = gather(k, seed, calls * (1 + attempt), &sample);
        char *found = gathered ? identify_formula(sample.named, sample.count, why) : NULL;
        free_stack(&sample);
        if (!found)
            return NULL;
        if (holds_on(k, found, seed = ++fresh_seed, calls, why))
            return found;
        free(found);
        set_error(why, "each formula that fitted failed on fresh inputs");
    }
    return NULL;
}

/* On one line, and with the calls that were stacked as the tensors that they were. */
static char *as_finding(const crafter *k, const char *formula) {
    strings lines = split(formula, '\n');
    text joined = {0};
    for (size_t i = 0; i < lines.count && *lines.items[i]; i++)
        text_printf(&joined, "%s%s", i ? "; " : "", i == 0 && k->has_one_scale ? "block=tensor" : lines.items[i]);
    strings_free(&lines);
    for (char *row; k->has_global_scale && joined.chars && (row = strstr(joined.chars, ", row)"));) {
        char *whole =
            format_string("%.*s, tensor)%s", (int)(row - joined.chars), joined.chars, row + strlen(", row)"));
        text_free(&joined);
        text_add(&joined, whole);
        free(whole);
    }
    return text_release(&joined);
}

bool has_plain_formula(const test_case *c) {
    const qc_recipe *recipe = &c->recipe;
    return recipe->name && !recipe->layout && !recipe->packing && recipe->direction != QC_BOTH_DIRECTIONS &&
           recipe->method != QC_METHOD_DELAYED &&
           (recipe->global != QC_GLOBAL_DYNAMIC || recipe->block_rows == 1) &&
           recipe->rounding != QC_ROUND_STOCHASTIC;
}

void probe_formula(const tester *by, const test_case *c, uint64_t fresh_seed, qc_result *finding) {
    crafter k = {by, *c, .finding = finding};
    operands set;
    qc_error why;
    if (!accept_step(finding, describe_operands(c, &set, &why), &why))
        return;
    for (const operand *item = set.items; item < set.items + set.count; item++)
        if (!item->is_output && item != main_input(c, &set) && item->role != ROLE_SCALES &&
            element_count(item) > 1) {
            set_error(&why, "the search has no formulas with %s", item->name);
            give_verdict(finding, UNSUPPORTED, why.message);
            return;
        }
    const operand *scales = output_with(&set, ROLE_SCALES);
    k.has_one_scale = scales && element_count(scales) == 1;
    k.has_global_scale = output_with(&set, ROLE_GLOBAL_SCALE) != NULL;
    k.c.pattern = "normal";
    const char *shape = k.has_one_scale || k.has_global_scale ? "1x1024"
                        : c->recipe.block_rows > 16           ? "1024x1024"
                                                              : "96x1024";
    if (!accept_step(finding, case_set(&k.c, "shape", shape, &why) && case_finish(&k.c, &why), &why))
        return;
    /* One Inf would decide a global scale, and so every block's. */
    k.nonfinite = !k.has_global_scale;
    char *found = k.nonfinite ? find_formula(&k, fresh_seed, &why) : NULL;
    if (!found && finding->verdict == PASS) {
        k.nonfinite = false;
        if ((found = find_formula(&k, fresh_seed, &why)))
            strings_add(&finding->notes, "on finite inputs");
    }
    if (found)
        finding->identified = as_finding(&k, found);
    else if (finding->verdict == PASS)
        give_verdict(finding, WRONG, why.message);
    free(found);
}
