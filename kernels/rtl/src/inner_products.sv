// |S c|^2 and <z, S c>, two cycles after the last coefficients.
module inner_products (
    input  logic        clk,
    input  logic        reset,
    input  logic        terms_valid,
    input  logic [44:0] terms_data,    // z2 and z1 (14 bits each), then s2 c (9) and s1 c (8)
    input  logic        terms_last,
    output logic        totals_valid,
    output logic [52:0] totals_data    // the norm (25 bits) and the product (28)
);
    logic signed [13:0] z1, z2;
    logic signed [7:0] v1;
    logic signed [8:0] v2;
    logic signed [22:0] product1, product2;
    logic signed [27:0] dot;
    logic [24:0] norm;
    logic [15:0] square1, square2;
    logic valid, last;

    // A table, as each product would take a DSP.
    (* rom_style = "logic" *) logic [15:0] squares[256];
    initial for (int i = 0; i < 256; i++) squares[i] = 16'(i * i);

    assign {z2, z1, v2, v1} = terms_data;
    assign totals_data = {norm, dot};

    always_ff @(posedge clk) begin
        product1 <= z1 * v1;
        product2 <= z2 * v2;
        square1  <= squares[v1<0 ? 8'(-v1) : v1];
        square2  <= squares[v2<0 ? 8'(-v2) : 8'(v2)];
        if (valid) begin
            dot  <= dot + 28'(product1) + 28'(product2);
            norm <= norm + 25'(square1) + 25'(square2);
        end
        {valid, last, totals_valid} <= {terms_valid, terms_valid && terms_last, last};
        if (reset || totals_valid) {norm, dot} <= '0;
        if (reset) {valid, last, totals_valid} <= '0;
    end
endmodule
