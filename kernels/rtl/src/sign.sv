// The BLISS signer. After a reset it takes the two keys, then a seed, and then signs message after message.
// Its time depends on secrets.
//
// Stage 1 draws the masks y1 and y2 and multiplies y1 by the public key. Stage 2 hashes the commitment,
// forms the response and decides on it, while stage 1 prepares the next attempt on the masks' other page.
// Nothing of a rejected attempt reaches the output, and no masks serve twice.
module sign #(
    parameter int SET       = 1,   // 1, 3 or 4
    parameter int CORES     = 16,  // of the sparse multiplier
    parameter int BERNOULLI = 0,   // 0 for the CDT sampler, or 1 or 2 Bernoulli samplers for BLISS-I
    parameter int HUFFMAN   = 0    // 1 starts again where the Huffman code has no word
) (
    input  logic         clk,
    input  logic         reset,
    input  logic         public_key_valid,  // 512 words
    output logic         public_key_ready,
    input  logic [ 15:0] public_key_data,
    input  logic         secret_key_valid,  // 1,024 bytes
    output logic         secret_key_ready,
    input  logic [  7:0] secret_key_data,
    input  logic         seed_valid,        // secret, and never the same twice
    output logic         seed_ready,
    input  logic [127:0] seed_data,
    input  logic         message_valid,
    output logic         message_ready,
    input  logic [  7:0] message_data,
    input  logic         message_last,      // a transfer with no byte, which ends the message
    output logic         signature_valid,   // little-endian words
    input  logic         signature_ready,
    output logic [ 15:0] signature_data,
    output logic         signature_last,
    output logic [ 15:0] attempts           // since the reset
);
    `include "parameters.svh"

    logic is_seeded, key_is_usable, key_is_whole;

    assign public_key_ready = !is_seeded;
    assign secret_key_ready = !is_seeded;
    assign seed_ready = !is_seeded && key_is_usable && key_is_whole && !public_key_valid && !secret_key_valid;

    // Stage 1. The multiplier takes the next y1 only once stage 2 has begun on the last one.
    logic signed [12:0] sample;
    logic [13:0] product;
    logic [8:0] drawn;
    logic [7:0] coins;
    logic drawing_page, draws_y2, sample_valid, sample_ready, factor_ready;
    logic unload_valid, unload_ready, product_valid;

    sampler #(.SET(SET), .BERNOULLI(BERNOULLI)) masks (
        .clk, .reset, .seed_valid(seed_valid && seed_ready), .seed_data, .coins,
        .sample_valid, .sample_ready, .sample_data(sample)
    );
    ntt_multiplier multiplier (
        .clk, .reset, .key_valid(public_key_valid && public_key_ready), .key_data(public_key_data), .key_is_usable,
        .factor_valid(sample_valid && !draws_y2), .factor_ready, .factor_data(sample),
        .unload_valid, .unload_ready, .product_valid, .product_data(product)
    );
    assign sample_ready = draws_y2 || factor_ready;

    always_ff @(posedge clk) begin
        if (seed_valid && seed_ready) is_seeded <= 1'b1;
        if (sample_valid && sample_ready) {drawing_page, draws_y2, drawn} <= {drawing_page, draws_y2, drawn} + 1'b1;
        if (reset) {is_seeded, drawing_page, draws_y2, drawn} <= '0;
    end

    // Stage 2: the commitment u = 2 zeta a y1 + y2, and its challenge.
    logic signed [12:0] y1, y2;
    logic [14:0] doubled, u;
    logic [8:0] committed, u_number, index;
    logic [6:0] rounded;
    logic is_busy, page, u_valid, index_valid, index_last, decides, stands;

    assign unload_ready = !is_busy && !draws_y2;

    always_ff @(posedge clk) begin
        doubled <= {product, 1'b0};
        if (product_valid) committed <= committed + 1'b1;
        if (u_valid) u_number <= u_number + 1'b1;
        if (reset) {committed, u_number} <= '0;
    end

    add_modulo_2q commit (.clk, .value(doubled), .addend(15'(y2)), .sum(u));
    delay #(.WIDTH(1), .CYCLES(3)) until_u (.clk, .reset, .early(product_valid), .late(u_valid));
    drop_bits #(.SET(SET)) round_u (.value(u), .rounded);
    challenge #(.SET(SET)) hash (
        .clk, .reset, .message_valid, .message_ready, .message_data, .message_last,
        .rounded_valid(u_valid), .rounded_data(rounded), .index_valid, .index_data(index), .index_last,
        .next_valid(decides), .next_data(!stands)
    );

    // The response z = y + v, where v is S c or -S c. Each word of it takes the place of its u.
    logic signed [13:0] z1, z2, late_z1;
    logic signed [8:0] v2, v2_read, v2_added;
    logic signed [7:0] v1, v1_read, v1_added, hint;
    logic [15:0] word;
    logic [14:0] kept_u;
    logic [8:0] number, late_number, sent_address;
    logic [52:0] totals;
    logic v_valid, v_last, z_valid, z_last, hint_valid, hint_last, totals_valid, sends;

    sparse_multiplier #(.SET(SET), .CORES(CORES)) secret_times_c (
        .clk, .reset, .key_valid(secret_key_valid && secret_key_ready), .key_data(secret_key_data), .key_is_whole,
        .index_valid, .index_data(index), .negate(coins[0]),
        .product_valid(v_valid), .product_data({number, v2, v1}), .product_last(v_last)
    );

    // No result depends on a mask that is read in the cycle that writes it.
    (* no_rw_check *) logic [12:0] y1_pages[1024];
    (* no_rw_check *) logic [12:0] y2_pages[1024];
    (* ram_style = "distributed" *) logic [15:0] words[512];

    always_ff @(posedge clk) begin
        if (sample_valid && !draws_y2 && factor_ready) y1_pages[{drawing_page, drawn}] <= sample;
        if (sample_valid && draws_y2) y2_pages[{drawing_page, drawn}] <= sample;
        if (u_valid || hint_valid)
            words[u_valid ? u_number : late_number] <=
                u_valid ? 16'(u) : {late_z1[15-HINT_BITS:0], hint[HINT_BITS-1:0]};

        y1 <= y1_pages[{page, number}];
        y2 <= y2_pages[{page, product_valid ? committed : number}];
        if (v_valid || sends) word <= words[v_valid ? number : sent_address];
        {v1_read, v2_read} <= {v1, v2};

        z1 <= 14'(y1) + 14'(v1_read);
        z2 <= 14'(y2) + 14'(v2_read);
        {v1_added, v2_added, kept_u} <= {v1_read, v2_read, word[14:0]};
    end

    delay #(.WIDTH(2), .CYCLES(2)) until_z (.clk, .reset, .early({v_valid, v_last}), .late({z_valid, z_last}));
    compression #(.SET(SET)) compress (
        .clk, .reset, .pair_valid(z_valid), .pair_data({kept_u, z2}), .hint_valid, .hint_data(hint)
    );
    delay #(.WIDTH(15), .CYCLES(4)) until_hint (
        .clk, .reset(1'b0), .early({z_last, z1}), .late({hint_last, late_z1})
    );
    delay #(.WIDTH(9), .CYCLES(6)) until_word (.clk, .reset(1'b0), .early(number), .late(late_number));

    // The decision.
    logic norms_valid, norms_hold, has_norms, is_short, accept_valid, is_accepted;

    norm_check #(.SET(SET), .HUFFMAN(HUFFMAN)) norms (
        .clk, .reset, .response_valid(hint_valid), .response_data({late_z1, hint}), .response_last(hint_last),
        .verdict_valid(norms_valid), .verdict_data(norms_hold)
    );
    inner_products sums (
        .clk, .reset, .terms_valid(z_valid), .terms_data({z2, z1, v2_added, v1_added}), .terms_last(z_last),
        .totals_valid, .totals_data(totals)
    );
    rejection #(.SET(SET)) reject (
        .clk, .reset, .random_data(coins), .totals_valid, .totals_data(totals),
        .verdict_valid(accept_valid), .verdict_ready(has_norms), .verdict_data(is_accepted)
    );
    assign decides = accept_valid && has_norms;
    assign stands  = is_accepted && is_short;

    logic [15:0] offered;

    signature_writer #(.SET(SET)) writer (
        .clk, .reset, .index_valid, .index_data(index), .index_last, .start(decides && stands),
        .reads(sends), .address(sent_address), .word,
        .signature_valid, .signature_ready, .signature_data(offered), .signature_last
    );
    // Between signatures the RAM's output carries commitments, which must not show on the port.
    assign signature_data = signature_valid ? offered : '0;

    always_ff @(posedge clk) begin
        if (unload_valid && unload_ready) {is_busy, page} <= {1'b1, !drawing_page};
        if (norms_valid) {has_norms, is_short} <= {1'b1, norms_hold};
        if (decides) {is_busy, has_norms, attempts} <= {stands, 1'b0, attempts + 1'b1};
        if (signature_valid && signature_ready && signature_last) is_busy <= 1'b0;
        if (reset) {is_busy, has_norms, attempts} <= '0;
    end
endmodule
