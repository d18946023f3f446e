// quantcheck's reference in a testbench, on raw bits. Link libquantcheck-dpi. docs/testbench.md is the manual.
// A unit is a case id whose shape is one transaction. Any misuse ends the simulation with a message.
package quantcheck_pkg;

  // Element i of a format of W bits lies in bits [i*W +: W]. Widen your own vector with qc_bits_t'(v).
  typedef bit [4095:0] qc_bits_t;

  typedef struct packed {
    bit underflow_before;  // for a design that detects tininess before rounding
    bit invalid;
    bit overflow;
    bit underflow;         // tininess after rounding
    bit inexact;
  } qc_flags_t;

  import "DPI-C" function string qc_dpi_error();
  import "DPI-C" function chandle qc_dpi_open(input string id);
  import "DPI-C" function void qc_dpi_close(input chandle unit);
  import "DPI-C" function int qc_dpi_cast(input chandle unit, input int unsigned x, input int unsigned noise,
                                          output int unsigned code);
  import "DPI-C" function int qc_dpi_set(input chandle unit, input string name, input qc_bits_t bits);
  import "DPI-C" function int qc_dpi_run(input chandle unit);
  import "DPI-C" function int qc_dpi_get(input chandle unit, input string name, output qc_bits_t bits);
  import "DPI-C" function int qc_dpi_mismatches(input chandle unit, input string name, input qc_bits_t bits);

  function automatic void qc_require(input int status);
    if (status < 0) $fatal(1, "quantcheck: %s", qc_dpi_error());
  endfunction

  function automatic chandle qc_open(input string id);
    chandle unit = qc_dpi_open(id);
    qc_require(unit == null ? -1 : 0);
    return unit;
  endfunction

  function automatic void qc_close(input chandle unit);
    qc_dpi_close(unit);
  endfunction

  // Any op: set its inputs by their names in a vector file, run it, and get or compare its outputs.

  function automatic void qc_set(input chandle unit, input string name, input qc_bits_t bits);
    int status = qc_dpi_set(unit, name, bits);
    qc_require(status);
  endfunction

  function automatic void qc_run(input chandle unit);
    int status = qc_dpi_run(unit);
    qc_require(status);
  endfunction

  function automatic qc_bits_t qc_get(input chandle unit, input string name);
    qc_bits_t bits;
    int status = qc_dpi_get(unit, name, bits);
    qc_require(status);
    return bits;
  endfunction

  // Every bit must be equal, but any NaN will do for a NaN. An x or a z never matches.
  function automatic bit qc_matches(input chandle unit, input string name, input logic [4095:0] got);
    int mismatches = qc_dpi_mismatches(unit, name, got);
    qc_require(mismatches);
    return mismatches == 0 && !$isunknown(got);
  endfunction

  // The common ops, in one call each.

  // Only stochastic rounding reads the noise.
  function automatic int unsigned qc_cast(input chandle unit, input int unsigned x, output qc_flags_t flags,
                                          input int unsigned noise = 0);
    int unsigned code;
    int status = qc_dpi_cast(unit, x, noise, code);
    qc_require(status);
    flags = qc_flags_t'(status);
    return code;
  endfunction

  function automatic int unsigned qc_scale(input chandle unit, input int unsigned amax);
    qc_set(unit, "in.amax", qc_bits_t'(amax));
    qc_run(unit);
    return 32'(qc_get(unit, "out.scale"));
  endfunction

  function automatic void qc_quantize(input chandle unit, input qc_bits_t x, output qc_bits_t q,
                                      output qc_bits_t scales);
    qc_set(unit, "in.x", x);
    qc_run(unit);
    q = qc_get(unit, "out.q");
    scales = qc_get(unit, "out.scale");
  endfunction

  function automatic bit [31:0] qc_dot(input chandle unit, input qc_bits_t a, input qc_bits_t b, input bit [31:0] c);
    qc_set(unit, "in.a", a);
    qc_set(unit, "in.b", b);
    qc_set(unit, "in.c", qc_bits_t'(c));
    qc_run(unit);
    return 32'(qc_get(unit, "out.d"));
  endfunction

  function automatic bit [31:0] qc_scaled_dot(input chandle unit, input qc_bits_t a, input qc_bits_t scales_a,
                                              input qc_bits_t b, input qc_bits_t scales_b, input bit [31:0] c);
    qc_set(unit, "in.scale_a", scales_a);
    qc_set(unit, "in.scale_b", scales_b);
    return qc_dot(unit, a, b, c);
  endfunction

endpackage
