// BLISS-I's Gaussian by the method of Ducas et al.: k x + y, with x from the binary Gaussian and y uniform
// below k, kept with probability exp(-y (y + 2 k x) / 2 sigma^2). Three stages work on three candidates.
module bernoulli_sampler (
    input  logic               clk,
    input  logic               reset,
    input  logic        [17:0] random_data,  // new in each cycle
    output logic               sample_valid,
    input  logic               sample_ready,
    output logic signed [12:0] sample_data
);
    localparam int SET = 1;
    `include "parameters.svh"

    logic coin, sign;
    logic [7:0] uniform, trial_byte;
    assign {coin, sign, uniform, trial_byte} = random_data;

    // x has weight 2^(-x^2). A zero stops, a one and 2 x zeros lead to x + 1, and anything else starts over.
    logic [3:0] x;
    logic [4:0] zeros_left;
    logic x_is_drawn, propose;

    always_ff @(posedge clk) begin
        if (!x_is_drawn) begin
            if (zeros_left == 0) begin
                if (!coin) x_is_drawn <= 1'b1;
                else if (x == 0) x <= 4'd1;
                else zeros_left <= {x, 1'b0};
            end else if (coin) begin
                {x, zeros_left} <= '0;
            end else begin
                zeros_left <= zeros_left - 1'b1;
                if (zeros_left == 1) x <= x == 4'(BERNOULLI_MAX_X) ? '0 : x + 1'b1;
            end
        end
        if (reset || propose) {x, zeros_left, x_is_drawn} <= '0;
    end

    logic [11:0] base, size, tried_size;
    logic [12:0] factor;
    logic [7:0] y;
    logic negative, tried_negative, candidate_valid, candidate_ready;
    logic result_valid, result_ready, is_kept, unused_ready;

    always_comb begin
        base = '0;
        for (int i = 0; i < 4; i++) if (x[i]) base = base + 12'(BERNOULLI_MULTIPLE << i);
    end

    assign propose = x_is_drawn && uniform < 8'(BERNOULLI_MULTIPLE) && (!candidate_valid || candidate_ready);
    assign result_ready = !sample_valid || sample_ready;

    bernoulli_exp trial (
        .clk, .reset, .random_data(trial_byte), .random_ready(unused_ready),
        .x_valid(candidate_valid), .x_ready(candidate_ready), .x_data(21'(y) * 21'(factor)),
        .result_valid, .result_ready, .result_data(is_kept)
    );

    always_ff @(posedge clk) begin
        if (candidate_ready) begin
            {tried_negative, tried_size} <= {negative, size};
            candidate_valid <= 1'b0;
        end
        if (propose) begin
            {negative, y} <= {sign, uniform};
            size <= base + 12'(uniform);
            factor <= {base, 1'b0} + 13'(uniform);
            candidate_valid <= 1'b1;
        end
        if (result_ready) begin
            // Dropping -0 leaves zero its proper weight.
            sample_valid <= result_valid && is_kept && !(tried_negative && tried_size == 0);
            sample_data  <= tried_negative ? -(13'(tried_size)) : 13'(tried_size);
        end
        if (reset) {candidate_valid, sample_valid} <= '0;
    end
endmodule
