//! Lattice cryptography kernels, their table generators and reference models.
//!
//! This crate is internal to `avrct` and has no stable API.
