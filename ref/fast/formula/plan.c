#include "fast/formula/plan.h"

typedef struct planner {
    fast_plan *plan;
    const qc_formula *formula;
    bool needed[QC_FORMULA_MAX_NODES];
    int step_of[QC_FORMULA_MAX_NODES];
} planner;

static fast_step shaped(const fast_plan *plan, int64_t extent_cols, int halvings, fast_action action,
                        qc_function function) {
    int64_t cols = plan->binding->cols >> halvings;
    int64_t width = extent_cols == QC_WHOLE_AXIS ? cols : min_i64(extent_cols, cols);
    return (fast_step){
        action, function, NULL, {NO_STEP, NO_STEP, NO_STEP}, (int)cols, (int)width, (int)ceil_div(cols, width)};
}

static int append(fast_plan *plan, fast_step step) {
    plan->steps[plan->count] = step;
    return plan->count++;
}

/* A step of the same shape as `model`. */
static int append_like(fast_plan *plan, fast_step model, fast_action action, qc_function function, int a, int b) {
    return append(plan,
                  (fast_step){action, function, NULL, {a, b, NO_STEP}, model.cols, model.width, model.across});
}

/* The step, or a copy of it that has as many values as `wanted`. */
static int spread(fast_plan *plan, int index, fast_step wanted) {
    const fast_step *step = &plan->steps[index];
    if (step->across == wanted.across && (step->across == 1 || step->width == wanted.width))
        return index;
    return append_like(plan, wanted, STEP_POINTWISE, QC_FN_INPUT, index, NO_STEP);
}

static fast_instruction instruction_for(const fast_plan *plan, qc_function function) {
    static const struct {
        qc_function function;
        const char *name;
    } names[] = {{QC_FN_DIV_FULL, "div.full"},
                 {QC_FN_DIV_APPROX, "div.approx"},
                 {QC_FN_RCP_APPROX, "rcp.approx"},
                 {QC_FN_RSQRT_APPROX, "rsqrt.approx"},
                 {QC_FN_SQRT_APPROX, "sqrt.approx"},
                 {QC_FN_EX2_APPROX, "ex2.approx"},
                 {QC_FN_EXPF, "expf"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].function == function)
            return plan->kernels->approximate->find(names[i].name);
    return NULL;
}

/* x / y is (x * k) * rcp(y * k), and the slow part of that is needed only once for each y. */
static int divide_by_few(fast_plan *plan, fast_step division) {
    int x = division.arguments[0];
    int y = division.arguments[1];
    fast_step few = plan->steps[y];
    int gain = append_like(plan, few, STEP_DIVISOR_GAIN, division.function, y, NO_STEP);
    int divisor = append_like(plan, few, STEP_POINTWISE, QC_FN_MULTIPLY, y, gain);
    int reciprocal = append_like(plan, few, STEP_INSTRUCTION, QC_FN_RCP_APPROX, divisor, NO_STEP);
    plan->steps[reciprocal].instruction = plan->kernels->approximate->find("rcp.approx.ftz");
    int dividend = append_like(plan, division, STEP_POINTWISE, QC_FN_MULTIPLY, x, gain);
    return append_like(plan, division, STEP_POINTWISE, QC_FN_MULTIPLY, dividend, reciprocal);
}

static int plan_node(planner *p, int index, bool is_root) {
    fast_plan *plan = p->plan;
    const qc_node *node = &p->formula->nodes[index];
    fast_step step = shaped(plan, node->grain.cols, node->halvings, STEP_POINTWISE, node->function);
    step.node = node;
    qc_function_kind kind = qc_kind_of(node);
    if (kind == QC_KIND_LEAF || (fast_is_tall(node) && !is_root)) {
        step.action = kind != QC_KIND_LEAF            ? STEP_LOAD_TALL
                      : node->function == QC_FN_INPUT ? STEP_LOAD_INPUT
                                                      : STEP_CONSTANT;
        return append(plan, step);
    }
    for (int k = 0; k < qc_arity_of(node); k++)
        step.arguments[k] = p->step_of[node->arguments[k]];
    if (kind == QC_KIND_REDUCTION || kind == QC_KIND_SELECTION) {
        int halvings = node->halvings - (kind == QC_KIND_SELECTION);
        step.arguments[0] = spread(plan, step.arguments[0], shaped(plan, 1, halvings, STEP_POINTWISE, QC_FN_INPUT));
        step.action = kind == QC_KIND_SELECTION ? STEP_SELECT : STEP_REDUCE;
    } else if (kind == QC_KIND_CONVERSION) {
        step.action = STEP_CONVERT;
    } else if ((step.instruction = instruction_for(plan, node->function))) {
        if (step.arguments[1] != NO_STEP && plan->steps[step.arguments[1]].across < step.across)
            return divide_by_few(plan, step);
        step.action = STEP_INSTRUCTION;
    }
    return append(plan, step);
}

