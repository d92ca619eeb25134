//! The call stack, rebuilt from retired instructions.

use avrct_sim::firmware::Functions;
use avrct_sim::{Retired, Transfer};

/// A function that is running.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    /// An index into [`Functions::all`].
    pub function: u32,
    /// The address of the instruction that led here.
    pub from: u32,
    /// The stack pointer on entry, just below the return address.
    pub sp: u32,
    /// Whether it was jumped or fallen into, and so shares the return address of the frame below.
    pub tail: bool,
    /// The cycle on which it was entered.
    pub entered: u64,
}

impl Frame {
    /// The frame that would start where an instruction has led.
    #[inline(always)]
    fn after(functions: &Functions, retired: &Retired) -> Self {
        let function = functions.index_at(retired.next);
        Self { function, from: retired.pc, sp: retired.sp, tail: false, entered: retired.cycle }
    }
}

/// Hears of each frame as it comes and goes.
pub(crate) trait Listener {
    fn enter(&mut self, _frame: &Frame) {}
    /// `caller` is the function of the frame below.
    fn leave(&mut self, _frame: &Frame, _caller: Option<u32>, _cycle: u64) {}
}

impl Listener for () {}

#[derive(Clone)]
pub(crate) struct CallStack {
    /// From the outermost.
    frames: Vec<Frame>,
}

impl CallStack {
    /// The stack at the first instruction of a call from outside.
    pub fn new(
        functions: &Functions,
        pc: u32,
        sp: u32,
        cycle: u64,
        listener: &mut (impl Listener + ?Sized),
    ) -> Self {
        let frame = Frame { function: functions.index_at(pc), from: 0, sp, tail: false, entered: cycle };
        listener.enter(&frame);
        Self { frames: vec![frame] }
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
    pub fn follow(
        &mut self,
        functions: &Functions,
        retired: &Retired,
        listener: &mut (impl Listener + ?Sized),
    ) {
        if !self.follow_usual(functions, retired, listener) {
            self.change_function(functions, retired, listener);
        }
    }

    /// The same for several.
    pub fn follow_all(
        &mut self,
        functions: &Functions,
        mut retired: &[Retired],
        listener: &mut (impl Listener + ?Sized),
    ) {
        while let [unusual, rest @ ..] = self.follow_while_usual(functions, retired, listener) {
            self.change_function(functions, unusual, listener);
            retired = rest;
        }
    }

    /// Gives what is left. It calls nothing and is not inlined, so the compiler keeps all in registers.
    #[inline(never)]
    fn follow_while_usual<'r>(
        &mut self,
        functions: &Functions,
        mut retired: &'r [Retired],
        listener: &mut (impl Listener + ?Sized),
    ) -> &'r [Retired] {
        while let [first, rest @ ..] = retired
            && self.follow_usual(functions, first, listener)
        {
            retired = rest;
        }
        retired
    }

    /// Deals with a plain call, a plain return, or a step within a function. Says whether it was one.
    #[inline(always)]
    fn follow_usual(
        &mut self,
        functions: &Functions,
        retired: &Retired,
        listener: &mut (impl Listener + ?Sized),
    ) -> bool {
        let frame = Frame::after(functions, retired);
        let has_room = self.frames.len() != self.frames.capacity();
        match (retired.transfer, &self.frames[..]) {
            (Transfer::Return, [.., caller, top])
                if top.sp < frame.sp && frame.sp <= caller.sp && caller.function == frame.function =>
            {
                listener.leave(top, Some(frame.function), retired.cycle);
                self.frames.pop();
            }
            (Transfer::Call, [.., top])
                if top.sp > frame.sp && top.function != frame.function && has_room =>
            {
                self.frames.push(frame);
                listener.enter(&frame);
            }
            (Transfer::Next | Transfer::Jump, [.., top]) if top.function == frame.function => {}
            _ => return false,
        }
        true
    }

    #[cold]
    #[inline(never)]
    fn change_function(
        &mut self,
        functions: &Functions,
        retired: &Retired,
        listener: &mut (impl Listener + ?Sized),
    ) {
        let (frame, Retired { transfer, next, .. }) = (Frame::after(functions, retired), *retired);
        match transfer {
            // Compilers make room on the stack by calling the next instruction.
            Transfer::Call if next == frame.from + 2 && frame.function == functions.index_at(frame.from) => {}
            Transfer::Call | Transfer::Interrupt => {
                // Code may have dropped a return address without returning.
                self.leave_while(frame.entered, listener, |top| top.sp <= frame.sp);
                self.enter(frame, listener);
            }
            Transfer::Return => {
                self.leave_while(frame.entered, listener, |top| top.sp < frame.sp);
                self.jump(frame, listener);
            }
            Transfer::Next | Transfer::Jump => self.jump(frame, listener),
        }
    }

    /// Arrives in a function without a call: back in one that jumped away, or in a tail call.
    #[inline(always)]
    fn jump(&mut self, frame: Frame, listener: &mut (impl Listener + ?Sized)) {
        let Some(&Frame { sp, .. }) = self.frames.last() else { return };
        let mut same_call = self.frames.iter().rev().take_while(|other| other.sp == sp);
        if same_call.any(|other| other.function == frame.function) {
            self.leave_while(frame.entered, listener, |top| top.function != frame.function);
        } else {
            self.enter(Frame { sp, tail: true, ..frame }, listener);
        }
    }

    #[inline(always)]
    fn enter(&mut self, frame: Frame, listener: &mut (impl Listener + ?Sized)) {
        listener.enter(&frame);
        self.frames.push(frame);
    }

    #[inline(always)]
    pub fn leave_while(
        &mut self,
        cycle: u64,
        listener: &mut (impl Listener + ?Sized),
        is_over: impl Fn(&Frame) -> bool,
    ) {
        while let Some(frame) = self.frames.pop_if(|top| is_over(top)) {
            listener.leave(&frame, self.frames.last().map(|caller| caller.function), cycle);
        }
    }
}
