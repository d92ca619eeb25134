// The sum modulo 2q of a value in [0, 2q) and a signed one, two cycles later.
module add_modulo_2q (
    input  logic               clk,
    input  logic        [14:0] value,
    input  logic signed [14:0] addend,
    output logic        [14:0] sum
);
    localparam int MODULUS = 2 * 12289;

    logic [16:0] raw;

    always_ff @(posedge clk) begin
        raw <= 17'(value) + 17'(addend);
        sum <= raw[14:0] + (raw[16] ? 15'(MODULUS) : raw[15:0] >= 16'(MODULUS) ? 15'(-MODULUS) : '0);
    end
endmodule
