// bf16 to FP8 E4M3: nearest-even, saturating. TIES_AWAY plants a fault, to show what quantcheck says of one.
module bf16_to_e4m3 #(parameter TIES_AWAY = 0) (
    input  wire [15:0] x,
    output wire [7:0]  q
);
    wire [7:0] exponent = x[14:7];
    wire is_nan = exponent == 8'hFF && x[6:0] != 0;

    // E4M3's lowest normal exponent is 121 in bf16's bias. Below it the significand shifts right.
    wire is_normal = exponent >= 121;
    wire [7:0] shift = is_normal ? 0 : exponent < 113 ? 8 : 121 - exponent;
    wire [15:0] significand = {1'b1, x[6:0], 8'b0} >> shift;

    wire half = significand[11];
    wire sticky = significand[10:0] != 0;
    wire round_up = half && (sticky || significand[12] || TIES_AWAY != 0);

    // The leading one and any carry of the rounding both add into the exponent.
    wire [7:0] binades = is_normal ? exponent - 121 : 0;
    wire [10:0] magnitude = {binades, 3'b0} + {7'b0, significand[15:12]} + {10'b0, round_up};

    assign q = is_nan ? 8'h7F : {x[15], magnitude > 11'h7E ? 7'h7E : magnitude[6:0]};
endmodule
