// `verify` for BLISS-I, with signatures as the bytes of the Huffman form, of any length.
module verify_huffman (
    input  logic        clk,
    input  logic        reset,
    input  logic        public_key_valid,
    output logic        public_key_ready,
    input  logic [15:0] public_key_data,
    input  logic        message_valid,
    output logic        message_ready,
    input  logic [ 7:0] message_data,
    input  logic        message_last,
    input  logic        signature_valid,
    output logic        signature_ready,
    input  logic [ 7:0] signature_data,
    input  logic        signature_last,
    output logic        verdict_valid,
    input  logic        verdict_ready,
    output logic        verdict_data
);
    logic [15:0] fixed_data;
    logic fixed_valid, fixed_ready, is_decoded, is_encoding, is_checked, is_sound, is_taken;

    assign verdict_valid = is_decoded && is_checked;
    assign verdict_data = verdict_valid && is_encoding && is_sound;
    assign is_taken = verdict_valid && verdict_ready;

    huffman_decoder decoder (
        .clk, .reset, .fixed_valid, .fixed_ready, .fixed_data,
        .coded_valid(signature_valid), .coded_ready(signature_ready), .coded_data(signature_data),
        .coded_last(signature_last),
        .verdict_valid(is_decoded), .verdict_ready(is_taken), .verdict_data(is_encoding)
    );
    verify #(.SET(1)) verifier (
        .signature_valid(fixed_valid), .signature_ready(fixed_ready), .signature_data(fixed_data),
        .verdict_valid(is_checked), .verdict_ready(is_taken), .verdict_data(is_sound), .*
    );
endmodule
