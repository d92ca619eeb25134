//! The interrupt controllers: the XMEGA's PMIC, the AVRxt's CPUINT, and the ATmega's lack of one.

use super::{Interrupt, IoAccess};
use crate::avr::{Controller, Device, PeripheralKind};

/// IVSEL, which CCP protects.
const BOOT_VECTORS: u8 = 0x40;
const ROUND_ROBIN: u8 = 0x80;
/// CPUINT's CVT, which CCP protects, and its LVL0RR.
const COMPACT_TABLE: u8 = 0x20;
const CPUINT_ROUND_ROBIN: u8 = 0x01;
/// The cycles for which an ATmega's IVCE lets IVSEL change.
const CHANGE_CYCLES: u64 = 4;

enum Role {
    Status,
    Priority,
    Control,
    HighVector,
}

#[derive(Clone, PartialEq, Eq)]
pub(in crate::avr) struct Pmic {
    kind: Controller,
    /// A bit for each level, from bit 0 for low. The PMIC's `control` enables them likewise.
    executing: u8,
    priority: u8,
    control: u8,
    /// CPUINT's one vector of the higher level.
    high_vector: u8,
    changeable_through: Option<u64>,
}

impl Pmic {
    pub fn new(device: &Device) -> Self {
        let kind = device.controller;
        Self { kind, executing: 0, priority: 0, control: 0, high_vector: 0, changeable_through: None }
    }

    fn role(&self, offset: u8) -> Role {
        match (self.kind, offset) {
            (Controller::Pmic, 0) | (Controller::Cpuint, 1) => Role::Status,
            (Controller::Pmic, 1) | (Controller::Cpuint, 2) => Role::Priority,
            (Controller::Cpuint, 3) => Role::HighVector,
            _ => Role::Control,
        }
    }

    pub fn read(&self, offset: u8) -> u8 {
        match self.role(offset) {
            Role::Status => self.executing,
            Role::Priority => self.priority,
            Role::Control => self.control,
            Role::HighVector => self.high_vector,
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, unlocked: bool) {
        match self.role(offset) {
            Role::Status => {}
            Role::Priority => self.priority = value,
            Role::HighVector => self.high_vector = value,
            Role::Control => {
                let (free, protected) = match self.kind {
                    Controller::Cpuint => (CPUINT_ROUND_ROBIN, BOOT_VECTORS | COMPACT_TABLE),
                    _ => (ROUND_ROBIN | 7, BOOT_VECTORS),
                };
                self.control = value & free | if unlocked { value } else { self.control } & protected;
            }
        }
    }

    /// An ATmega's IVCE and IVSEL.
    pub fn write_shared(&mut self, value: u8, access: &mut IoAccess) {
        for record in access.device.peripherals(PeripheralKind::MegaVectors) {
            let (change, select) = (record.bit("IVCE"), record.bit("IVSEL"));
            let Some(opens) = access.written(change, value) else { return };
            let through =
                std::mem::replace(&mut self.changeable_through, opens.then_some(access.now + CHANGE_CYCLES));
            if !opens && through >= Some(access.now) {
                access.follow(select, value, &mut self.control, BOOT_VECTORS);
            }
            access.kept = access.kept & !(change.1 | select.1)
                | if self.vectors_in_boot_section() { select.1 } else { 0 };
        }
    }

    pub fn level_of(&self, request: Interrupt) -> u8 {
        request.level
            + u8::from(request.level > 0 && request.vector == self.high_vector.into() && self.high_vector > 0)
    }

    /// Of two vectors of one level, the lower rank goes first. CPUINT starts after its priority.
    pub fn rank(&self, vector: u32) -> u8 {
        (vector as u8).wrapping_sub(if self.kind == Controller::Cpuint {
            self.priority.wrapping_add(1)
        } else {
            0
        })
    }

    /// Whether the level is enabled, with no handler of that level or a higher one running.
    #[inline]
    pub fn accepts(&self, level: u8) -> bool {
        let bit = 1 << (level - 1);
        (self.kind != Controller::Pmic || self.control & bit != 0) && self.executing < bit
    }

    /// Gives the place in the vector table.
    pub fn enter(&mut self, Interrupt { vector, level, .. }: Interrupt) -> u32 {
        if self.kind != Controller::Flag {
            self.executing |= 1 << (level - 1);
        }
        if self.kind != Controller::Cpuint {
            return vector;
        }
        if level == 1 && self.control & CPUINT_ROUND_ROBIN != 0 {
            self.priority = vector as u8;
        }
        // The compact table has reset, NMI, and one vector for each level from the top.
        if self.control & COMPACT_TABLE != 0 { 4 - u32::from(level) } else { vector }
    }

    /// RETI ends the highest level that is running.
    pub fn leave(&mut self) {
        if let Some(highest) = self.executing.checked_ilog2() {
            self.executing &= !(1 << highest);
        }
    }

    /// The PMIC's round robin and INTPRI reorder its low level, which the model does not.
    pub fn has_moving_priorities(&self) -> bool {
        self.kind == Controller::Pmic && (self.control & ROUND_ROBIN != 0 || self.priority != 0)
    }

    /// With its fuses as shipped, all of an AVRxt's flash is boot section, so its vectors stay where they are.
    pub fn vectors_in_boot_section(&self) -> bool {
        self.control & BOOT_VECTORS != 0 && self.kind != Controller::Cpuint
    }
}
