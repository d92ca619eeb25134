// SHAKE256, a byte a cycle between permutations. It can return to a saved point of its input.
module shake (
    input  logic        clk,
    input  logic        reset,
    input  logic        command_valid,
    output logic        command_ready,
    input  logic [10:0] command_data,   // a command of shake_commands.svh, and the byte for ABSORB
    output logic        digest_valid,   // the cycle after a SQUEEZE
    output logic [ 7:0] digest_data
);
    `include "shake_commands.svh"
    localparam logic [7:0] LAST_POSITION = 135;

    logic [2:0] command;
    logic [7:0] position, saved_position, state_byte;
    logic busy, is_padding, obeys, moves_on;

    assign command = command_data[10:8];
    assign command_ready = !busy && !is_padding;
    assign obeys = command_valid && command_ready;
    assign moves_on = is_padding || obeys && (command == ABSORB || command == SQUEEZE);

    keccak permutation (
        .clk, .reset, .busy, .position, .state_byte,
        .clear(obeys && command == START),
        .save(obeys && command == SAVE),
        .restore(obeys && command == RESTORE),
        .permute(moves_on && position == LAST_POSITION),
        .write(is_padding || obeys && (command == ABSORB || command == FINISH)),
        .added_byte(is_padding ? 8'h80 : command == FINISH ? 8'h1F : command_data[7:0])
    );

    always_ff @(posedge clk) begin
        if (moves_on) position <= position == LAST_POSITION ? '0 : position + 1'b1;
        if (obeys && command == START) position <= '0;
        if (obeys && command == SAVE) saved_position <= position;
        if (obeys && command == RESTORE) position <= saved_position;
        if (obeys && command == FINISH) position <= LAST_POSITION;
        is_padding   <= !reset && obeys && command == FINISH;
        digest_valid <= !reset && obeys && command == SQUEEZE;
        digest_data  <= state_byte;
    end
endmodule
