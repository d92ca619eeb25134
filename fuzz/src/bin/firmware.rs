//! Any bytes as an ELF or Intel HEX file.
#![no_main]

use avrct_analyzer::run::exec::Session;
use avrct_sim::Device;
use avrct_sim::firmware::Firmware;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let as_hex = |_| Firmware::parse_hex(&avrct_analyzer::base::files::decode_text(bytes));
    let Ok(firmware) = Firmware::parse(bytes).or_else(as_hex) else { return };
    for function in firmware.functions.all().iter().take(64) {
        assert!(function.range.start <= function.range.end);
        firmware.debug.frames(function.range.start);
        firmware.debug.prototype(function.range.start);
    }
    if let Some(device) = Device::all().find(|device| firmware.check_device(device).is_ok()) {
        let Ok(mut session) = Session::new(&firmware, device, 0) else { return };
        if let Err(fault) = session.run_slice(500) {
            assert!(!session.describe(&fault).to_string().is_empty());
        }
    }
});
