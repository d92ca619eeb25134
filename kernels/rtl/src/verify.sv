// The BLISS verifier. It takes a public key, and then pairs of a message and a signature in the fixed form.
// Another key may come between two of them. It refuses everything under a key with a word of q or more.
module verify #(
    parameter int SET = 1  // 1, 3 or 4
) (
    input  logic        clk,
    input  logic        reset,
    input  logic        public_key_valid,  // 512 words
    output logic        public_key_ready,
    input  logic [15:0] public_key_data,
    input  logic        message_valid,
    output logic        message_ready,
    input  logic [ 7:0] message_data,
    input  logic        message_last,      // a transfer with no byte, which ends the message
    input  logic        signature_valid,   // CHALLENGE_BYTES / 2 + 512 little-endian words
    output logic        signature_ready,
    input  logic [15:0] signature_data,
    output logic        verdict_valid,
    input  logic        verdict_ready,
    output logic        verdict_data       // 1 to accept
);
    `include "parameters.svh"
    localparam int NINTH_BITS = 8 * (CHALLENGE_BYTES - KAPPA);

    localparam logic [2:0] HEAD = 0, BODY = 1, MARKING = 2, COMPARING = 3, DONE = 4;
    logic [2:0] state;

    // The challenge, a byte a cycle.
    logic [7:0] low_bytes[64];
    logic [NINTH_BITS-1:0] ninth_bits;
    logic [7:0] head_byte;
    logic [5:0] count;
    logic [8:0] claimed_index;
    logic takes_byte;

    assign head_byte = count[0] ? signature_data[15:8] : signature_data[7:0];
    assign claimed_index = {ninth_bits[count[$clog2(NINTH_BITS)-1:0]], low_bytes[count]};
    assign public_key_ready = state == HEAD && count == 0;
    assign takes_byte = state == HEAD && signature_valid && !(public_key_valid && public_key_ready);

    always_ff @(posedge clk)
        if (takes_byte) begin
            low_bytes[count] <= head_byte;
            ninth_bits <= {head_byte, ninth_bits[NINTH_BITS-1:8]};
        end

    // The response. z1 goes to the multiplier, and the hints wait for its product.
    logic signed [15-HINT_BITS:0] z1;
    logic signed [HINT_BITS-1:0] hint, kept_hint, late_hint;
    logic [13:0] product;
    logic [8:0] number;
    logic factor_ready, takes_word, key_is_usable, product_valid, norms_valid, norms_hold, unused_unload;

    assign {z1, hint} = signature_data;
    assign signature_ready = state == HEAD ? count[0] : state == BODY && factor_ready;
    assign takes_word = state == BODY && signature_valid && factor_ready;

    ntt_multiplier multiplier (
        .clk, .reset, .key_valid(public_key_valid && public_key_ready), .key_data(public_key_data), .key_is_usable,
        .factor_valid(takes_word), .factor_ready, .factor_data(13'(z1)),
        .unload_valid(unused_unload), .unload_ready(1'b1), .product_valid, .product_data(product)
    );
    norm_check #(.SET(SET)) norms (
        .clk, .reset, .response_valid(takes_word), .response_data({14'(z1), 8'(hint)}), .response_last(&number),
        .verdict_valid(norms_valid), .verdict_data(norms_hold)
    );

    // The commitment is 2 zeta a z1 + q c, as zeta is odd. Its rounding plus the hints goes to the hash.
    (* no_rw_check *) logic [HINT_BITS-1:0] hints[512];
    (* ram_style = "distributed" *) logic c[512];
    logic [8:0] place, index;
    logic [14:0] u;
    logic [6:0] rounded, corrected;
    logic signed [7:0] sum;
    logic corrected_valid, index_valid, index_last, is_sound;

    assign place = state == MARKING ? claimed_index : number;

    add_modulo_2q commit (.clk, .value({product, 1'b0}), .addend(c[place] ? 15'(Q) : 15'd0), .sum(u));
    drop_bits #(.SET(SET)) round_u (.value(u), .rounded);
    delay #(.WIDTH(1), .CYCLES(4)) until_hash (.clk, .reset, .early(product_valid), .late(corrected_valid));

    always_ff @(posedge clk) begin
        if (takes_word) hints[number] <= hint;
        if (takes_word || state == MARKING) c[place] <= state == MARKING;
        kept_hint <= hints[number];
        late_hint <= kept_hint;
        sum <= 8'(rounded) + 8'(late_hint);
        corrected <= sum[6:0] + (sum < 0 ? 7'(P) : sum >= 8'(P) ? 7'(-P) : '0);
    end

    challenge #(.SET(SET)) hash (
        .clk, .reset, .message_valid, .message_ready, .message_data, .message_last,
        .rounded_valid(corrected_valid), .rounded_data(corrected), .index_valid, .index_data(index), .index_last,
        .next_valid(index_valid && index_last), .next_data(1'b0)
    );

    assign verdict_valid = state == DONE;
    assign verdict_data  = verdict_valid && is_sound;

    // Comparing in order also refuses a repeated index and another order.
    always_ff @(posedge clk) begin
        if (takes_word || product_valid) number <= number + 1'b1;
        if (norms_valid) is_sound <= norms_hold && key_is_usable && ninth_bits[NINTH_BITS-1:KAPPA] == 0;
        case (state)
            HEAD:
            if (takes_byte) begin
                count <= count + 1'b1;
                if (count == 6'(CHALLENGE_BYTES - 1)) {state, count} <= {BODY, 6'd0};
            end
            BODY: if (takes_word && &number) state <= MARKING;
            MARKING: begin
                count <= count + 1'b1;
                if (count == 6'(KAPPA - 1)) {state, count} <= {COMPARING, 6'd0};
            end
            COMPARING:
            if (index_valid) begin
                count <= count + 1'b1;
                if (index != claimed_index) is_sound <= 1'b0;
                if (index_last) {state, count} <= {DONE, 6'd0};
            end
            default: if (verdict_ready) state <= HEAD;
        endcase
        if (reset) {state, count, number} <= {HEAD, 15'd0};
    end
endmodule
