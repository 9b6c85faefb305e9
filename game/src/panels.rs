//! What the screen shows beside and below the arena.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, BorderType, Borders, Clear, Paragraph, Widget, Wrap};
use uobject::Warning;
use uobject::prelude::*;

use crate::enemies::Enemy;

const RULES: &str = "You shoot by yourself. Gather ◆ for more bolts and hearts.";

/// For each prefab, its copies in the arena and those that wait for the collector.
pub fn draw_census(area: Rect, screen: &mut Buffer) {
    let mut lines = vec![Line::from("  Prefab   Alive  Garbage").dim()];
    for prefab in objects::<Enemy>().filter(|enemy| enemy.flags().contains(ObjectFlags::ARCHETYPE)) {
        let copies = objects::<Enemy>().filter(|enemy| enemy.archetype() == Some(prefab.erase()));
        let (alive, garbage): (Vec<_>, Vec<_>) =
            copies.filter(|copy| !copy.flags().contains(ObjectFlags::ARCHETYPE)).partition(Obj::is_running);
        let counts = format!(" {:<9}{:>5}{:>9}", prefab.name().to_string(), alive.len(), garbage.len());
        lines.push(Line::from(vec![prefab.borrow().sprite(), counts.into()]));
    }
    lines.extend([Line::default(), Line::from(RULES)]);
    let block = Block::bordered().border_type(BorderType::Rounded).title(" Enemies ".bold());
    Paragraph::new(lines).wrap(Wrap { trim: false }).block(block).render(area, screen);
}

pub fn with_warnings(done: String, warnings: &[Warning]) -> String {
    warnings.iter().fold(done, |text, warning| format!("{text}\n{warning}"))
}

/// Messages and the console's answers, the newest last.
#[derive(Default)]
pub struct Log {
    lines: Vec<Line<'static>>,
    /// The number of lines in the newest message.
    pub newest: usize,
}

impl Log {
    pub fn add(&mut self, text: Text<'static>) {
        self.lines.drain(..self.lines.len().saturating_sub(100));
        self.newest = text.lines.len();
        self.lines.extend(text.lines.into_iter().map(|line| line.patch_style(text.style)));
    }

    /// With `may_grow`, it covers as much of the screen above `area` as the newest message needs.
    pub fn draw(&self, area: Rect, may_grow: bool, screen: &mut Buffer) {
        let from = |first: usize| Paragraph::new(self.lines[first..].to_vec()).wrap(Wrap { trim: false });
        let height = |paragraph: &Paragraph| paragraph.line_count(area.width).try_into().unwrap_or(u16::MAX);
        let needed = if may_grow { height(&from(self.lines.len() - self.newest)).saturating_add(1) } else { 0 };
        let rows = needed.clamp(area.height, area.bottom());
        let (area, all) = (Rect { y: area.bottom() - rows, height: rows, ..area }, from(0));
        let block = Block::new().borders(Borders::TOP).title("─ Console ").border_style(Style::new().dim());
        let hidden = height(&all).saturating_sub(block.inner(area).height);
        Clear.render(area, screen);
        all.scroll((hidden, 0)).block(block).render(area, screen);
    }
}
