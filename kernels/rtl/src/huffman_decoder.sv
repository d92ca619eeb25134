// Turns a BLISS-I signature from the Huffman form into the fixed form, a bit of the code a cycle.
// Whatever comes in, a whole signature goes out, and then a verdict on whether the bytes were exactly its
// encoding. Bytes that are missing count as zeros.
module huffman_decoder (
    input  logic        clk,
    input  logic        reset,
    input  logic        coded_valid,
    output logic        coded_ready,
    input  logic [ 7:0] coded_data,
    input  logic        coded_last,
    output logic        fixed_valid,
    input  logic        fixed_ready,
    output logic [15:0] fixed_data,
    output logic        verdict_valid,
    input  logic        verdict_ready,
    output logic        verdict_data
);
    localparam int SET = 1;
    `include "parameters.svh"

    localparam logic [2:0] HEAD = 0, LOW_BYTES = 1, WALKING = 2, SIGNS = 3, SENDING = 4, SKIPPING = 5, DONE = 6;

    (* rom_style = "logic" *) logic [6:0] tree[128];
    initial $readmemh("rom/huffman_tree.hex", tree);

    (* no_rw_check *) logic [15:0] low_pairs[256];
    logic [15:0] low_pair;
    logic [2:0] state;
    logic [8:0] count;
    logic [5:0] node, symbol;
    logic [6:0] link;
    logic [3:0] signs, signs_left, next_sign, bits_left;
    logic [7:0] bits, next_byte;
    logic has_ended, wants_bit, wants_byte, takes_byte, takes_bit, is_free;

    assign is_free = !fixed_valid || fixed_ready;
    assign wants_bit = state == WALKING || state == SIGNS && signs_left != 0;
    assign wants_byte = state == HEAD && is_free || state == LOW_BYTES || wants_bit && bits_left == 0;
    assign coded_ready = !has_ended && (wants_byte || state == SKIPPING);
    assign takes_byte = wants_byte && (coded_valid || has_ended);
    assign takes_bit = wants_bit && bits_left != 0;
    assign next_byte = has_ended ? '0 : coded_data;
    assign link = tree[{node, bits[7]}];
    assign next_sign = signs_left & -signs_left;
    assign verdict_valid = state == DONE && !fixed_valid;

    logic [12:0] size;
    logic has_hint, is_negative, hint_is_negative;

    assign size = count[0] ? 13'({symbol[3:2], low_pair[15:8]}) : 13'({symbol[5:4], low_pair[7:0]});
    assign {has_hint, is_negative, hint_is_negative} =
        count[0] ? {symbol[0], signs[1], signs[3]} : {symbol[1], signs[0], signs[2]};

    always_ff @(posedge clk) begin
        // A word has at least three bits, so this is there before the word ends.
        low_pair <= low_pairs[count[8:1]];
        if (fixed_ready) fixed_valid <= 1'b0;
        if (coded_valid && coded_ready && coded_last) has_ended <= 1'b1;
        if (takes_byte) bits <= next_byte;
        if (takes_byte && wants_bit) bits_left <= 4'd8;
        if (takes_byte && has_ended) verdict_data <= 1'b0;
        if (takes_bit) {bits, bits_left} <= {bits << 1, bits_left - 1'b1};

        case (state)
            HEAD:
            if (takes_byte) begin
                {fixed_valid, fixed_data} <= {count[0], next_byte, bits};
                count <= count + 1'b1;
                if (count == 9'(CHALLENGE_BYTES - 1)) {state, count} <= {LOW_BYTES, 9'd0};
            end
            LOW_BYTES:
            if (takes_byte) begin
                if (count[0]) low_pairs[count[8:1]] <= {next_byte, bits};
                count <= count + 1'b1;
                if (&count) state <= WALKING;
            end
            WALKING:
            if (takes_bit) begin
                node <= link[6] ? '0 : link[5:0];
                symbol <= link[5:0];
                signs <= '0;
                signs_left <= {link[0], link[1], {link[3:2], low_pair[15:8]} != 0, {link[5:4], low_pair[7:0]} != 0};
                if (link[6]) state <= SIGNS;
            end
            SIGNS:
            if (takes_bit || signs_left == 0) begin
                if (bits[7]) signs <= signs | next_sign;
                signs_left <= signs_left ^ next_sign;
                if (signs_left == next_sign) state <= SENDING;
            end
            SENDING:
            if (is_free) begin
                fixed_valid <= 1'b1;
                fixed_data <= {is_negative ? -size : size, {2{hint_is_negative}}, has_hint};
                count <= count + 1'b1;
                if (count[0]) state <= &count ? SKIPPING : WALKING;
            end
            SKIPPING: begin
                if (!has_ended || bits != 0) verdict_data <= 1'b0;
                if (has_ended) state <= DONE;
            end
            default: ;
        endcase
        if (reset || verdict_valid && verdict_ready) begin
            {state, count, node, bits_left, has_ended, fixed_valid} <= {HEAD, 21'd0};
            verdict_data <= 1'b1;
        end
    end
endmodule
