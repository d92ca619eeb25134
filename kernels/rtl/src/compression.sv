// The hint z2-dagger: the rounding of u less that of u - z2, centred modulo p. It takes four cycles.
module compression #(
    parameter int SET = 1
) (
    input  logic               clk,
    input  logic               reset,
    input  logic               pair_valid,
    input  logic        [28:0] pair_data,   // u (15 bits) and z2 (14)
    output logic               hint_valid,
    output logic signed [ 7:0] hint_data
);
    `include "parameters.svh"

    logic [14:0] u, remainder;
    logic signed [13:0] z2;
    logic [6:0] rounded_u, late_u, rounded_remainder;
    logic signed [7:0] gap;

    assign {u, z2} = pair_data;

    add_modulo_2q subtract (.clk, .value(u), .addend(-(15'(z2))), .sum(remainder));
    drop_bits #(.SET(SET)) round_u (.value(u), .rounded(rounded_u));
    drop_bits #(.SET(SET)) round_remainder (.value(remainder), .rounded(rounded_remainder));
    delay #(.WIDTH(7), .CYCLES(2)) keep_u (.clk, .reset(1'b0), .early(rounded_u), .late(late_u));
    delay #(.WIDTH(1), .CYCLES(4)) keep_valid (.clk, .reset, .early(pair_valid), .late(hint_valid));

    always_ff @(posedge clk) begin
        gap <= 8'(late_u) - 8'(rounded_remainder);
        hint_data <= gap + (gap >= 8'(P / 2) ? 8'(-P) : gap < 8'(-P / 2) ? 8'(P) : 8'sd0);
    end
endmodule
