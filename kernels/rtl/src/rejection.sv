// The rejection step. With K = sigma^2 / alpha^2, it accepts with probability
//     exp(-(K - norm) / 2 sigma^2) / cosh(dot / sigma^2).
// A norm above floor(K) counts as floor(K), as on the AVR.
//
// One Bernoulli trial gives the first factor. For the second, let e = exp(-|dot| / sigma^2): accept with
// probability e; failing that, start over with probability (1 + e) / 2. In all that is 2 e / (1 + e^2).
module rejection #(
    parameter int SET = 1
) (
    input  logic        clk,
    input  logic        reset,
    input  logic [ 7:0] random_data,    // new in each cycle
    input  logic        totals_valid,   // only after the verdict before was taken
    input  logic [52:0] totals_data,    // the norm (25 bits) and the product (28), which is within 2^27
    output logic        verdict_valid,
    input  logic        verdict_ready,
    output logic        verdict_data
);
    `include "parameters.svh"

    localparam logic [2:0] IDLE = 0, NORM = 1, ACCEPTING = 2, TOSSING = 3, RETRYING = 4, DONE = 5;

    logic [2:0] state;
    logic [24:0] norm;
    logic signed [27:0] dot;
    logic [17:0] slack;
    logic [26:0] size;
    logic has_asked, x_valid, x_ready, result_valid, result, unused_ready;

    assign {norm, dot} = totals_data;
    assign x_valid = !has_asked && (state == NORM || state == ACCEPTING || state == RETRYING);
    assign verdict_valid = state == DONE;

    // The lowest bit of the argument stands for the fraction of K.
    bernoulli_exp #(.WIDTH(29), .CONSTANTS(22), .TABLE({"rom/rejection_", 8'(48 + SET), ".hex"})) trial (
        .clk, .reset, .random_data, .random_ready(unused_ready),
        .x_valid, .x_ready, .x_data(state == NORM ? 29'({slack, 1'b1}) : {size, 2'b0}),
        .result_valid, .result_ready(1'b1), .result_data(result)
    );

    always_ff @(posedge clk) begin
        if (x_valid && x_ready) has_asked <= 1'b1;
        if (result_valid) {has_asked, verdict_data} <= {1'b0, result};
        case (state)
            IDLE: begin
                slack <= norm > 25'(NORM_CEILING) ? '0 : 18'(NORM_CEILING) - norm[17:0];
                size  <= dot < 0 ? 27'(-dot) : 27'(dot);
                if (totals_valid) state <= NORM;
            end
            NORM, RETRYING: if (result_valid) state <= result ? ACCEPTING : DONE;
            ACCEPTING: if (result_valid) state <= result ? DONE : TOSSING;
            TOSSING: state <= random_data[0] ? ACCEPTING : RETRYING;
            default: if (verdict_ready) state <= IDLE;
        endcase
        if (reset) {state, has_asked} <= {IDLE, 1'b0};
    end
endmodule
