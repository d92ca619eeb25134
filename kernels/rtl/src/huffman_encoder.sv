// Turns a BLISS-I signature from the fixed form into the Huffman form. Each |z1| must be below 1,024, and
// each |hint| below 2. The low bytes leave at once, and the rest waits to be coded a bit a cycle.
module huffman_encoder (
    input  logic        clk,
    input  logic        reset,
    input  logic        fixed_valid,
    output logic        fixed_ready,
    input  logic [15:0] fixed_data,
    output logic        coded_valid,
    input  logic        coded_ready,
    output logic [ 7:0] coded_data,
    output logic        coded_last
);
    localparam int SET = 1;
    `include "parameters.svh"

    localparam logic [1:0] HEAD = 0, LOW_BYTES = 1, CODING = 2, PADDING = 3;

    (* rom_style = "logic" *) logic [23:0] code[64];
    initial $readmemh("rom/huffman_words.hex", code);

    logic [1:0] state;
    logic [8:0] count;

    // What is left of a coefficient: |z1| / 256, then for z1 and the hint whether it is not 0, then their signs.
    (* ram_style = "distributed" *) logic [11:0] pairs[256];
    logic [9:0] size;
    logic [5:0] rest, even_rest, first, second;

    assign size = fixed_data[15] ? -fixed_data[12:3] : fixed_data[12:3];
    assign rest = {size[9:8], fixed_data[15:3] != 0, fixed_data[2:0] != 0, fixed_data[15], fixed_data[2]};
    assign {first, second} = pairs[count[8:1]];

    logic [18:0] word;
    logic [4:0] word_left;
    logic [3:0] signs, signs_left, next_sign, filled;
    logic [7:0] gathered;
    logic is_spent, passes_on;

    assign next_sign = signs_left & -signs_left;
    assign is_spent = word_left == 0 && signs_left == 0;
    assign passes_on = state == HEAD || state == LOW_BYTES;

    assign fixed_ready = coded_ready && (state == HEAD ? count[0] : state == LOW_BYTES);
    assign coded_valid = passes_on ? fixed_valid : filled[3];
    assign coded_last = state == PADDING && is_spent;
    assign coded_data = !passes_on ? gathered : state == LOW_BYTES ? size[7:0] : fixed_data[8*count[0]+:8];

    always_ff @(posedge clk) begin
        if (passes_on) begin
            if (fixed_valid && coded_ready) begin
                count <= count + 1'b1;
                even_rest <= rest;
                if (state == LOW_BYTES && count[0]) pairs[count[8:1]] <= {even_rest, rest};
                if (state == HEAD && count == 9'(CHALLENGE_BYTES - 1)) {state, count} <= {LOW_BYTES, 9'd0};
                if (&count) state <= CODING;
            end
        end else if (filled[3]) begin
            if (coded_ready) filled <= '0;
            if (coded_ready && coded_last) state <= HEAD;
        end else if (state == CODING && is_spent) begin
            {word_left, word} <= code[{first[5:4], second[5:4], first[2], second[2]}];
            signs_left <= {second[2], first[2], second[3], first[3]};
            signs <= {second[0], first[0], second[1], first[1]};
            count <= count + 9'd2;
            if (&count[8:1]) state <= PADDING;
        end else begin
            // Once the last pair is spent, this adds zeros.
            gathered <= {gathered[6:0], word_left != 0 ? word[word_left-1'b1] : |(signs & next_sign)};
            filled   <= filled + 1'b1;
            if (word_left != 0) word_left <= word_left - 1'b1;
            else signs_left <= signs_left ^ next_sign;
        end
        if (reset) {state, count, filled, word_left, signs_left} <= {HEAD, 22'd0};
    end
endmodule
