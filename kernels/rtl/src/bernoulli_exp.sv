// A bit that is 1 with probability exp(-x / 2 sigma^2): one trial for each one in x, the highest first.
//
// A trial holds random bytes against a 128-bit constant until they differ. What x has above the last
// constant counts repeats of that one, so that small probabilities lose no precision.
module bernoulli_exp #(
    parameter int WIDTH     = 21,
    parameter int CONSTANTS = 21,
    parameter     TABLE     = "rom/bernoulli.hex"
) (
    input  logic             clk,
    input  logic             reset,
    input  logic [      7:0] random_data,
    output logic             random_ready,  // this cycle uses the byte
    input  logic             x_valid,
    output logic             x_ready,
    input  logic [WIDTH-1:0] x_data,
    output logic             result_valid,
    input  logic             result_ready,
    output logic             result_data
);
    localparam int LAST = CONSTANTS - 1;

    (* rom_style = "logic" *) logic [7:0] constants[512];
    initial $readmemh(TABLE, constants);

    logic [WIDTH-LAST-1:0] repeats;
    logic [LAST-1:0] ones;
    logic [4:0] place;
    logic [3:0] depth;
    logic [7:0] digit;
    logic busy, is_done, has_failed;

    always_comb begin
        place = '0;
        for (int i = 0; i < LAST; i++) if (ones[i]) place = 5'(i);
        if (repeats != 0) place = 5'(LAST);
    end

    assign digit = constants[{place, depth}];
    assign is_done = repeats == 0 && ones == 0;
    assign random_ready = busy && !is_done;

    assign result_valid = has_failed || busy && is_done;
    assign result_data = !has_failed;
    assign x_ready = result_valid ? result_ready : !busy;

    always_ff @(posedge clk) begin
        if (random_ready) begin
            depth <= random_data == digit ? depth + 1'b1 : '0;
            if (random_data < digit) begin
                if (repeats != 0) repeats <= repeats - 1'b1;
                else ones <= ones & ~(LAST'(1) << place);
            end else if (random_data > digit || &depth) begin
                {busy, has_failed} <= 2'b01;
            end
        end
        if (x_ready) begin
            {repeats, ones} <= x_data;
            {busy, has_failed} <= {x_valid, 1'b0};
            depth <= '0;
        end
        if (reset) {busy, has_failed} <= '0;
    end
endmodule
