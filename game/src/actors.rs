//! The base class of all that has a place in the arena.

use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::{Color, Stylize};
use ratatui::text::Span;
use uobject::Result;
use uobject::frame::{Canvas, Draw, Node};
use uobject::prelude::*;

use crate::arena::SIZE;

/// Many terminals' own blue is too dark to read.
pub const SKY_BLUE: Color = Color::Indexed(75);

#[ustruct]
#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f32,
    pub y: f32,
}

impl Point {
    pub fn distance(self, other: Point) -> f32 {
        (other.x - self.x).hypot(other.y - self.y)
    }

    pub fn angle_to(self, other: Point) -> f32 {
        (other.y - self.y).atan2(other.x - self.x)
    }

    pub fn moved(self, angle: f32, distance: f32) -> Point {
        Point { x: self.x + angle.cos() * distance, y: self.y + angle.sin() * distance }
    }

    pub fn clamped(self) -> Point {
        Point { x: self.x.clamp(0.0, SIZE.x), y: self.y.clamp(0.0, SIZE.y) }
    }

    /// Inside the arena's border. A terminal's cells are about half as wide as they are high.
    pub fn on_screen(self) -> Position {
        let Point { x, y } = self.clamped();
        Position::new((x * 2.0).round() as u16 + 1, y.round() as u16 + 1)
    }
}

#[uenum]
#[derive(Clone, Copy)]
pub enum Tint {
    #[default]
    White,
    Red,
    Green,
    Yellow,
    Magenta,
    Cyan,
    Blue,
}

#[uclass(abstract, path = "/Script/Swarm.Actor", implements(Draw))]
pub struct Actor {
    #[base]
    node: Node,
    /// Cells from the top left corner.
    pub position: Point,
    #[uproperty(default = '?')]
    pub glyph: char,
    pub tint: Tint,
    /// The damage that it can take.
    #[uproperty(default = 1)]
    pub health: u32,
    /// Who hears that its health has run out.
    pub on_death: Delegate<Obj<Node>>,
}

#[ufunctions]
impl Actor {
    pub fn sprite(&self) -> Span<'static> {
        let color = match self.tint {
            Tint::White => Color::White,
            Tint::Red => Color::LightRed,
            Tint::Green => Color::LightGreen,
            Tint::Yellow => Color::LightYellow,
            Tint::Magenta => Color::LightMagenta,
            Tint::Cyan => Color::LightCyan,
            Tint::Blue => SKY_BLUE,
        };
        self.glyph.to_string().fg(color).bold()
    }

    pub fn hurt(this: &mut This<Self>, damage: u32) -> Result<()> {
        let is_fatal = (1..=damage).contains(&this.health);
        this.health = this.health.saturating_sub(damage);
        if is_fatal { this.die() } else { Ok(()) }
    }

    /// Its health has just run out.
    #[uvirtual]
    #[ufunction]
    pub fn die(this: &mut This<Self>) -> Result<()> {
        this.on_death.broadcast(this.handle().upcast());
        Ok(())
    }
}

impl Draw for Actor {
    fn draw(&self, _: Obj<Node>, canvas: &mut Canvas<'_>) {
        let at = self.position.on_screen();
        if let Some(screen) = canvas.surface::<Buffer>().filter(|screen| screen.area.contains(at)) {
            screen.set_span(at.x, at.y, &self.sprite(), 2);
        }
    }
}
