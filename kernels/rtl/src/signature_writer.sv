// Sends a signature in the fixed form: the low bytes of the indices, their ninth bits, and the response.
module signature_writer #(
    parameter int SET = 1
) (
    input  logic        clk,
    input  logic        reset,
    input  logic        index_valid,
    input  logic [ 8:0] index_data,
    input  logic        index_last,
    input  logic        start,
    output logic        reads,            // the response's RAM is to give the word at `address`
    output logic [ 8:0] address,
    input  logic [15:0] word,
    output logic        signature_valid,
    input  logic        signature_ready,
    output logic [15:0] signature_data,
    output logic        signature_last
);
    `include "parameters.svh"

    logic [7:0] low_bytes[64];
    logic [KAPPA-1:0] ninth_bits;
    logic [5:0] count;
    logic [15:0] head;
    logic in_head, in_body, shows_body, is_free;

    assign is_free = !signature_valid || signature_ready;
    assign reads = in_body && is_free;
    assign signature_data = shows_body ? word : head;

    always_ff @(posedge clk) begin
        if (index_valid) begin
            low_bytes[count] <= index_data[7:0];
            ninth_bits <= {index_data[8], ninth_bits[KAPPA-1:1]};
            count <= index_last ? '0 : count + 1'b1;
        end
        if (start) in_head <= 1'b1;
        if (is_free) begin
            signature_valid <= in_body || in_head && count[0];
            signature_last <= &address;
            shows_body <= in_body;
        end
        if (is_free && in_head) begin
            head <= {count < 6'(KAPPA) ? low_bytes[count] : ninth_bits[7:0], head[15:8]};
            if (count >= 6'(KAPPA)) ninth_bits <= ninth_bits >> 8;
            count <= count + 1'b1;
            if (count == 6'(CHALLENGE_BYTES - 1)) {in_head, in_body, count} <= {2'b01, 6'd0};
        end
        if (reads) {in_body, address} <= {!(&address), address + 1'b1};
        if (reset) {in_head, in_body, count, address, signature_valid} <= '0;
    end
endmodule
