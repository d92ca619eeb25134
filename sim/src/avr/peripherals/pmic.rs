//! The XMEGA's programmable multilevel interrupt controller.

const STATUS: u8 = 0;
const PRIORITY: u8 = 1;

/// CTRL.IVSEL, which CCP protects.
const BOOT_VECTORS: u8 = 0x40;
const ROUND_ROBIN: u8 = 0x80;

/// STATUS and CTRL both have one bit for each level, from bit 0 for low.
#[derive(Clone, Default, PartialEq, Eq)]
pub(in crate::avr) struct Pmic {
    executing: u8,
    priority: u8,
    control: u8,
}

impl Pmic {
    /// An ATmega has no controller: it acts as one that always accepts the low level.
    pub fn always_open() -> Self {
        Self { control: 1, ..Self::default() }
    }

    pub fn read(&self, offset: u8) -> u8 {
        match offset {
            STATUS => self.executing,
            PRIORITY => self.priority,
            _ => self.control,
        }
    }

    pub fn write(&mut self, offset: u8, value: u8, unlocked: bool) {
        match offset {
            STATUS => {}
            PRIORITY => self.priority = value,
            _ => {
                let vectors = if unlocked { value } else { self.control };
                self.control = value & 0x87 | vectors & BOOT_VECTORS;
            }
        }
    }

    /// Whether the level is enabled, with no handler of that level or a higher one running.
    #[inline]
    pub fn accepts(&self, level: u8) -> bool {
        let bit = 1 << (level - 1);
        self.control & bit != 0 && self.executing < bit
    }

    pub fn enter(&mut self, level: u8) {
        self.executing |= 1 << (level - 1);
    }

    /// RETI ends the highest level that is running.
    pub fn leave(&mut self) {
        if let Some(highest) = self.executing.checked_ilog2() {
            self.executing &= !(1 << highest);
        }
    }

    /// Round-robin scheduling and INTPRI reorder the low level, which the model does not.
    pub fn has_moving_priorities(&self) -> bool {
        self.control & ROUND_ROBIN != 0 || self.priority != 0
    }

    pub fn vectors_in_boot_section(&self) -> bool {
        self.control & BOOT_VECTORS != 0
    }
}
