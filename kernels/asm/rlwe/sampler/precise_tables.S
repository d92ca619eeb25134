// The tables of c/samplers/knuth_yao.c and cdt_high.c.
#include "../../common/ring.inc"
#include "../../../tables/precise_samplers.inc"

.irp name, knuth_yao_first, knuth_yao_second, knuth_yao_columns, cdt_high_rows
.global \name
flash_table \name
    \name\()_list plain_bytes
end_table \name
.endr
