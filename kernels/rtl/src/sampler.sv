// The signer's randomness: Gaussian samples, and a new byte of coins in each cycle.
// Each user has bits of Trivium's output to itself, and what it does not use in a cycle is lost.
module sampler #(
    parameter int SET       = 1,
    parameter int BERNOULLI = 0   // 0 for the CDT sampler, or 1 or 2 Bernoulli samplers for BLISS-I
) (
    input  logic               clk,
    input  logic               reset,
    input  logic               seed_valid,
    input  logic        [127:0] seed_data,
    output logic        [  7:0] coins,         // random from the first sample on
    output logic               sample_valid,
    input  logic               sample_ready,
    output logic signed [ 12:0] sample_data
);
    logic [47:0] random;
    logic is_running, hold;

    trivium #(.WIDTH(48)) generator (
        .clk, .reset, .seed_valid, .seed_data, .random_valid(is_running), .random_data(random)
    );
    assign coins = random[47:40];
    assign hold  = reset || !is_running;

    if (BERNOULLI == 0) begin : cdt
        logic unused_ready1, unused_ready2;
        wire unused_bits = ^random[39:34];

        cdt_sampler #(.SET(SET)) core (
            .clk, .reset(hold),
            .random1_data(random[16:0]), .random1_ready(unused_ready1),
            .random2_data(random[33:17]), .random2_ready(unused_ready2),
            .sample_valid, .sample_ready, .sample_data
        );
    end else if (SET == 1 && BERNOULLI <= 2) begin : bernoulli
        logic [BERNOULLI-1:0] valid;
        logic [13*BERNOULLI-1:0] samples;
        wire unused_bits = ^random[39:18*BERNOULLI];
        // They take strict turns. A sample's time depends on its value, so the first to finish would be biased.
        logic turn;

        for (genvar i = 0; i < BERNOULLI; i++) begin : lane
            bernoulli_sampler core (
                .clk, .reset(hold), .random_data(random[18*i+:18]), .sample_valid(valid[i]),
                .sample_ready(sample_ready && turn == 1'(i)), .sample_data(samples[13*i+:13])
            );
        end
        assign sample_valid = turn ? valid[BERNOULLI-1] : valid[0];
        assign sample_data  = turn ? samples[13*(BERNOULLI-1)+:13] : samples[12:0];

        always_ff @(posedge clk) turn <= !hold && BERNOULLI == 2 && turn != (sample_valid && sample_ready);
    end else begin : unsupported
        $error("BERNOULLI must be 0, or 1 or 2 with SET = 1");
    end
endmodule
