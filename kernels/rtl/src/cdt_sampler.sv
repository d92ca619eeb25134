// Gaussian samples x1 + k x2, from two searches that run side by side on the two ports of one table.
module cdt_sampler #(
    parameter int SET = 1
) (
    input  logic               clk,
    input  logic               reset,
    input  logic        [16:0] random1_data,
    output logic               random1_ready,
    input  logic        [16:0] random2_data,
    output logic               random2_ready,
    output logic               sample_valid,
    input  logic               sample_ready,
    output logic signed [12:0] sample_data
);
    `include "parameters.svh"

    logic [7:0] digits[2048];
    initial $readmemh({"rom/cdt_digits_", 8'(48 + SET), ".hex"}, digits);

    logic [10:0] address1, address2;
    logic [7:0] digit1, digit2;
    logic signed [9:0] x1, x2;
    logic signed [12:0] sum;
    logic valid1, valid2, combine;

    cdt_search #(.SET(SET)) first (
        .clk, .reset, .random_data(random1_data), .random_ready(random1_ready),
        .digit_address(address1), .stored_digit(digit1),
        .sample_valid(valid1), .sample_ready(combine), .sample_data(x1)
    );
    cdt_search #(.SET(SET)) second (
        .clk, .reset, .random_data(random2_data), .random_ready(random2_ready),
        .digit_address(address2), .stored_digit(digit2),
        .sample_valid(valid2), .sample_ready(combine), .sample_data(x2)
    );

    assign combine = valid1 && valid2 && (!sample_valid || sample_ready);

    // Shifts and additions, as a product would take a DSP.
    always_comb begin
        sum = 13'(x1);
        for (int i = 0; i < 4; i++) if (CDT_MULTIPLIER[i]) sum = sum + (13'(x2) <<< i);
    end

    always_ff @(posedge clk) begin
        digit1 <= digits[address1];
        digit2 <= digits[address2];
        if (combine) sample_data <= sum;
        sample_valid <= !reset && (combine || sample_valid && !sample_ready);
    end
endmodule
