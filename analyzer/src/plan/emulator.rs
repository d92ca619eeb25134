//! Refusing a run for whose emulator the process has too little address space.

use avrct_sim::Device;

use crate::base::text::{counted, thousands};
use crate::{Error, Result};

pub(super) fn check_room(device: Device) -> Result<()> {
    let threads = rayon::current_num_threads();
    let Some((fitting, bytes)) = device.architecture().emulator_shortage(threads) else { return Ok(()) };
    let problem = format!(
        "the emulator of the {} reserves {} MB of address space for each thread, and there is no room for {}",
        device.name,
        thousands(bytes as u64 >> 20),
        counted(threads as u64, "thread"),
    );
    let fewer = if fitting > 0 { format!("give `--jobs {fitting}`, or ") } else { String::new() };
    Err(Error::input(problem).help(format!("{fewer}raise `ulimit -v`; little of that space is ever used")))
}
