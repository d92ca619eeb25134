// What a command of `shake` has above its byte.
localparam logic [2:0] START = 0, ABSORB = 1, SAVE = 2, RESTORE = 3, FINISH = 4, SQUEEZE = 5;
