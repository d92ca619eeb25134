//! The call stack, rebuilt from retired instructions.

use avrct_sim::firmware::Functions;
use avrct_sim::{Retired, Target, Transfer};

/// A function that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    /// An index into [`Functions::all`].
    pub function: u32,
    /// The address of the instruction that led here.
    pub from: u32,
    /// The stack pointer on entry, just below the return address.
    pub sp: u32,
    /// Whether it was jumped or fallen into, and so shares the return address of the frame below.
    pub tail: bool,
}

impl Frame {
    /// The frame at the first instruction of a call from outside.
    pub fn first(functions: &Functions, target: &impl Target) -> Self {
        Self { function: functions.index_at(target.pc()), from: 0, sp: target.sp(), tail: false }
    }

    /// The frame that would start where an instruction has led.
    #[inline(always)]
    fn after(functions: &Functions, retired: &Retired) -> Self {
        Self { function: functions.index_at(retired.next), from: retired.pc, sp: retired.sp, tail: false }
    }
}

/// A stack of frames, however it is kept.
pub(crate) trait Frames {
    /// From the innermost.
    fn downward(&self) -> impl Iterator<Item = &Frame>;

    fn enter(&mut self, frame: Frame);

    fn leave(&mut self);

    /// Leaves any number of frames, and then enters at most one. No `from` has a say in which.
    fn follow_transfer(&mut self, functions: &Functions, retired: &Retired) {
        let (frame, Retired { transfer, next, .. }) = (Frame::after(functions, retired), *retired);
        match transfer {
            // Compilers make room on the stack by calling the next instruction.
            Transfer::Call if next == frame.from + 2 && frame.function == functions.index_at(frame.from) => {}
            Transfer::Call | Transfer::Interrupt => {
                // Code may have dropped a return address without returning.
                self.leave_while(|top| top.sp <= frame.sp);
                self.enter(frame);
            }
            Transfer::Return => {
                self.leave_while(|top| top.sp < frame.sp);
                self.jump(frame);
            }
            Transfer::Next | Transfer::Jump => self.jump(frame),
        }
    }

    /// Arrives in a function without a call: back in one that jumped away, or in a tail call.
    fn jump(&mut self, frame: Frame) {
        let Some(&Frame { sp, .. }) = self.downward().next() else { return };
        if self.downward().take_while(|other| other.sp == sp).any(|other| other.function == frame.function) {
            self.leave_while(|top| top.function != frame.function);
        } else {
            self.enter(Frame { sp, tail: true, ..frame });
        }
    }

    fn leave_while(&mut self, is_over: impl Fn(&Frame) -> bool) {
        while self.downward().next().is_some_and(&is_over) {
            self.leave();
        }
    }
}

#[derive(Clone)]
pub(crate) struct CallStack {
    /// From the outermost.
    frames: Vec<Frame>,
}

impl Frames for CallStack {
    fn downward(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().rev()
    }

    fn enter(&mut self, frame: Frame) {
        self.frames.push(frame);
    }

    fn leave(&mut self) {
        self.frames.pop();
    }
}

impl CallStack {
    /// The stack at the first instruction of a call from outside.
    pub fn new(functions: &Functions, target: &impl Target) -> Self {
        Self { frames: vec![Frame::first(functions, target)] }
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The addresses of the calls and jumps that led to the running function, innermost first.
    pub fn call_sites(&self) -> Vec<u32> {
        self.frames.iter().skip(1).rev().map(|frame| frame.from).collect()
    }

    /// The frames that have a return address of their own.
    pub fn called_frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter(|frame| !frame.tail)
    }

    #[inline(always)]
    pub fn follow(&mut self, functions: &Functions, retired: &Retired) {
        if !self.follow_usual(functions, retired) {
            self.follow_unusual(functions, retired);
        }
    }

    /// Deals with a plain call, a plain return, or a step within a function. Says whether it was one.
    /// It calls nothing, so the fast path can inline it.
    #[inline(always)]
    pub fn follow_usual(&mut self, functions: &Functions, retired: &Retired) -> bool {
        let frame = Frame::after(functions, retired);
        let has_room = self.frames.len() != self.frames.capacity();
        match (retired.transfer, &self.frames[..]) {
            (Transfer::Return, [.., caller, top])
                if top.sp < frame.sp && frame.sp <= caller.sp && caller.function == frame.function =>
            {
                self.frames.pop();
            }
            (Transfer::Call, [.., top])
                if top.sp > frame.sp && top.function != frame.function && has_room =>
            {
                self.frames.push(frame);
            }
            (Transfer::Next | Transfer::Jump, [.., top]) if top.function == frame.function => {}
            _ => return false,
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn follow_unusual(&mut self, functions: &Functions, retired: &Retired) {
        self.follow_transfer(functions, retired);
    }
}
