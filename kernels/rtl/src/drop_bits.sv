// A value in [0, 2q), divided by 2^d and rounded to nearest, modulo p.
module drop_bits #(
    parameter int SET = 1
) (
    input  logic [14:0] value,
    output logic [ 6:0] rounded
);
    `include "parameters.svh"

    logic [6:0] nearest;  // at most p, as 2q = p 2^d + 2

    assign nearest = 7'(value >> DROPPED_BITS) + 7'(value[DROPPED_BITS-1]);
    assign rounded = nearest == 7'(P) ? '0 : nearest;
endmodule
