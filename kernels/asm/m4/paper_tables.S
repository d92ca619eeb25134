// The tables of the C files that follow de Clercq et al. (2015).
#include "common.inc"
#include "../../tables/m4_paper.inc"
#include "../../tables/precise_samplers.inc"
#include "../../tables/psi_powers.inc"

.macro global_table name, list, directive
    .global \name
    table \name
    \list \directive
    end \name
.endm

global_table knuth_yao_first, knuth_yao_first_list, .byte
global_table knuth_yao_second, knuth_yao_second_list, .byte
global_table knuth_yao_words, knuth_yao_words_list, .word
global_table knuth_yao_short_columns, knuth_yao_short_columns_list, .byte
global_table layer_roots, psi_square_chain, .hword
global_table inverse_layer_roots, inverse_psi_square_chain, .hword
global_table public_polynomial, public_values_interleaved, .hword
