//! What makes a secret public: the markers of `avrct.h`, and `[[allow]]`.

pub(crate) mod allow;
pub(crate) mod marker;
mod ways_in;
