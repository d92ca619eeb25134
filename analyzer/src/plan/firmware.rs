//! Getting a scenario's firmware and device, and running it from reset to `main`.

use avrct_sim::firmware::Firmware;
use avrct_sim::{Chip, Device, Fault, Target};

use super::device::{choose_device, find_device, resize, set_clock};
use super::{Overrides, Stub, symbols};
use crate::Result;
use crate::base::files;
use crate::build::Recipe;
use crate::code::describe_fault;
use crate::code::profile::Profiler;
use crate::scenario::call::split_call;
use crate::scenario::schema::{BuildKeys, Name};
use crate::scenario::value::TomlValue;
use crate::scenario::{Scenario, is_buildable};

/// A scenario's firmware.
pub struct Loaded {
    /// The ELF file.
    pub elf: Vec<u8>,
    /// What it holds.
    pub firmware: Firmware,
    /// The device, with any change to its SRAM.
    pub device: Device,
    /// The flags that `[build]` gave the compiler.
    pub flags: Option<Vec<String>>,
}

/// Builds or reads a scenario's firmware, and checks that it suits the device.
pub fn load_firmware(scenario: &Scenario, overrides: &Overrides) -> Result<Loaded> {
    let (keys, source) = (&scenario.keys, &*scenario.source);
    let stated = match (&overrides.device, &keys.device) {
        (Some(name), _) => Some(find_device(name)?),
        (None, Some(name)) => Some(find_device(name.get_ref()).map_err(|error| source.blame(name, error))?),
        (None, None) => None,
    };
    let device_advice = "add `device = \"atxmega128a1\"`, or give --device".to_owned();
    let mut flags = None;
    let (elf, label, span) = match (&keys.firmware, &keys.build) {
        (Some(path), None) if is_buildable(path.get_ref().as_ref()) => {
            let advice = format!("write `build.sources = [{:?}]`, with a `device`", path.get_ref());
            return Err(source.error(path, format!("{path} is not linked firmware")).help(advice));
        }
        (Some(path), None) => {
            let elf = files::read(&source.folder.join(path.get_ref()))
                .map_err(|error| source.blame(path, error))?;
            (elf, path.get_ref().as_str(), path.span())
        }
        (None, Some(build)) => {
            let device = stated.ok_or_else(|| {
                source.error(build, "[build] needs to know the device").help(device_advice.clone())
            })?;
            let recipe = recipe(scenario, build.get_ref(), resize(scenario, device)?)?;
            flags = Some(recipe.shown_flags());
            (recipe.build().map_err(|error| source.blame(build, error))?, "the built firmware", build.span())
        }
        (Some(path), Some(_)) => return Err(source.error(path, "give `firmware` or `[build]`, not both")),
        (None, None) => return Err(source.general_error("there is neither `firmware` nor `[build]`")),
    };
    let refuse = |cause: &dyn std::fmt::Display| {
        source.error(&Name::new(span.clone(), String::new()), format!("{label}: {cause}"))
    };
    let firmware = Firmware::parse(&elf).map_err(|cause| refuse(&cause))?;
    let device = choose_device(stated, &firmware, &refuse, &device_advice)?;
    let device = set_clock(scenario, overrides, resize(scenario, device)?)?;
    firmware.check_device(&device).map_err(|cause| refuse(&cause))?;
    Ok(Loaded { elf, firmware, device, flags })
}

fn recipe(scenario: &Scenario, build: &BuildKeys, device: Device) -> Result<Recipe> {
    let (keys, source) = (&scenario.keys, &*scenario.source);
    for name in &build.sources {
        let path = source.folder.join(name.get_ref());
        std::fs::File::open(&path)
            .map_err(|cause| source.error(name, format!("cannot read {name}: {cause}")))?;
    }
    let mut flags = build.flags.clone();
    if let Some(defines) = &build.defines {
        let advice = "write `defines = { NAME = 1, OTHER = \"text\" }` or `defines = [\"NAME=1\"]`";
        let options = define_options(defines.get_ref());
        flags.extend(
            options.ok_or_else(|| source.error(defines, "cannot read `defines`").help(advice.to_owned()))?,
        );
    }
    let called = keys.step.iter().filter_map(|step| Some(split_call(step.call.get_ref()).ok()?.0));
    let objects = keys.data.values().filter_map(|data| data.symbol.as_ref());
    let named = objects.chain(keys.stub.keys()).map(|name| name.get_ref().as_str());
    let keep = called.chain(named).map(str::to_owned).collect();
    let stubs = keys.stub.keys().map(|name| name.get_ref().clone()).collect();
    let sources = build.sources.iter().map(|name| name.get_ref().clone()).collect();
    Ok(Recipe {
        toolchain: build.toolchain,
        device,
        folder: source.folder.clone(),
        sources,
        flags,
        keep,
        stubs,
    })
}

