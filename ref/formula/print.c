/* From nodes back to text. The recursion is no deeper than a formula has nodes. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "environment.h"
#include "formula/parser.h"

#define MAX_DIGITS 9

typedef struct printer {
    qc_writer out;
    const qc_formula *formula;
    int known; /* how many symbols have had their line */
} printer;

void qc_write(qc_writer *writer, const char *format, ...) {
    bool has_room = writer->length < writer->capacity;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(has_room ? writer->text + writer->length : NULL,
                           has_room ? writer->capacity - writer->length : 0, format, arguments);
    va_end(arguments);
    writer->length += length > 0 ? (size_t)length : 0;
}

/* The fewest digits that read back, and the decimal exponent of the first. */
static int shortest_digits(float magnitude, char *digits) {
    for (int count = 1;; count++) {
        char text[48];
        (void)snprintf(text, sizeof text, "%.*e", count - 1, (double)magnitude);
        const char *mark = strrchr(text, 'e');
        int exponent = (int)strtol(mark + 1, NULL, 10);
        digits[0] = text[0];
        memcpy(digits + 1, mark - (count - 1), (size_t)count - 1);
        digits[count] = '\0';
        (void)snprintf(text, sizeof text, "%se%d", digits, exponent - (count - 1));
        if (count == MAX_DIGITS || strtof(text, NULL) == magnitude)
            return exponent;
    }
}

static void write_magnitude(qc_writer *out, float magnitude) {
    char digits[MAX_DIGITS + 1];
    int exponent = shortest_digits(magnitude, digits);
    int count = (int)strlen(digits);
    int binade;
    if (frexpf(magnitude, &binade) == 0.5F && abs(binade - 1) > (binade > 0 ? 24 : 8))
        qc_write(out, "0x1p%d", binade - 1);
    else if (exponent < -3 || exponent >= MAX_DIGITS)
        qc_write(out, "%c%s%se%d", digits[0], count > 1 ? "." : "", digits + 1, exponent);
    else if (exponent < 0)
        qc_write(out, "0.%.*s%s", -exponent - 1, "00", digits);
    else if (exponent + 1 >= count)
        qc_write(out, "%s%.*s", digits, exponent + 1 - count, "00000000");
    else
        qc_write(out, "%.*s.%s", exponent + 1, digits, digits + exponent + 1);
}

void qc_write_number(qc_writer *out, float number) {
    fenv_t callers = enter_ieee_mode();
    qc_write(out, "%s%s", signbit(number) && !isnan(number) ? "-" : "",
             isnan(number)   ? "nan"
             : isinf(number) ? "inf"
                             : "");
    if (isfinite(number))
        write_magnitude(out, fabsf(number));
    leave_ieee_mode(&callers);
}

void qc_write_extent(qc_writer *out, qc_extent extent) {
    for (const qc_extent_word *known = qc_extent_words; known->word; known++)
        if (qc_same_extent(known->extent, extent)) {
            qc_write(out, "%s", known->word);
            return;
        }
    qc_write(out, "%lldx%lld", (long long)extent.rows, (long long)extent.cols);
}

static const char *name_of(const printer *p, int index) {
    const qc_formula *formula = p->formula;
    for (int i = 0; i < p->known; i++)
        if (formula->symbols[i].node == index && formula->symbols[i].role != QC_SYMBOL_INPUT)
            return formula->symbols[i].name;
    const qc_node *node = &formula->nodes[index];
    return node->function == QC_FN_INPUT ? formula->symbols[node->symbol].name : NULL;
}

static void write_value(printer *p, int index, int precedence);

static void write_call(printer *p, const qc_node *node) {
    const qc_function_traits *traits = qc_function_traits_of(node->function);
    qc_write(&p->out, "%s(",
             traits->kind == QC_KIND_CONVERSION && node->format ? node->format->name : traits->name);
    for (int k = 0; k < traits->arity; k++) {
        qc_write(&p->out, "%s", k ? ", " : "");
        write_value(p, node->arguments[k], 0);
    }
    if (traits->kind == QC_KIND_CONVERSION && node->rounding != QC_ROUND_NEAREST_EVEN)
        qc_write(&p->out, ", %s", qc_rounding_words[node->rounding]);
    if (traits->kind == QC_KIND_CONVERSION && node->overflow != qc_usual_overflow(node->format))
        qc_write(&p->out, ", %s", qc_overflow_words[node->overflow]);
    if (traits->kind == QC_KIND_REDUCTION && node->names_extent) {
        qc_write(&p->out, ", ");
        qc_write_extent(&p->out, node->grain);
    }
    qc_write(&p->out, ")");
}

/* In parentheses, if its operator binds looser than `precedence`. */
static void write_expression(printer *p, int index, int precedence) {
    const qc_node *node = &p->formula->nodes[index];
    const qc_function_traits *traits = qc_function_traits_of(node->function);
    if (node->function == QC_FN_NUMBER) {
        qc_write_number(&p->out, node->number);
    } else if (traits->kind == QC_KIND_LEAF) {
        qc_write(&p->out, "%s",
                 node->function == QC_FN_INPUT ? p->formula->symbols[node->symbol].name : traits->name);
    } else if (!traits->precedence) {
        write_call(p, node);
    } else if (traits->arity == 1) {
        qc_write(&p->out, "%s", traits->name);
        write_value(p, node->arguments[0], traits->precedence);
    } else {
        bool enclosed = traits->precedence < precedence;
        qc_write(&p->out, "%s", enclosed ? "(" : "");
        write_value(p, node->arguments[0], traits->precedence);
        qc_write(&p->out, " %s ", traits->name);
        write_value(p, node->arguments[1], traits->precedence + 1);
        qc_write(&p->out, "%s", enclosed ? ")" : "");
    }
}

static void write_value(printer *p, int index, int precedence) {
    if (name_of(p, index))
        qc_write(&p->out, "%s", name_of(p, index));
    else
        write_expression(p, index, precedence);
}

static void write_declaration(qc_writer *out, const qc_symbol *operand) {
    qc_write(out, "%s: %s", operand->name, operand->follows_block ? "block" : "");
    if (!operand->follows_block)
        qc_write_extent(out, operand->extent);
    if (operand->role == QC_SYMBOL_INPUT)
        qc_write(out, " %s%s", operand->format ? operand->format->name : "T", operand->positive ? " positive" : "");
    qc_write(out, "\n");
}

size_t qc_print_formula(const qc_formula *formula, char *text, size_t capacity) {
    printer p = {qc_writer_into(text, capacity), formula, 0};
    qc_write(&p.out, "block=");
    qc_write_extent(&p.out, formula->block);
    qc_write(&p.out, "\n");
    for (; p.known < formula->symbol_count; p.known++) {
        const qc_symbol *symbol = &formula->symbols[p.known];
        if (symbol->declared)
            write_declaration(&p.out, symbol);
        if (symbol->role == QC_SYMBOL_INPUT)
            continue;
        qc_write(&p.out, "%s = ", symbol->name);
        write_value(&p, symbol->node, 0);
        qc_write(&p.out, "\n");
    }
    return p.out.length;
}

size_t qc_print_node(const qc_formula *formula, int node, char *text, size_t capacity) {
    printer p = {qc_writer_into(text, capacity), formula, formula->symbol_count};
    write_expression(&p, node, 0);
    return p.out.length;
}

size_t qc_print_number(float number, char *text, size_t capacity) {
    qc_writer out = qc_writer_into(text, capacity);
    qc_write_number(&out, number);
    return out.length;
}
