// GenerateC: the first kappa distinct indices in SHAKE256 of a message and 512 rounded values.
// The message is absorbed once, however many attempts follow. The values may come before it.
module challenge #(
    parameter int SET = 1
) (
    input  logic       clk,
    input  logic       reset,
    input  logic       message_valid,
    output logic       message_ready,
    input  logic [7:0] message_data,
    input  logic       message_last,   // a transfer with no byte, which ends the message
    input  logic       rounded_valid,
    input  logic [6:0] rounded_data,
    output logic       index_valid,
    output logic [8:0] index_data,
    output logic       index_last,
    input  logic       next_valid,     // after the last index, and before further values
    input  logic       next_data       // 1 to keep the message
);
    `include "parameters.svh"
    `include "shake_commands.svh"
    localparam int PACKED_BYTES = 64 * P_BITS;

    localparam logic [2:0] CLEARING = 0, MESSAGE = 1, VALUES = 2, DRAWING = 3, DONE = 4, RETURNING = 5;
    logic [2:0] state;

    // The values are packed into a queue, which fills while Keccak is busy.
    (* ram_style = "distributed" *) logic [7:0] queue[PACKED_BYTES];
    logic [8:0] received, queued, absorbed;
    logic [6:0] pending;
    logic [2:0] pending_bits;
    logic [3:0] bits;
    logic [14:0] merged;

    assign merged = 15'(rounded_data) << pending_bits | 15'(pending);
    assign bits = 4'(pending_bits) + 4'(P_BITS);

    always_ff @(posedge clk) begin
        if (rounded_valid) begin
            received <= received + 1'b1;
            pending <= bits[3] ? merged[14:8] : merged[6:0];
            pending_bits <= bits[2:0];
            if (bits[3]) begin
                queue[queued] <= merged[7:0];
                queued <= queued + 1'b1;
            end
        end
        if (reset || next_valid) {received, queued, pending, pending_bits} <= '0;
    end

    logic [2:0] command;
    logic [7:0] digest_data, low_byte;
    logic command_valid, command_ready, digest_valid, is_absorbed;

    assign is_absorbed = absorbed == 9'(PACKED_BYTES);
    assign message_ready = state == MESSAGE && command_ready;

    always_comb
        case (state)
            CLEARING:  {command_valid, command} = {1'b1, START};
            MESSAGE:   {command_valid, command} = {message_valid, message_last ? SAVE : ABSORB};
            VALUES:    {command_valid, command} = is_absorbed ? {1'b1, FINISH} : {absorbed != queued, ABSORB};
            DRAWING:   {command_valid, command} = {1'b1, SQUEEZE};
            RETURNING: {command_valid, command} = {1'b1, RESTORE};
            default:   {command_valid, command} = {1'b0, SQUEEZE};
        endcase

    shake hash (
        .clk, .reset, .command_valid, .command_ready, .digest_valid, .digest_data,
        .command_data({command, state == MESSAGE ? message_data : queue[absorbed]})
    );

    // A bit for each index that was drawn. The arrival of the 512 values clears them.
    (* ram_style = "distributed" *) logic taken[512];
    logic [8:0] candidate, place;
    logic [5:0] drawn;
    logic has_low_byte, has_candidate, is_new;

    assign candidate = {digest_data[0], low_byte};
    assign has_candidate = state == DRAWING && digest_valid && has_low_byte;
    assign place = state == DRAWING ? candidate : received;
    assign is_new = has_candidate && !taken[place];

    always_ff @(posedge clk) begin
        if (rounded_valid || has_candidate) taken[place] <= has_candidate;
        if (digest_valid) {low_byte, has_low_byte} <= {digest_data, !has_low_byte};
        if (is_new) drawn <= drawn + 1'b1;
        if (state != DRAWING) {drawn, has_low_byte} <= '0;
        {index_valid, index_data, index_last} <= {is_new && !reset, candidate, drawn == 6'(KAPPA - 1)};

        if (state != VALUES) absorbed <= '0;
        if (command_valid && command_ready)
            case (command)
                START: state <= MESSAGE;
                SAVE, RESTORE: state <= VALUES;
                ABSORB: if (state == VALUES) absorbed <= absorbed + 1'b1;
                FINISH: state <= DRAWING;
                default: ;
            endcase
        if (is_new && drawn == 6'(KAPPA - 1)) state <= DONE;
        if (next_valid) state <= next_data ? RETURNING : CLEARING;
        if (reset) state <= CLEARING;
    end
endmodule
