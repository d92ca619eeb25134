// a + 9 w b and a - 9 w b modulo q, six cycles later. With `exchange` they are 9 w b and a.
// All values are in [0, q).
//
// As q = 3 * 2^12 + 1, three times the low 12 bits of a number less its other bits is three times that
// number. Two such steps reduce a product with no further multiplier, and the twiddles cancel the 9.
module butterfly (
    input  logic        clk,
    input  logic        exchange,
    input  logic [13:0] a,
    input  logic [13:0] b,
    input  logic [13:0] w,
    output logic [13:0] sum,
    output logic [13:0] difference
);
    localparam int Q = 12289;

    logic [27:0] whole;
    logic [15:0] once;  // in [3, 49152]
    logic [14:0] twice;  // in [-12, 12285]
    logic [13:0] product, late_a;
    logic [14:0] raw_sum, raw_difference, excess;
    logic late_exchange;

    function automatic logic [13:0] thrice(input logic [11:0] value);
        thrice = 14'(value) + 14'({value, 1'b0});
    endfunction

    function automatic logic [13:0] positive(input logic [14:0] value);
        positive = value[13:0] + (value[14] ? 14'(Q) : '0);
    endfunction

    delay #(.WIDTH(15), .CYCLES(4)) wait_for_product (
        .clk, .reset(1'b0), .early({exchange, a}), .late({late_exchange, late_a})
    );
    assign excess = raw_sum - 15'(Q);

    always_ff @(posedge clk) begin
        whole <= 28'(b) * 28'(w);
        once <= 16'(thrice(whole[11:0])) + (16'(3 * Q) - whole[27:12]);
        twice <= 15'(thrice(once[11:0])) - 15'(once[15:12]);
        product <= positive(twice);
        raw_sum <= 15'(product) + (late_exchange ? '0 : 15'(late_a));
        raw_difference <= 15'(late_a) - (late_exchange ? '0 : 15'(product));
        sum <= excess[14] ? raw_sum[13:0] : excess[13:0];
        difference <= positive(raw_difference);
    end
endmodule
