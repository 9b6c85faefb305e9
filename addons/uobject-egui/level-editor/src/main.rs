//! A small level editor. It opens the file that is named, or `Level.json`, and starts a new level if there is none.

mod editor;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args_os().nth(1).unwrap_or_else(|| "Level.json".into());
    let mut editor = editor::Editor::open(file.into()).map_err(|error| error.to_string())?;
    let viewport = egui::ViewportBuilder::default().with_inner_size([1100.0, 620.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    Ok(eframe::run_ui_native("Level editor", options, move |ui, _| editor.show(ui))?)
}
