// A value, some cycles later.
module delay #(
    parameter int WIDTH  = 1,
    parameter int CYCLES = 2   // at least 2
) (
    input  logic             clk,
    input  logic             reset,  // tie it low where the value does not matter, to get shift-register LUTs
    input  logic [WIDTH-1:0] early,
    output logic [WIDTH-1:0] late
);
    logic [WIDTH*CYCLES-1:0] line;

    always_ff @(posedge clk) line <= reset ? '0 : {line[WIDTH*(CYCLES-1)-1:0], early};
    assign late = line[WIDTH*(CYCLES-1)+:WIDTH];
endmodule
