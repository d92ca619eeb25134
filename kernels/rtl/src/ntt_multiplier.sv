// zeta a y modulo q and x^512 + 1, for a key a in the NTT domain, with two butterflies.
//
// A word holds two neighbouring coefficients, and lies in the bank that the parity of its number names.
// Each step reads a word of each bank, and 19 passes of 128 steps follow each other with no pause:
//
//   FORWARD   8  Cooley-Tukey layers between words
//   INNER     1  the last layer, within words
//   ODD_KEY   1  (x0, x1) becomes (k1 x1, x0)
//   EVEN_KEY  1  a butterfly with k0 as its twiddle, which is also the first layer of the inverse
//   INVERSE   8  layers of decimation in time, with the forward root, so that the result is in reverse order
//
// UNLOAD reads backwards and applies the last factors. Meanwhile the next y can fill the banks' other page.
module ntt_multiplier (
    input  logic               clk,
    input  logic               reset,
    input  logic               key_valid,      // 512 words, while no product is under way
    input  logic        [15:0] key_data,
    output logic               key_is_usable,  // it is complete, and each word is below q
    input  logic               factor_valid,
    output logic               factor_ready,
    input  logic signed [12:0] factor_data,
    output logic               unload_valid,   // a product waits
    input  logic               unload_ready,   // its 512 coefficients may come, with no pause
    output logic               product_valid,
    output logic        [13:0] product_data
);
    localparam int Q = 12289;
    localparam int LATENCY = 8;  // from a step's addresses to its results

    localparam logic [2:0] IDLE = 0, FORWARD = 1, INNER = 2, ODD_KEY = 3, EVEN_KEY = 4;
    localparam logic [2:0] INVERSE = 5, SETTLE = 6, UNLOAD = 7;

    logic [2:0] phase;
    logic [2:0] stride;  // the bit in which the numbers of a step's two words differ
    logic [8:0] count, loaded, key_count;
    logic [6:0] step;
    logic page, is_full, key_is_bad;

    assign step = count[6:0];
    assign factor_ready = !is_full && (phase == IDLE || phase == UNLOAD);
    assign unload_valid = phase == SETTLE && count == 9'(LATENCY);
    assign key_is_usable = !key_is_bad && key_count == 0;

    always_ff @(posedge clk) begin
        count <= count + 1'b1;
        case (phase)
            IDLE: begin
                count  <= '0;
                stride <= 3'd7;
                if (is_full) {phase, page, is_full} <= {FORWARD, !page, 1'b0};
            end
            SETTLE:
            if (unload_valid) begin
                count <= unload_ready ? '0 : count;
                if (unload_ready) phase <= UNLOAD;
            end
            UNLOAD: if (&count) phase <= IDLE;
            default:
            if (&step) begin
                count <= '0;
                if (phase == FORWARD && stride != 0) stride <= stride - 1'b1;
                else if (phase == INVERSE && stride != 7) stride <= stride + 1'b1;
                else phase <= phase + 1'b1;
            end
        endcase
        if (factor_valid && factor_ready) {is_full, loaded} <= 10'(loaded) + 1'b1;
        if (key_valid) begin
            key_count  <= key_count + 1'b1;
            key_is_bad <= key_data >= 16'(Q) || key_is_bad && key_count != 0;
        end
        if (reset) {phase, page, is_full, loaded, key_count, key_is_bad} <= {IDLE, 20'b0, 1'b1};
    end

    // Cycle 0: addresses. `crossed` says that the upper word is in bank 0.
    logic [8:0] backwards;
    logic [6:0] low_bits, lower_row, upper_row;
    logic [13:0] rows;
    logic crossed, is_inner, uses_key;

    assign backwards = -count;
    assign low_bits = ~(7'h7F << stride);
    assign lower_row = step & ~low_bits | (step & low_bits) >> 1;
    assign upper_row = phase == UNLOAD ? backwards[8:2] : lower_row | 7'(8'd1 << stride >> 1);
    assign crossed = phase == UNLOAD ? ~^backwards[8:1] : ^step;
    assign rows = crossed ? {lower_row, upper_row} : {upper_row, lower_row};
    assign uses_key = phase == ODD_KEY || phase == EVEN_KEY;
    assign is_inner = phase == INNER || uses_key;

    function automatic logic [8:0] reversed(input logic [8:0] value);
        for (int i = 0; i < 9; i++) reversed[i] = value[8-i];
    endfunction

    logic [13:0] twiddles[1024];
    logic [13:0] key[512];
    initial $readmemh("rom/twiddles.hex", twiddles);

    logic [9:0] twiddle_address0, twiddle_address1;
    logic [8:0] key_address0;
    logic [13:0] twiddle0, twiddle1, key0, key1;

    always_comb begin
        case (phase)
            FORWARD: twiddle_address0 = {1'b0, reversed({2'b01, step} >> stride)};
            INNER:   twiddle_address0 = {1'b0, reversed({1'b1, step, 1'b0})};
            INVERSE: twiddle_address0 = {1'b0, 9'({step, 9'b0} >> stride)};
            default: twiddle_address0 = {1'b1, count};
        endcase
        twiddle_address1 = twiddle_address0;
        if (phase == INNER || phase == INVERSE) twiddle_address1 = twiddle_address0 | 10'd256 >> stride;
    end
    assign key_address0 = key_valid ? key_count : {step, 1'b0, phase == ODD_KEY};

    always_ff @(posedge clk) begin
        twiddle0 <= twiddles[twiddle_address0];
        twiddle1 <= twiddles[twiddle_address1];
        if (key_valid) key[key_address0] <= key_data[13:0];
        key0 <= key[key_address0];
        key1 <= key[{step, 1'b1, phase == ODD_KEY}];
    end

    // Cycle 1: the words go to the butterflies.
    logic [55:0] read, written;
    logic [27:0] lower, upper;
    logic [13:0] a0, b0, w0, a1, b1, w1, sum0, difference0, sum1, difference1;
    logic read_crossed, read_inner, read_key, read_exchange, exchange;

    assign {upper, lower} = read_crossed ? {read[27:0], read[55:28]} : read;

    always_ff @(posedge clk) begin
        {read_crossed, read_inner, read_key} <= {crossed, is_inner, uses_key};
        read_exchange <= phase == ODD_KEY || phase == UNLOAD;
        exchange <= read_exchange;
        {a0, b1} <= {lower[13:0], upper[27:14]};
        {b0, a1} <= read_inner ? {lower[27:14], upper[13:0]} : {upper[13:0], lower[27:14]};
        {w0, w1} <= read_key ? {key0, key1} : {twiddle0, twiddle1};
    end

    butterfly even (.clk, .exchange, .a(a0), .b(b0), .w(w0), .sum(sum0), .difference(difference0));
    butterfly odd (.clk, .exchange, .a(a1), .b(b1), .w(w1), .sum(sum1), .difference(difference1));

    // Cycle LATENCY: the results go back to where their operands were, or out.
    logic [55:0] results;
    logic [13:0] late_rows, coefficient, held;
    logic late_crossed, late_inner, late_odd, stores, loads;

    delay #(.WIDTH(17), .CYCLES(LATENCY)) places (
        .clk, .reset(1'b0),
        .early({rows, crossed, is_inner, backwards[0]}), .late({late_rows, late_crossed, late_inner, late_odd})
    );
    delay #(.WIDTH(2), .CYCLES(LATENCY)) actions (
        .clk, .reset, .early({phase >= FORWARD && phase <= INVERSE, phase == UNLOAD}),
        .late({stores, product_valid})
    );

    assign results = {difference1, late_inner ? {sum1, difference0} : {difference0, sum1}, sum0};
    assign written = late_crossed ? {results[27:0], results[55:28]} : results;
    assign product_data = late_odd ? sum1 : sum0;

    assign coefficient = 14'(factor_data) + (factor_data[12] ? 14'(Q) : '0);
    assign loads = factor_valid && factor_ready && loaded[0];
    always_ff @(posedge clk) if (!loaded[0]) held <= coefficient;

    for (genvar i = 0; i < 2; i++) begin : bank
        // No step reads a word in the cycle that writes it.
        (* no_rw_check *) logic [27:0] words[256];
        logic [27:0] word;
        logic [7:0] address;

        assign address = stores ? {page, late_rows[7*i+:7]} : {!page, loaded[8:2]};
        assign read[28*i+:28] = word;

        always_ff @(posedge clk) begin
            if (stores || loads && ^loaded[8:1] == 1'(i))
                words[address] <= stores ? written[28*i+:28] : {coefficient, held};
            word <= words[{page, rows[7*i+:7]}];
        end
    end
endmodule