static void mark_needed(planner *p, int root) {
    for (int i = p->formula->node_count - 1; i >= 0; i--) {
        const qc_node *node = &p->formula->nodes[i];
        for (int k = 0; p->needed[i] && (i == root || !fast_is_tall(node)) && k < qc_arity_of(node); k++)
            p->needed[node->arguments[k]] = true;
    }
}

/* A register is used again once its last reader has run, so that the tile stays in the first-level cache. */
static void assign_registers(fast_plan *plan) {
    int last_read[MAX_STEPS];
    bool is_free[MAX_STEPS] = {0};
    for (int i = 0; i < plan->count; i++) {
        last_read[i] = plan->count;
        for (int k = 0; k < 3 && plan->steps[i].arguments[k] != NO_STEP; k++)
            last_read[plan->steps[i].arguments[k]] = i;
    }
    for (int i = 0; i < plan->count; i++) {
        fast_step *step = &plan->steps[i];
        bool in_place = step->action == STEP_POINTWISE || step->action == STEP_CONVERT;
        int reused = step->action == STEP_STORE ? i : NO_STEP;
        for (int old = i - 1; old >= 0 && reused == NO_STEP; old--) {
            const fast_step *owner = &plan->steps[old];
            bool is_done = last_read[old] < i || (last_read[old] == i && in_place && owner->width == step->width);
            if (is_done && !is_free[old] && owner->across == step->across)
                reused = old;
        }
        step->offset = reused == NO_STEP ? plan->floats : plan->steps[reused].offset;
        if (reused == NO_STEP)
            plan->floats += round_up(step->across, 16);
        else
            is_free[reused] = true;
    }
}

static void begin(planner *p, const fast_kernels *kernels, const qc_binding *binding, fast_plan *plan) {
    *p = (planner){plan, binding->formula};
    plan->kernels = kernels;
    plan->binding = binding;
    plan->count = 0;
    plan->floats = 0;
}

void fast_plan_reduction(const fast_kernels *kernels, const qc_binding *binding, int node, fast_plan *plan) {
    planner p;
    begin(&p, kernels, binding, plan);
    p.needed[node] = true;
    mark_needed(&p, node);
    for (int i = 0; i <= node; i++)
        if (p.needed[i])
            p.step_of[i] = plan_node(&p, i, i == node);
    assign_registers(plan);
}

/* An output of at most 8 bits is converted as it is stored. */
static int source_of(const planner *p, int symbol) {
    int index = p->formula->symbols[symbol].node;
    const qc_node *node = &p->formula->nodes[index];
    bool is_narrow = node->function == QC_FN_CONVERT && node->format && qc_format_bits(node->format) <= 8;
    return is_narrow ? node->arguments[0] : index;
}

static void plan_store(planner *p, int symbol) {
    const qc_symbol *output = &p->formula->symbols[symbol];
    int source = source_of(p, symbol);
    fast_step store =
        shaped(p->plan, output->extent.cols, qc_symbol_halvings(p->formula, output), STEP_STORE, QC_FN_CONVERT);
    store.arguments[0] = spread(p->plan, p->step_of[source], store);
    store.node = source == output->node ? NULL : &p->formula->nodes[output->node];
    store.symbol = symbol;
    append(p->plan, store);
}

void fast_plan_outputs(const fast_kernels *kernels, const qc_binding *binding, fast_plan *plan) {
    planner p;
    begin(&p, kernels, binding, plan);
    const qc_formula *formula = binding->formula;
    for (int s = 0; s < formula->symbol_count; s++)
        if (formula->symbols[s].role == QC_SYMBOL_OUTPUT)
            p.needed[source_of(&p, s)] = true;
    mark_needed(&p, -1);
    for (int i = 0; i < formula->node_count; i++) {
        if (!p.needed[i])
            continue;
        p.step_of[i] = plan_node(&p, i, false);
        for (int s = 0; s < formula->symbol_count; s++)
            if (formula->symbols[s].role == QC_SYMBOL_OUTPUT && source_of(&p, s) == i)
                plan_store(&p, s);
    }
    assign_registers(plan);
}