fn define_options(defines: &TomlValue) -> Option<Vec<String>> {
    let named = |(name, value): (&String, &TomlValue)| match value {
        TomlValue::Int(number) => Some(format!("-D{name}={number}")),
        TomlValue::Text(text) => Some(format!("-D{name}={text}")),
        TomlValue::Bool(defined) => Some(format!("-{}{name}", if *defined { 'D' } else { 'U' })),
        _ => None,
    };
    let listed =
        |value: &TomlValue| if let TomlValue::Text(text) = value { Some(format!("-D{text}")) } else { None };
    match defines {
        TomlValue::Table(table) => table.iter().map(named).collect(),
        TomlValue::List(list) => list.iter().map(listed).collect(),
        _ => None,
    }
}

/// A programmed chip, whose stack must stay above the static data.
pub(crate) fn power_on(firmware: &Firmware, device: Device) -> Chip {
    let mut machine = Chip::new(device, firmware);
    machine.watch(&firmware.functions.all().iter().map(|function| function.range.start).collect::<Vec<_>>());
    machine.limit_stack(static_end(firmware, &device));
    machine
}

/// The address after the static data in SRAM.
pub(super) fn static_end(firmware: &Firmware, device: &Device) -> u32 {
    firmware.static_data.iter().map(|range| range.end).fold(device.sram_start, u32::max)
}

/// Runs the start-up code, so that `.data` and `.bss` are ready.
pub(super) fn boot(
    scenario: &Scenario,
    firmware: &Firmware,
    device: Device,
    stubs: &mut [Stub],
    limit: u64,
) -> Result<Chip> {
    let main = symbols::code_address(firmware, "main").map_err(|error| {
        scenario.source.general_error(format_args!("steps are called from the start of `main`, but {error}"))
    })?;
    let mut machine = power_on(firmware, device);
    machine.trap(main, true);
    let mut profiler = Profiler::new(&firmware.functions, None, &machine);
    let describe = |fault: Fault, profiler: &Profiler, machine: &Chip| {
        let context = format!("{}: start-up code faulted before `main`", scenario.title());
        describe_fault(
            &scenario.source.folder,
            firmware,
            machine,
            &context,
            &fault,
            profiler.call_sites_of(&fault),
        )
    };
    stubs.iter().for_each(|stub| machine.trap(stub.address, true));
    loop {
        if let Err(fault) = machine.run(&mut profiler, limit) {
            return Err(describe(fault, &profiler, &machine));
        }
        let pc = machine.pc();
        let Some(stub) = stubs.iter_mut().find(|stub| stub.address == pc && pc != main) else { break };
        stub.ran_before_main = true;
        machine.trap(pc, false);
    }
    machine.trap(main, false);
    let stack_start = device.architecture().stack_start(machine.sp());
    // Firmware that was linked for the real part has put its stack below what `ram` adds.
    if let Some(real) = Device::named(device.name).filter(|real| stack_start <= real.sram_end()) {
        let added = device.sram_bytes.saturating_sub(real.sram_bytes);
        if scenario.keys.build.is_none() {
            machine.set_sp(machine.sp() + added);
        }
    }
    // Entries go between the static data and the stack, so a stack in another memory moves to SRAM.
    if device.data_memories().skip(1).any(|(memory, _)| (memory.start..=memory.end).contains(&stack_start)) {
        machine.set_sp(device.sram_end());
    }
    Ok(machine)
}
