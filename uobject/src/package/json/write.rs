//! Writing a document as JSON. Nothing in the text depends on a position, so an edit changes only its own lines.

use std::io::Write;

use ahash::AHashMap;

use super::printer::Printer;
use super::write_properties::{Properties, has_room};
use super::write_value::print_value;
use crate::error::Result;
use crate::file::check_size;
use crate::package::document::limits::MAX_SIZE;
use crate::package::document::past::Past;
use crate::package::document::schema::{Schema, Shape, StoredClass, Ty};
use crate::package::document::table::Link;
use crate::package::document::wire::Input;
use crate::package::{Document, StoredObject};
use crate::realm::plain_path;

pub(crate) fn write(document: &Document, writer: &mut dyn Write) -> Result<()> {
    let softs = document.softs.iter().map(|soft| (plain_path(soft).into(), soft.clone()));
    write_with_softs(document, softs.collect(), writer)
}

/// `softs` has what to write for each path of a soft reference.
pub(crate) fn write_with_softs(
    document: &Document,
    softs: AHashMap<String, String>,
    writer: &mut dyn Write,
) -> Result<()> {
    let mut size = 0;
    let mut send = |out: &mut Printer| {
        size += out.text.len() as u64;
        check_size(size, MAX_SIZE)?;
        writer.write_all(out.text.as_bytes())?;
        out.text.clear();
        Result::<()>::Ok(())
    };
    let out = &mut Printer::default();
    out.addresses = Some(softs);
    out.open('{', false);
    out.key("uobject").raw(document.version);
    out.key("package").string(&document.package);
    print_past(&document.past, out);
    out.key("objects").open('{', false);
    let rooms = Vec::from_iter(document.classes.iter().map(|class| has_room(&document.schema, class.properties)));
    for &index in &document.by_name().order {
        print_object(document, document.object(index), &rooms, out)?;
        send(out)?;
    }
    out.close('}');
    print_classes(document, out.key("classes"));
    print_types(&document.schema, out.key("types"));
    out.close('}');
    out.text.push('\n');
    send(out)
}

fn print_past(Past { generation, next_generation, next_numbers, moved }: &Past, out: &mut Printer) {
    for (key, number) in [("generation", *generation), ("next_generation", *next_generation)] {
        (number > 0).then(|| out.key(key).raw(number));
    }
    if !next_numbers.is_empty() {
        out.key("next_numbers").open('{', false);
        next_numbers.iter().for_each(|(stem, next)| out.key(stem).raw(next));
        out.close('}');
    }
    if !moved.is_empty() {
        out.key("moved").open('{', false);
        moved.iter().for_each(|(from, to)| out.key(from).string(to));
        out.close('}');
    }
}

fn print_overrides(overrides: &[&str], out: &mut Printer) {
    if !overrides.is_empty() {
        out.key("overrides").open('[', false);
        overrides.iter().for_each(|path| out.item().string(path));
        out.close(']');
    }
}

fn print_object(document: &Document, object: StoredObject<'_>, rooms: &[bool], out: &mut Printer) -> Result<()> {
    let entry = &document.entries()[object.index()];
    let (header, class) = (entry.header, document.class_of(entry.header));
    let (properties, mut notes) = document.read_object(header, &mut document.data_at(entry))?;
    out.key(&document.key(object.index())).open('{', false);
    out.key("class").string(&class.key);
    if entry.anchor != 0 {
        out.key("anchor").string(&format!("#{}", entry.anchor));
    }
    if header.flags != 0 {
        out.key("flags").strings(object.flags());
    }
    if let Some(rank) = object.rank() {
        out.key("rank").raw(rank);
    }
    if header.generation > 0 {
        out.key("generation").raw(header.generation);
    }
    if let Some(after) = document.after(object.index()) {
        out.key("after").string(&after);
    }
    if header.archetype != Link::NONE {
        out.key("archetype").string(&document.link_text(header.archetype));
    }
    if document.version == 1 {
        print_overrides(&notes.overrides, out);
        print_value(document, class.properties, &mut Input(properties), out.key("properties"))?;
    } else {
        let mut layout = Properties { document, notes: &mut notes, has_room: rooms[header.class as usize] };
        layout.print(class.properties, "", &mut Input(properties), out.key("properties"))?;
        print_overrides(&notes.overrides, out);
    }
    if !notes.kept.is_empty() {
        out.key("kept").open('{', false);
        for kept in notes.kept {
            out.key(kept.path).open('{', false);
            out.key("type").string(document.schema.spelling(kept.ty));
            print_value(document, kept.ty, &mut Input(kept.bytes), out.key("value"))?;
            out.close('}');
        }
        out.close('}');
    }
    out.close('}');
    Ok(())
}

fn print_members(schema: &Schema, record: Ty, inline: bool, out: &mut Printer) {
    out.open('{', inline);
    schema.members(record).iter().for_each(|member| out.key(&member.name).string(schema.spelling(member.ty)));
    out.close('}');
}

fn print_classes(document: &Document, out: &mut Printer) {
    let mut classes: Vec<&StoredClass> = document.classes.iter().collect();
    classes.sort_by_key(|class| &class.key);
    out.open('{', false);
    for class in classes {
        out.key(&class.key).open('{', false);
        if let Some(version) = class.version {
            out.key("version").raw(version);
        }
        if !class.bases.is_empty() {
            out.key("bases").open('{', false);
            class.bases.iter().for_each(|(path, version)| out.key(path).raw(version));
            out.close('}');
        }
        if document.version > 1 && !class.nonempty_defaults.is_empty() {
            out.key("nonempty_defaults").strings(class.nonempty_defaults.iter().map(String::as_str));
        }
        print_members(&document.schema, class.properties, false, out.key("properties"));
        out.close('}');
    }
    out.close('}');
}

fn print_types(schema: &Schema, out: &mut Printer) {
    out.open('{', false);
    for ty in schema.named() {
        out.key(schema.spelling(ty)).open('{', false);
        match &schema[ty] {
            Shape::Enum(variants) => {
                out.key("enum").open('{', false);
                variants.iter().for_each(|variant| print_members(schema, variant.ty, true, out.key(&variant.name)));
                out.close('}');
            }
            Shape::Flags(flags) => {
                out.key("flags").open('{', false);
                flags.iter().for_each(|(name, bits)| out.key(name).integer(bits, *bits));
                out.close('}');
            }
            _ => print_members(schema, ty, false, out.key("struct")),
        }
        out.close('}');
    }
    out.close('}');
}
