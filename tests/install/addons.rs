//! A user's program with every add-on, which scripts/check-install builds outside the checkout.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bevy_ecs::component::Component;
use uobject::prelude::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[uclass]
struct Lamp {
    #[uproperty(replicated, default = 40)]
    watts: u32,
}

fn luau(lamp: Obj<Lamp>) -> Outcome {
    let scripts = uobject_luau::Scripts::new()?;
    let made = scripts.eval::<Obj<Lamp>>("local lamp = Lamp.new() lamp.watts += 20 return lamp")?;
    assert_eq!(made.borrow().watts, lamp.borrow().watts + 20);
    Ok(())
}

fn net(lamp: Obj<Lamp>) -> Outcome {
    use uobject_net::{Client, ClientId, Conditions, Link, Options, Server};
    let (mut server, player, tick) = (Server::new(Options::default())?, Realm::new(), Duration::from_millis(16));
    let mut client = player.enter(|| Client::new(Options::default()))?;
    let mut link = Link::new(ClientId(1), Conditions::default());
    lamp.borrow_mut().watts = 75;
    for _ in 0..10 {
        server.tick(tick)?;
        link.carry(&mut server, &mut client, tick);
        client.tick(tick)?;
    }
    assert_eq!(player.enter(|| find_by_path::<Lamp>("/Game/Hall.Lamp").map(|copy| copy.borrow().watts)), Some(75));
    Ok(())
}

fn panel(lamp: Obj<Lamp>) -> Outcome {
    let mut history = History::new();
    uobject_panel::edit(&mut history, &[lamp.erase()], "watts", &uobject_panel::Action::SetText("25".into()))?;
    assert_eq!(lamp.borrow().watts, 25);
    history.undo()?;
    assert_eq!(lamp.borrow().watts, 40);
    Ok(())
}

/// The page's files must have come with the crate.
fn remote(lamp: Obj<Lamp>) -> Outcome {
    let options = uobject_remote::Options::new().port(0).quiet();
    let request = br#"{"jsonrpc": "2.0", "id": 1, "method": "set",
                       "params": {"object": "/Game/Hall.Lamp", "property": "watts", "value": "15"}}"#;
    uobject_remote::Endpoint::new(&options).answer(request);
    assert_eq!(lamp.borrow().watts, 15);

    let inspector = options.serve()?;
    let (host, query) = inspector.address().trim_start_matches("http://").split_once('/').ok_or("no path")?;
    let (mut stream, mut page) = (TcpStream::connect(host)?, String::new());
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    write!(stream, "GET /{query} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n")?;
    stream.read_to_string(&mut page)?;
    assert!(page.starts_with("HTTP/1.1 200") && page.contains("const PROGRAM"), "{page:.200}");
    Ok(())
}

fn egui(lamp: Obj<Lamp>) -> Outcome {
    let (mut details, mut history, mut height) = (uobject_egui::Details::default(), History::new(), 0.0);
    let output = egui::Context::default().run_ui(egui::RawInput::default(), |ui| {
        height = ui.vertical(|ui| details.show(ui, &mut vec![lamp.erase()], &mut history)).response.rect.height();
    });
    let has_label = |shape: &egui::Shape| {
        matches!(shape, egui::Shape::Text(text) if text.galley.text().eq_ignore_ascii_case("watts"))
    };
    assert!(height > 0.0 && output.shapes.iter().any(|clipped| has_label(&clipped.shape)));
    output.drop_without_applying_deltas();
    Ok(())
}

fn bevy(lamp: Obj<Lamp>) -> Outcome {
    use uobject_bevy::{Mirror, ObjectAppExt, ObjectLink, ObjectPlugin};
    #[derive(Component, Clone, Default, PartialEq)]
    struct Glow(u32);

    let mut app = bevy_app::App::new();
    app.add_plugins(ObjectPlugin::default().with_realm(Realm::current()));
    app.add_mirror(Mirror::new(|lamp: &Lamp, glow: &mut Glow| glow.0 = lamp.watts));
    let entity = app.world_mut().spawn(ObjectLink::new(lamp)?).id();
    app.update();
    assert_eq!(app.world().get::<Glow>(entity).map(|glow| glow.0), Some(40));
    Ok(())
}

fn main() -> Outcome {
    let checks = [luau, net, panel, remote, egui, bevy];
    for check in checks {
        Realm::new().enter(|| {
            let lamp = new_object::<Lamp>(create_package("/Game/Hall")?, "Lamp", None)?;
            lamp.add_to_root();
            check(lamp)
        })?;
    }
    println!("{} add-ons work", checks.len());
    Ok(())
}
