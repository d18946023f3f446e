// Checks mx_dot against quantcheck on every transaction. Run it with +fault to see it fail.
module testbench;
  import quantcheck_pkg::*;

  localparam TRANSACTIONS = 20000;

  bit [255:0] a, b;
  bit [7:0] scale_a, scale_b;
  bit [31:0] c, want;
  logic [31:0] d;
  bit fault;
  chandle dot, quantizer, caster, scaler;

  mx_dot unit (.*);

  // 32 bf16 values of like size, quantized by the reference.
  task automatic random_block(output bit [255:0] codes, output bit [7:0] scale);
    qc_bits_t x = '0, q, scales;
    bit [7:0] top = 8'($urandom % 4 == 0 ? $urandom : 120 + $urandom % 16);
    bit [15:0] amax = 0;
    for (int i = 0; i < 32; i++) begin
      x[16*i+:16] = {1'($urandom), top - 8'($urandom % 16), 7'($urandom)};
      amax = x[16*i+:15] > amax[14:0] ? {1'b0, x[16*i+:15]} : amax;
    end
    qc_quantize(quantizer, x, q, scales);
    codes = q[255:0];
    scale = scales[7:0];
    if (qc_scale(scaler, 32'(amax)) != 32'(scale)) $fatal(1, "the scale is not that of the amax");
  endtask

  initial begin
    qc_flags_t flags;
    int unsigned code;
    dot = qc_open("dot:scaling=mx,model=custom,align=exact,sum_rounding=nearest-even");
    quantizer = qc_open("quantize:recipe=mx,element=e4m3,input=bf16");
    scaler = qc_open("scale:recipe=mx,element=e4m3,input=bf16");
    caster = qc_open("cast:element=e4m3,input=bf16");
    fault = $test$plusargs("fault") != 0;

    code = qc_cast(caster, 32'h4400, flags);  // 512 saturates to 448
    if (code != 32'h7E || !flags.overflow || !flags.inexact || flags.invalid) $fatal(1, "512 did not overflow");

    for (int n = 0; n < TRANSACTIONS; n++) begin
      random_block(a, scale_a);
      random_block(b, scale_b);
      c = n % 8 == 0 ? $urandom : {1'($urandom), scale_a + scale_b - 8'd112 + 8'($urandom % 8), 23'($urandom)};
      #1;
      want = qc_scaled_dot(dot, qc_bits_t'(a), qc_bits_t'(scale_a), qc_bits_t'(b), qc_bits_t'(scale_b), c);
      if (!qc_matches(dot, "out.d", 4096'(d))) $fatal(1, "transaction %0d gave %h, and %h was due", n, d, want);
    end
    $display("%0d transactions match", TRANSACTIONS);
    $finish;
  end
endmodule
