// Reads in.x.hex and writes out.q.hex, in the folder of one exported case.
module testbench #(parameter COUNT = 65536, TIES_AWAY = 0);
    reg [15:0] inputs[0:COUNT-1];
    reg [7:0] outputs[0:COUNT-1];
    reg [15:0] x;
    wire [7:0] q;

    bf16_to_e4m3 #(TIES_AWAY) converter (.x(x), .q(q));

    initial begin
        $readmemh("in.x.hex", inputs);
        for (integer i = 0; i < COUNT; i = i + 1) begin
            x = inputs[i];
            #1 outputs[i] = q;
        end
        $writememh("out.q.hex", outputs);
        $finish;
    end
endmodule
