//! The BLISS engine in hardware, against the kernels and their models.
