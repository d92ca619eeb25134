// One base sample: the number of thresholds above a uniform number, with a random sign.
//
// The number is drawn a byte at a time, as far as needed. Its first byte selects the thresholds that begin
// with the same one. Each later byte is held against those that are still tied, from the largest down.
// The first such comparison costs no cycle of its own, and it settles almost every sample.
module cdt_search #(
    parameter int SET = 1
) (
    input  logic               clk,
    input  logic               reset,
    input  logic        [16:0] random_data,    // a sign, a first byte and a later byte
    output logic               random_ready,   // this cycle uses them
    output logic        [10:0] digit_address,
    input  logic        [ 7:0] stored_digit,   // from the address of the cycle before
    output logic               sample_valid,
    input  logic               sample_ready,
    output logic signed [ 9:0] sample_data
);
    `include "parameters.svh"

    (* rom_style = "logic" *) logic [15:0] guide[256];
    (* rom_style = "logic" *) logic [28:0] rows[32];
    initial $readmemh({"rom/cdt_guide_", 8'(48 + SET), ".hex"}, guide);
    initial $readmemh({"rom/cdt_rows_", 8'(48 + SET), ".hex"}, rows);

    // Thresholds before `least` are above the number, and those from `limit` on are below it.
    logic [8:0] least, limit, cursor, next_cursor, following;
    logic [4:0] depth, next_depth;
    logic [7:0] uniform, digit;
    logic [15:0] interval;
    logic [8:0] row_first, row_end, magnitude;
    logic started, negative, is_empty, is_above, is_below, row_is_over, is_settled;
    logic restart, descend, advance;

    assign interval = guide[random_data[15:8]];
    assign {row_first, row_end} = rows[depth][17:0];
    assign digit = cursor >= row_first && cursor < row_end ? stored_digit : '0;
    assign following = cursor + 1'b1;

    assign is_empty = least == limit;
    assign is_above = !is_empty && digit > uniform;
    assign is_below = digit < uniform;
    assign row_is_over = is_below || following == limit;
    assign is_settled = is_empty
        || row_is_over && (is_above || is_below && cursor == least || depth == 5'(CDT_LAST_DEPTH));

    assign restart = !started || is_settled && (!sample_valid || sample_ready);
    assign descend = !is_settled && row_is_over;
    assign advance = !is_settled && !row_is_over;
    assign random_ready = restart || descend;

    assign next_depth = restart ? 5'd1 : depth + 5'(descend);
    assign next_cursor = restart ? 9'(interval[15:9]) : descend ? least : advance ? following : cursor;
    assign digit_address = rows[next_depth][28:18] + 11'(next_cursor);

    logic sample_is_negative;
    assign sample_data = sample_is_negative ? -(10'(magnitude)) : 10'(magnitude);

    always_ff @(posedge clk) begin
        depth  <= next_depth;
        cursor <= next_cursor;
        if (random_ready) uniform <= random_data[7:0];
        if (advance && is_above) least <= following;
        if (descend && is_below) limit <= cursor;
        if (sample_ready) sample_valid <= 1'b0;
        if (restart) begin
            magnitude <= is_above ? following : least;
            sample_is_negative <= negative;
            sample_valid <= started;
            {negative, least, limit} <= {random_data[16], 2'b0, interval};
        end
        started <= !reset;
        if (reset) sample_valid <= 1'b0;
    end
endmodule
