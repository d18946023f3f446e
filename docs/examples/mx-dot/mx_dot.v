// An MXFP8 dot-product unit: d = c + 2^(scale_a + scale_b - 254) * (32 products of E4M3), rounded once to fp32.
// Its case is dot:scaling=mx,model=custom,align=exact,sum_rounding=nearest-even. `fault` plants one: ties go away
// from zero.
module mx_dot (
    input [255:0] a,
    input [255:0] b,
    input [7:0] scale_a,
    input [7:0] scale_b,
    input [31:0] c,
    input fault,
    output reg [31:0] d
);
  localparam WIDTH = 560;  // of the sum, whose bit 0 is 2^-272
  localparam LEAST = 123;  // the bit of 2^-149, fp32's least number

  // In units of 2^-9.
  function [17:0] magnitude_of(input [6:0] code);
    magnitude_of = code[6:3] == 0 ? {15'b0, code[2:0]} : {14'b0, 1'b1, code[2:0]} << (code[6:3] - 1);
  endfunction

  reg [41:0] products, product;
  reg [WIDTH-1:0] addend, sum, rest;
  reg [33:0] bits;
  reg is_nan, negative, round_up;
  integer i, last;

  always @(a, b, scale_a, scale_b, c, fault) begin
    is_nan   = &scale_a | &scale_b | (&c[30:23] & |c[22:0]);
    products = 0;
    for (i = 0; i < 32; i = i + 1) begin
      is_nan   = is_nan | &a[8*i+:7] | &b[8*i+:7];
      product  = {24'b0, magnitude_of(a[8*i+:7])} * {24'b0, magnitude_of(b[8*i+:7])};
      products = a[8*i+7] ^ b[8*i+7] ? products - product : products + product;
    end

    addend = {{WIDTH - 24{1'b0}}, |c[30:23], c[22:0]} << (c[30:23] == 0 ? LEAST : LEAST - 1 + {24'b0, c[30:23]});
    sum = {{WIDTH - 42{products[41]}}, products} << ({1'b0, scale_a} + {1'b0, scale_b});
    sum = c[31] ? sum - addend : sum + addend;
    negative = sum[WIDTH-1];
    sum = negative ? -sum : sum;

    // The last bit that fp32 keeps, by a binary search.
    last = LEAST;
    for (i = 256; i > 0; i = i / 2) if (|(sum >> (last + i + 23))) last = last + i;
    rest = sum << (WIDTH - last);
    sum = sum >> last;
    round_up = rest[WIDTH-1] & (|rest[WIDTH-2:0] | sum[0] | fault);
    last = last - LEAST;
    bits = {last[10:0], 23'b0} + sum[33:0] + {33'b0, round_up};

    if (is_nan) d = 32'h7FC00000;
    else if (&c[30:23]) d = c;
    else if (bits >= 34'h7F800000) d = {negative, 31'h7F800000};
    else d = {negative & |bits, bits[30:0]};
  end
endmodule
