// Trivium, WIDTH bits a cycle, the earliest lowest. Once seeded it never waits.
module trivium #(
    parameter int WIDTH = 48  // a divisor of 1152, up to 64
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             seed_valid,
    input  logic [    127:0] seed_data,     // the 80-bit key, then 48 bits of the IV, as in the AVR's kernel
    output logic             random_valid,
    output logic [WIDTH-1:0] random_data
);
    localparam int SETUP_CYCLES = 1152 / WIDTH;

    // The specification's s[n] is a[93 - n], b[177 - n] or c[288 - n], so a slice holds it at successive steps.
    logic [92:0] a;
    logic [83:0] b;
    logic [110:0] c;
    logic [WIDTH-1:0] from_a, from_b, from_c;
    logic [$clog2(SETUP_CYCLES+1)-1:0] age;
    logic seeded;

    assign from_a = a[93-66+:WIDTH] ^ a[0+:WIDTH];
    assign from_b = b[177-162+:WIDTH] ^ b[0+:WIDTH];
    assign from_c = c[288-243+:WIDTH] ^ c[0+:WIDTH];

    always_ff @(posedge clk) begin
        a <= {from_c ^ (c[2+:WIDTH] & c[1+:WIDTH]) ^ a[93-69+:WIDTH], a[92:WIDTH]};
        b <= {from_a ^ (a[2+:WIDTH] & a[1+:WIDTH]) ^ b[177-171+:WIDTH], b[83:WIDTH]};
        c <= {from_b ^ (b[2+:WIDTH] & b[1+:WIDTH]) ^ c[288-264+:WIDTH], c[110:WIDTH]};
        random_data <= from_a ^ from_b ^ from_c;
        if (32'(age) == SETUP_CYCLES) random_valid <= seeded;
        else age <= age + 1'b1;

        if (seed_valid) begin
            a <= {seed_data[79:0], 13'b0};
            b <= {32'b0, seed_data[127:80], 4'b0};
            c <= 111'b111;
            age <= '0;
            seeded <= 1'b1;
        end
        if (reset || seed_valid) random_valid <= 1'b0;
        if (reset) seeded <= 1'b0;
    end
endmodule
