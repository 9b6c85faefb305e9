//! What the frame loop needs from the world outside.

use std::any::Any;
use std::sync::LazyLock;
use std::time::Duration;

use crate::clock::Instant;
use crate::error::Result;

/// The clock, input, physics and screen of a [`Director`](super::Director), listed in the order of a frame.
///
/// By default the clock is the system's and the rest does nothing. No object is borrowed while these
/// run. An error cuts the frame short and is passed on; the director can still run the next.
///
/// ```
/// use uobject::frame::{Backend, Director};
///
/// struct Window {
///     frames_shown: u32,
/// }
///
/// impl Backend for Window {
///     fn present(&mut self) -> uobject::Result<()> {
///         self.frames_shown += 1;
///         Ok(())
///     }
/// }
///
/// let mut window = Window { frames_shown: 0 };
/// Director::step_with(&mut window, 1.0 / 60.0)?;
/// assert_eq!(window.frames_shown, 1);
/// # uobject::Result::<()>::Ok(())
/// ```
pub trait Backend {
    /// The time since any fixed moment. A frame that is stepped by hand does not ask.
    fn now(&mut self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    /// Reads input and acts on it, also while the director is paused.
    #[doc(alias = "pollEvents")]
    fn input(&mut self) -> Result<()> {
        Ok(())
    }

    /// Clears the canvas.
    fn clear(&mut self) -> Result<()> {
        Ok(())
    }

    /// Advances physics by `delta` seconds of scaled time, which is 0 while the director is paused.
    fn physics(&mut self, delta: f32) -> Result<()> {
        let _ = delta;
        Ok(())
    }

    /// What nodes [draw](super::Draw) on.
    fn canvas(&mut self) -> Canvas<'_> {
        Canvas::default()
    }

    /// Shows what was drawn.
    #[doc(alias = "swapBuffers")]
    fn present(&mut self) -> Result<()> {
        Ok(())
    }

    /// Waits until the next frame is due.
    ///
    /// # Panics
    /// By default in a browser, which cannot sleep. There, call [`step_with`](super::Director::step_with) from each
    /// animation frame.
    fn sleep(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}

/// The back end that has a clock and nothing else.
#[derive(Clone, Copy, Debug, Default)]
pub struct Headless;

impl Backend for Headless {}

/// The surface that a [`Backend`] lends to the nodes that draw. The default has none.
#[derive(Debug, Default)]
pub struct Canvas<'a>(Option<&'a mut dyn Any>);

impl<'a> Canvas<'a> {
    /// Lends `surface`: a pixel buffer, a list of sprites, or whatever else the back end presents.
    pub fn new<S: 'static>(surface: &'a mut S) -> Self {
        Canvas(Some(surface))
    }

    /// The surface, if it is an `S`. So one node can draw for several back ends, and run under any.
    pub fn surface<S: 'static>(&mut self) -> Option<&mut S> {
        self.0.as_mut()?.downcast_mut()
    }
}
