//! ML-KEM and ML-DSA on the simulated chip, against the standards.
