// Keccak-f[1600] on a state in LUT RAM, eight slices a cycle: 225 cycles for a permutation.
//
// A pass reads the lanes byte by byte, applies chi and iota of one round and theta of the next, and writes
// the RAM's other page. Pi is the wiring of those writes and rho their addresses. The first of the 25 passes
// has no chi, and the last has only chi and iota. Theta needs the slice before, so each pass starts with a
// cycle that only reads the last byte. A third page keeps a copy of the state.
module keccak (
    input  logic       clk,
    input  logic       reset,
    // At most one of these four starts a task, in a cycle that is not busy. A write may come with it.
    input  logic       clear,
    input  logic       save,
    input  logic       restore,
    input  logic       permute,
    output logic       busy,
    // While not busy: one byte of the rate, and what to add to it.
    input  logic [7:0] position,
    output logic [7:0] state_byte,
    input  logic       write,
    input  logic [7:0] added_byte
);
    // The rotation of lane x + 5 y, by FIPS 202, algorithm 2.
    function automatic integer rho(input integer lane);
        integer t, at;
        rho = 0;
        at  = 1;
        for (t = 0; t < 24; t = t + 1) begin
            if (at == lane) rho = (t + 1) * (t + 2) / 2 % 64;
            at = at / 5 + 5 * ((2 * (at % 5) + 3 * (at / 5)) % 5);
        end
    endfunction

    (* rom_style = "logic" *) logic [7:0] round_constants[256];
    initial $readmemh("rom/round_constants.hex", round_constants);

    logic clearing, saving, restoring, permuting, has_chi, has_theta, is_priming, page;
    logic [4:0] pass;
    logic [2:0] step;

    assign busy = clearing || saving || restoring || permuting;

    always_ff @(posedge clk) begin
        if (!busy) begin
            {clearing, saving, restoring, permuting} <= {clear, save, restore, permute};
            {has_chi, has_theta, is_priming, pass, step} <= {1'b0, permute, 1'b1, 5'd0, 3'd7};
        end else if (is_priming || step != 7) begin
            is_priming <= 1'b0;
            step <= step + 1'b1;
        end else begin
            {has_chi, has_theta, is_priming} <= {has_theta, has_theta && pass != 23, 1'b1};
            pass <= has_theta ? pass + 1'b1 : '0;
            if (!saving) page <= !page;
            if (!has_theta) {clearing, saving, restoring, permuting} <= '0;
        end
        if (reset) {clearing, saving, restoring, permuting, has_chi, has_theta, page, pass} <= '0;
    end

    logic [2:0] column;
    logic [1:0] read_page, write_page;
    logic [7:0] addend;
    logic [199:0] stored, chi;
    logic [39:0] parity, effect;
    logic [4:0] last_parity;

    assign column = busy ? step : position[2:0];
    assign read_page = restoring ? 2'd2 : {1'b0, page};
    assign write_page = saving ? 2'd2 : {1'b0, page != busy};
    assign addend = busy ? '0 : added_byte;
    assign state_byte = stored[{position[7:3], 3'b0}+:8];

    for (genvar x = 0; x < 5; x++) begin : sheet
        localparam int LEFT = (x + 4) % 5, RIGHT = (x + 1) % 5;

        assign parity[8*x+:8] = chi[8*x+:8] ^ chi[8*x+40+:8] ^ chi[8*x+80+:8] ^ chi[8*x+120+:8] ^ chi[8*x+160+:8];
        assign effect[8*x+:8] = parity[8*LEFT+:8] ^ {parity[8*RIGHT+:7], last_parity[RIGHT]};
        always_ff @(posedge clk) last_parity[x] <= parity[8*x+7];
    end

    for (genvar i = 0; i < 25; i++) begin : lane
        localparam int X = i % 5, Y = i / 5;
        localparam int NEXT = (X + 1) % 5 + 5 * Y, SECOND = (X + 2) % 5 + 5 * Y;
        localparam int SOURCE = (X + 3 * Y) % 5 + 5 * X;
        localparam int BYTES = rho(SOURCE) / 8, BITS = rho(SOURCE) % 8;
        localparam logic IS_RATE = i < 17;

        logic [7:0] theta, moved, kept, result;
        logic enable;

        assign chi[8*i+:8] = stored[8*i+:8] ^ (has_chi ? ~stored[8*NEXT+:8] & stored[8*SECOND+:8] : '0)
            ^ (i == 0 ? round_constants[{pass, step}] : '0);
        assign theta = chi[8*SOURCE+:8] ^ effect[8*(SOURCE%5)+:8];
        assign moved = theta << BITS | theta >> 8 - BITS;
        assign kept = clearing ? '0 : chi[8*i+:8] ^ (IS_RATE ? addend : '0);
        assign result = has_theta ? moved : kept;
        assign enable = busy ? !is_priming : IS_RATE && write && position[7:3] == 5'(i);

        // The bits that rho carries out of a byte belong to the next one, so they have a RAM of their own.
        for (genvar carry = 0; carry <= (BITS > 0 ? 1 : 0); carry++) begin : part
            localparam int LOW = carry == 1 ? 0 : BITS, WIDTH = carry == 1 ? BITS : 8 - BITS;

            logic [WIDTH-1:0] bits[32];
            logic [2:0] target;

            assign target = has_theta ? step + 3'(BYTES + carry) : column;
            assign stored[8*i+LOW+:WIDTH] = bits[{read_page, column}];
            always_ff @(posedge clk) if (enable) bits[{write_page, target}] <= result[LOW+:WIDTH];
        end
    end
endmodule
