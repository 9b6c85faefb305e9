//! The example, without its window.

use egui_kittest::Harness;
use uobject::Result;
use uobject::prelude::*;

use crate::editor::{Editor, Prop};
use crate::support::User;

#[test]
fn a_level_is_edited_saved_and_opened_again() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let open = || {
        let editor = Editor::open(folder.path().join("Level.json"))?;
        let builder = Harness::builder().with_size([1100.0, 620.0]).with_max_steps(30);
        Result::<_>::Ok(builder.build_ui_state(|ui, editor: &mut Editor| editor.show(ui), editor))
    };
    let scout = || find_by_path::<Prop>("/Game/Level.Scout").unwrap();
    Realm::new().enter(|| {
        let mut window = open()?;
        collect_garbage()?;
        window.pull("/Game/Level.Scout", &[10.0, 25.0, 40.0]);
        window.let_go();
        assert!(window.find("health").unwrap().rect().width() > 180.0, "the empty panel has kept its width");
        window.click("Undo");
        assert_eq!(scout().borrow().position.x, -140.0);
        for name in ["Redo", "Place Orc", "Orc"] {
            window.click(name);
        }
        window.enter("health", "77");
        window.click("Save *");
        assert!(window.find("Save").is_some());
        Result::<()>::Ok(())
    })?;
    Realm::new().enter(|| {
        let _window = open()?;
        assert_eq!((scout().borrow().position.x, scout().get::<u32>("health")?), (-100.0, 77));
        assert_eq!(scout().package().unwrap().inner_objects().count(), 10);
        Ok(())
    })
}
