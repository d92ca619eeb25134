// Whether (z1, 2^d hints) is within both norms. The verdict comes three cycles after the last coefficient.
module norm_check #(
    parameter int SET     = 1,
    parameter int HUFFMAN = 0   // 1 also refuses what the Huffman code has no word for
) (
    input  logic        clk,
    input  logic        reset,
    input  logic        response_valid,
    input  logic [21:0] response_data,   // z1 (14 bits) and its hint (8)
    input  logic        response_last,
    output logic        verdict_valid,
    output logic        verdict_data
);
    `include "parameters.svh"
    localparam int MAX_Z1 = HUFFMAN != 0 ? 1023 : MAX_NORM;
    localparam int MAX_HINT = HUFFMAN != 0 ? 1 : MAX_NORM >> DROPPED_BITS;

    logic signed [13:0] z1;
    logic signed [7:0] hint;
    logic [13:0] size;
    logic [7:0] hint_size;
    logic [5:0] hint_square;
    logic [23:0] square;
    logic [28:0] total;  // its top bit is above the bound, and is noted before it can wrap
    logic valid1, valid2, last1, last2, is_wide, has_failed;

    assign {z1, hint} = response_data;
    assign verdict_data = !has_failed && total <= 29'(EUCLIDEAN_NORM * EUCLIDEAN_NORM);

    always_ff @(posedge clk) begin
        size <= z1 < 0 ? -z1 : z1;
        hint_size <= hint < 0 ? -hint : hint;

        square <= 24'(size[11:0]) * 24'(size[11:0]);
        hint_square <= 6'(hint_size[2:0]) * 6'(hint_size[2:0]);
        is_wide <= size > 14'(MAX_Z1) || hint_size > 8'(MAX_HINT);

        if (valid2) begin
            total <= total + 29'(square) + (29'(hint_square) << 2 * DROPPED_BITS);
            if (is_wide || total[28]) has_failed <= 1'b1;
        end
        {valid1, valid2} <= {response_valid, valid1};
        {last1, last2, verdict_valid} <= {response_valid && response_last, last1, last2};
        if (reset || verdict_valid) {total, has_failed} <= '0;
        if (reset) {valid1, valid2, last1, last2, verdict_valid} <= '0;
    end
endmodule
