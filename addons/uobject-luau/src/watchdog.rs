//! One thread that interrupts the calls that take too long, so that the others need not look at a clock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use mlua::InterruptHandle;
use parking_lot::Mutex;

/// Time is counted in ticks, so a process that was suspended or stopped in a debugger loses only one.
const TICK: Duration = Duration::from_millis(20);

/// What one Luau state shares with the watchdog.
#[derive(Default)]
pub(crate) struct Watch {
    /// Rises as an outermost call begins and as it ends, so it is odd during one.
    call: AtomicU64,
    overdue: AtomicU64,
    interrupt: OnceLock<InterruptHandle>,
}

struct Watched {
    watch: Weak<Watch>,
    limit: Duration,
    call: u64,
    spent: Duration,
}

/// `None` while the thread is not running.
static WATCHED: Mutex<Option<Vec<Watched>>> = Mutex::new(None);

impl Watch {
    pub fn start(self: &Arc<Self>, interrupt: InterruptHandle, limit: Duration) -> std::io::Result<()> {
        self.interrupt.get_or_init(|| interrupt);
        let mut all = WATCHED.lock();
        if all.is_none() {
            std::thread::Builder::new().name("uobject-luau watchdog".into()).spawn(keep_watch)?;
        }
        all.get_or_insert_default().push(Watched {
            watch: Arc::downgrade(self),
            limit,
            call: 0,
            spent: Duration::ZERO,
        });
        Ok(())
    }

    /// Notes the beginning or end of a call. Only the thread that holds the state's lock writes this.
    #[inline]
    pub fn turn(&self) {
        self.call.store(self.call.load(Relaxed) + 1, Relaxed);
    }

    /// An overdue call is interrupted at each further step, so that `pcall` cannot keep it going.
    pub fn interrupts(&self) -> bool {
        self.overdue.load(Relaxed) == self.call.load(Relaxed) && self.interrupt.get().is_some_and(InterruptHandle::arm)
    }
}

fn keep_watch() {
    loop {
        std::thread::sleep(TICK);
        let mut all = WATCHED.lock();
        all.iter_mut().for_each(|all| all.retain_mut(Watched::tick));
        if all.take_if(|all| all.is_empty()).is_some() {
            return;
        }
    }
}

impl Watched {
    /// Says whether its state still exists.
    fn tick(&mut self) -> bool {
        let Some(watch) = self.watch.upgrade() else { return false };
        let call = watch.call.load(Relaxed);
        self.spent = if call == self.call && call % 2 == 1 { self.spent + TICK } else { Duration::ZERO };
        self.call = call;
        if self.spent >= self.limit.max(TICK) {
            watch.overdue.store(call, Relaxed);
            watch.interrupts();
        }
        true
    }
}
