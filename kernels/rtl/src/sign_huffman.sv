// `sign` for BLISS-I, with signatures as the bytes of the Huffman form.
module sign_huffman (
    input  logic         clk,
    input  logic         reset,
    input  logic         public_key_valid,
    output logic         public_key_ready,
    input  logic [ 15:0] public_key_data,
    input  logic         secret_key_valid,
    output logic         secret_key_ready,
    input  logic [  7:0] secret_key_data,
    input  logic         seed_valid,
    output logic         seed_ready,
    input  logic [127:0] seed_data,
    input  logic         message_valid,
    output logic         message_ready,
    input  logic [  7:0] message_data,
    input  logic         message_last,
    output logic         signature_valid,
    input  logic         signature_ready,
    output logic [  7:0] signature_data,
    output logic         signature_last,
    output logic [ 15:0] attempts
);
    logic [15:0] fixed_data;
    logic fixed_valid, fixed_ready, unused_last;

    sign #(.SET(1), .HUFFMAN(1)) signer (
        .signature_valid(fixed_valid), .signature_ready(fixed_ready), .signature_data(fixed_data),
        .signature_last(unused_last), .*
    );
    huffman_encoder encoder (
        .clk, .reset, .fixed_valid, .fixed_ready, .fixed_data,
        .coded_valid(signature_valid), .coded_ready(signature_ready), .coded_data(signature_data),
        .coded_last(signature_last)
    );
endmodule
