// s1 c and s2 c, or their negatives, column by column, in kappa * 512 / CORES cycles.
//
// Core k sums the coefficients from k * ROWS on. For one index of c, all cores then need the same row of
// the key, rotated among them, so the key is stored once. The coefficients leave row by row.
module sparse_multiplier #(
    parameter int SET   = 1,
    parameter int CORES = 16  // 1, 2, 4, 8 or 16
) (
    input  logic        clk,
    input  logic        reset,
    input  logic        key_valid,      // the secret key's 1,024 bytes, of which the second half is kept
    input  logic [ 7:0] key_data,
    output logic        key_is_whole,
    input  logic        index_valid,    // the last of kappa starts the work
    input  logic [ 8:0] index_data,
    input  logic        negate,         // read with the last index
    output logic        product_valid,
    output logic [25:0] product_data,   // a coefficient's number (9 bits), and that of s2 c (9) and s1 c (8)
    output logic        product_last
);
    `include "parameters.svh"
    localparam int ROWS = 512 / CORES, ROW_BITS = $clog2(ROWS);
    localparam int ENTRY = KEY_BIAS + 1;  // the bits of a signed entry of f or g
    localparam int SUM = $clog2(KAPPA * KEY_BIAS + 1) + 1;
    localparam int RESULT = 2 * SUM + 1;

    // A row's results must have left before the next row's are there.
    if (CORES > KAPPA || CORES != 1 << $clog2(CORES)) begin : unsupported
        $error("CORES must be 1, 2, 4, 8 or 16");
    end

    logic [8:0] indices[64];
    logic [9:0] key_count;
    logic [5:0] term;
    logic [ROW_BITS-1:0] row;
    logic running, is_negated, is_last_term;

    // Stage 1 has the row's number less an index, and stage 2 the entries.
    logic [9:0] offset;
    logic valid1, valid2, last1, last2;

    assign is_last_term = term == 6'(KAPPA - 1);

    always_ff @(posedge clk) begin
        if (key_valid) {key_is_whole, key_count} <= 11'(key_count) + 1'b1;
        if (index_valid) indices[term] <= index_data;
        if (index_valid || running) term <= is_last_term ? '0 : term + 1'b1;
        if (index_valid && is_last_term) {running, is_negated} <= {1'b1, negate};
        if (running && is_last_term) {running, row} <= {!(&row), row + 1'b1};
        offset <= 10'(row) - 10'(indices[term]);
        {valid1, last1, valid2, last2} <= {running, running && is_last_term, valid1, last1};
        if (reset) {key_is_whole, key_count, term, row, running, valid1, last1, valid2, last2} <= '0;
    end

    // Bit b of core k's entries is bit b * CORES + k.
    logic [2*ENTRY*CORES-1:0] stored, rotated;
    logic [RESULT*CORES-1:0] totals, leaving;
    logic [2*ENTRY-1:0] key_entries;

    assign key_entries = {ENTRY'(key_data[7:4] - 4'(KEY_BIAS)), ENTRY'(key_data[3:0] - 4'(KEY_BIAS))};

    for (genvar b = 0; b < 2 * ENTRY; b++) begin : plane
        assign rotated[b*CORES+:CORES] = CORES'({2{stored[b*CORES+:CORES]}} >> (offset[8:0] >> ROW_BITS));
    end

    for (genvar k = 0; k < CORES; k++) begin : core
        logic [2*ENTRY-1:0] key[ROWS];
        logic [2*ENTRY-1:0] own, entries;
        logic [9:0] source;  // negative where the rotation wraps
        logic signed [ENTRY-1:0] f, g;
        logic signed [SUM-1:0] f_sum, g_sum, f_total, g_total;
        logic is_index, has_index;

        for (genvar b = 0; b < 2 * ENTRY; b++) begin : wiring
            assign stored[b*CORES+k] = own[b];
            assign entries[b] = rotated[b*CORES+k];
        end

        assign own = key[offset[ROW_BITS-1:0]];
        assign source = offset + 10'(k * ROWS);
        assign f_total = f_sum + SUM'(f);
        assign g_total = g_sum + SUM'(g);
        assign totals[RESULT*k+:RESULT] = {has_index || is_index, g_total, f_total};

        always_ff @(posedge clk) begin
            if (key_valid && key_count >> ROW_BITS == 10'(CORES + k)) key[key_count[ROW_BITS-1:0]] <= key_entries;
            f <= source[9] != is_negated ? -entries[0+:ENTRY] : entries[0+:ENTRY];
            g <= source[9] != is_negated ? -entries[ENTRY+:ENTRY] : entries[ENTRY+:ENTRY];
            is_index <= source == 0;
            {has_index, g_sum, f_sum} <= valid2 && !last2 ? totals[RESULT*k+:RESULT] : '0;
        end
    end

    logic [8:0] number;
    logic signed [SUM-1:0] fc, gc;
    logic signed [8:0] s2c;
    logic c, is_last_core;

    assign {c, gc, fc} = leaving[RESULT-1:0];
    // s2 = 2 g + 1
    assign s2c = (9'(gc) <<< 1) + (!c ? 9'sd0 : is_negated ? -9'sd1 : 9'sd1);
    assign product_data = {number, s2c, 8'(fc)};
    assign product_last = &number;
    assign is_last_core = &(number | 9'(ROWS - 1));

    always_ff @(posedge clk) begin
        leaving <= last2 ? totals : leaving >> RESULT;
        if (product_valid) number <= product_last ? '0 : number + 9'(ROWS) + 9'(is_last_core);
        product_valid <= last2 || product_valid && !is_last_core;
        if (reset) {number, product_valid} <= '0;
    end
endmodule
