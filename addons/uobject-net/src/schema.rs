//! What travels of each class, and how two sides find out whether they agree on it.

use std::collections::BTreeMap;
use std::fmt::Write;

use ahash::{AHashMap, AHashSet};
use uobject::frame::Node;
use uobject::reflect::{Field, FieldFlags, Kind, MetaValue, Type};
use uobject::{Class, Function, UClass};

use crate::data::{Codec, Precision, Shape};
use crate::error::{Error, Result, printable};
use crate::wire::{Put, Reader};

/// A text for each class, property, function and shared package, under its name.
#[derive(Clone, Default, PartialEq)]
pub struct Description(pub BTreeMap<String, String>);

impl Description {
    pub fn put(&self, out: &mut Vec<u8>) {
        out.count(self.0.len());
        self.0.iter().flat_map(|(name, text)| [name, text]).for_each(|text| out.text(text));
    }

    pub fn read(reader: &mut Reader<'_>) -> Result<Description> {
        let lines = (0..reader.count()?).map(|_| Ok((reader.text()?.to_owned(), reader.text()?.to_owned())));
        lines.collect::<Result<_>>().map(Description)
    }

    /// Names the first few differences.
    pub fn compare(server: &Description, client: &Description) -> Result<()> {
        let on_server = server.0.iter().filter_map(|(name, text)| match client.0.get(name) {
            None => Some(format!("only the server has {name}")),
            Some(other) if other == text => None,
            Some(other) => Some(format!("{name} is `{text:.300}` on the server and `{other:.300}` on the client")),
        });
        let on_client = client.0.keys().filter(|name| !server.0.contains_key(*name));
        let all = on_server.chain(on_client.map(|name| format!("only the client has {name:.300}")));
        let named = Vec::from_iter(all.take(3));
        if named.is_empty() { Ok(()) } else { Err(Error::Mismatch(printable(&named.join("; ")))) }
    }
}

pub struct Property {
    pub name: &'static str,
    /// Its position among all properties of the class, or past them if a redefinition has dropped it.
    pub position: usize,
    pub kind: Kind,
    pub codec: Codec,
    pub flags: FieldFlags,
    pub has_references: bool,
    pub is_interpolated: bool,
    pub notify: Option<&'static Function>,
}

impl Property {
    pub fn shape(&self) -> Shape {
        Shape::Value(self.kind)
    }

    pub fn is_for(&self, is_owner: bool) -> bool {
        !self.flags.contains(if is_owner { FieldFlags::SKIP_OWNER } else { FieldFlags::OWNER_ONLY })
    }

    pub fn depends_on_owner(&self) -> bool {
        self.flags.intersects(FieldFlags::OWNER_ONLY | FieldFlags::SKIP_OWNER)
    }
}

/// Who runs a remote function.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Server,
    Owner,
    All,
}

#[derive(Clone, Copy)]
pub struct Remote {
    pub function: &'static Function,
    pub receiver: Receiver,
    pub is_reliable: bool,
}

impl Remote {
    pub fn of(function: &'static Function) -> Option<Remote> {
        let receiver = match function.meta().get("net_remote")? {
            MetaValue::Text("server") => Receiver::Server,
            MetaValue::Text("owner") => Receiver::Owner,
            MetaValue::Text("all") => Receiver::All,
            _ => return None,
        };
        Some(Remote { function, receiver, is_reliable: !is_set(function.meta().get("net_unreliable")) })
    }
}

fn is_set(value: Option<MetaValue>) -> bool {
    value == Some(MetaValue::Bool(true))
}

pub fn has_marks(class: &'static Class) -> bool {
    class.properties().iter().any(|property| property.flags().contains(FieldFlags::REPLICATED))
        || class.lineage().iter().any(|class| is_set(class.meta().get("replicated")))
        || class.functions().any(|function| Remote::of(function).is_some())
}

/// These properties of `Node` travel with any class that has marks. A mark of their own would send every node.
fn decides_drawing(class: &'static Class, field: &Field) -> bool {
    matches!(field.name(), "visible" | "z_order") && class.derives_from(Node::static_class())
}

/// The position of the property that says where the objects of a class are.
pub fn position_property(class: &'static Class) -> Option<usize> {
    class.properties().iter().position(|property| is_set(property.meta().get("position")))
}

/// Properties and functions are sorted by name, so the order of their declarations does not matter.
pub struct Layout {
    pub class: &'static Class,
    revision: u64,
    /// Without marks, its objects travel only as the outers and parts of others.
    pub is_marked: bool,
    pub properties: Vec<Property>,
    pub functions: Vec<Remote>,
    pub position: Option<usize>,
    pub has_references: bool,
    pub description: Description,
}

impl Layout {
    pub fn plain(class: &'static Class) -> Layout {
        Layout {
            class,
            revision: class.revision(),
            is_marked: false,
            properties: Vec::new(),
            functions: Vec::new(),
            position: None,
            has_references: false,
            description: Description::default(),
        }
    }

    pub fn marked(class: &'static Class) -> Result<Layout> {
        let mut layout = Layout { is_marked: true, position: position_property(class), ..Layout::plain(class) };
        layout.description.0.insert(class.path().to_owned(), "class".to_owned());
        for (position, field) in class.properties().iter().enumerate() {
            if field.flags().contains(FieldFlags::REPLICATED) || decides_drawing(class, field) {
                layout.add_property(position, field)?;
            }
        }
        let mut names = AHashSet::new();
        let nearest = class.functions().filter(|it| names.insert(it.name())).filter_map(|it| class.function(it.name()));
        nearest.filter_map(Remote::of).for_each(|remote| layout.add_function(remote));
        layout.properties.sort_by_key(|property| property.name);
        layout.functions.sort_by_key(|remote| remote.function.name());
        match layout.position.map(|position| &class.properties()[position]) {
            Some(field) if !is_point(field.ty()) => {
                Err(misuse(class, field, "a `position` must hold two or three floats"))
            }
            _ => Ok(layout),
        }
    }

    fn add_property(&mut self, position: usize, field: &'static Field) -> Result<()> {
        let class = self.class;
        let precision = match field.meta().get("net_precision") {
            None => None,
            Some(MetaValue::Number(step)) if step.is_normal() && step > 0.0 => Some(Precision(step)),
            Some(_) => return Err(misuse(class, field, "its `precision` must be a number above 0")),
        };
        let notify = match field.meta().get("net_notify") {
            Some(MetaValue::Text(name)) => {
                let fits = |function: &&Function| match function.parameters() {
                    [] => true,
                    [old] => old.ty() == field.ty(),
                    _ => false,
                };
                let why =
                    || format!("`notify` needs a #[ufunction] `{name}` that takes nothing or the old {}", field.ty());
                Some(class.function(name).filter(fits).ok_or_else(|| misuse(class, field, &why()))?)
            }
            _ => None,
        };
        let mut outline = Outline::default();
        outline.add(field.ty());
        let conditions = field.flags() & (FieldFlags::OWNER_ONLY | FieldFlags::SKIP_OWNER | FieldFlags::INITIAL_ONLY);
        conditions.iter_names().for_each(|(name, _)| _ = write!(outline.text, ", {}", name.to_ascii_lowercase()));
        precision.inspect(|Precision(step)| _ = write!(outline.text, ", precision {step}"));
        self.description.0.insert(format!("{}.{}", class.path(), field.name()), outline.text);
        self.has_references |= outline.has_references;
        self.properties.push(Property {
            name: field.name(),
            position,
            kind: field.ty().kind(),
            codec: Codec { precision },
            flags: field.flags(),
            has_references: outline.has_references,
            is_interpolated: is_set(field.meta().get("interpolate")),
            notify,
        });
        Ok(())
    }

    fn add_function(&mut self, remote: Remote) {
        let mut outline = Outline::default();
        outline.add_fields(remote.function.parameters());
        let receiver = ["server", "owner", "all"][remote.receiver as usize];
        _ = write!(outline.text, ", to {receiver}{}", if remote.is_reliable { "" } else { ", unreliable" });
        self.description.0.insert(format!("{}.{}()", self.class.path(), remote.function.name()), outline.text);
        self.functions.push(remote);
    }

    /// Takes over the members of a later definition that have the same description.
    fn take_members(&mut self, mut new: Layout) {
        let is_same = |line: String| self.description.0.get(&line) == new.description.0.get(&line);
        let path = self.class.path();
        new.properties.retain(|property| is_same(format!("{path}.{}", property.name)));
        new.functions.retain(|remote| is_same(format!("{path}.{}()", remote.function.name())));
        for property in &mut self.properties {
            match new.properties.iter().position(|later| later.name == property.name) {
                Some(later) => *property = new.properties.swap_remove(later),
                None => (property.position, property.notify) = (usize::MAX, None),
            }
        }
        for remote in &mut self.functions {
            *remote =
                *new.functions.iter().find(|later| later.function.name() == remote.function.name()).unwrap_or(remote);
        }
        (self.revision, self.position) = (new.revision, new.position);
    }

    /// `function` may be of another definition of the class.
    pub fn function_number(&self, function: &Function) -> Option<usize> {
        let types = |function: &Function| function.parameters().iter().map(Field::ty);
        self.functions
            .iter()
            .position(|own| own.function.name() == function.name() && types(own.function).eq(types(function)))
    }
}

fn misuse(class: &'static Class, field: &Field, why: &str) -> Error {
    Error::Misuse(format!("{}.{}: {why}", class.name(), field.name()))
}

fn is_point(ty: &'static Type) -> bool {
    let is_float = |ty: &Type| matches!(ty.kind(), Kind::F32 | Kind::F64);
    match ty.kind() {
        Kind::Array(item, 2..=3) => is_float(item),
        Kind::Struct(fields) | Kind::Tuple(fields) => {
            matches!(fields.len(), 2..=3) && fields.iter().all(|it| is_float(it.ty()))
        }
        _ => false,
    }
}

/// The structure of a type as text. It has no names of Rust types, since those do not travel.
#[derive(Default)]
struct Outline {
    text: String,
    has_references: bool,
    /// The structs and enums so far. One that comes again is only a number, which also ends recursion.
    named: Vec<&'static Type>,
}

impl Outline {
    fn add(&mut self, ty: &'static Type) {
        let kind = ty.kind();
        if matches!(kind, Kind::Struct(_) | Kind::Enum(_)) {
            match self.named.iter().position(|&named| named == ty) {
                Some(number) => return self.text.push_str(&format!("#{number}")),
                None => self.named.push(ty),
            }
        }
        self.has_references |= matches!(kind, Kind::Reference(..) | Kind::Soft(_));
        match kind {
            Kind::Int(bits) => _ = write!(self.text, "i{bits}"),
            Kind::UInt(bits) => _ = write!(self.text, "u{bits}"),
            Kind::Reference(_, target) => _ = write!(self.text, "object<{}>", target.path()),
            Kind::Soft(target) => _ = write!(self.text, "soft<{}>", target.path()),
            Kind::Class(target) => _ = write!(self.text, "class<{}>", target.path()),
            Kind::Flags(names) => {
                let names = Vec::from_iter(names.iter().map(|(name, bits)| format!("{name} = {bits}")));
                _ = write!(self.text, "flags({})", names.join(", "));
            }
            Kind::Foreign => _ = write!(self.text, "json<{ty}>"),
            Kind::Option(item) => self.add_generic("option", &[item]),
            Kind::Array(item, length) => self.add_generic(&format!("array{length}"), &[item]),
            Kind::List(item) => self.add_generic("list", &[item]),
            Kind::Set(item) => self.add_generic("set", &[item]),
            Kind::Map(key, value) => self.add_generic("map", &[key, value]),
            Kind::Struct(fields) | Kind::Tuple(fields) => self.add_fields(fields),
            Kind::Enum(variants) => {
                for (position, variant) in variants.iter().enumerate() {
                    _ = write!(self.text, "{}{}", if position == 0 { "{" } else { " | " }, variant.name());
                    self.add_fields(variant.fields());
                }
                self.text.push('}');
            }
            leaf => self.text.push_str(&format!("{leaf:?}").to_ascii_lowercase()),
        }
    }

    fn add_generic(&mut self, name: &str, types: &[&'static Type]) {
        self.text.push_str(name);
        for (position, ty) in types.iter().enumerate() {
            self.text.push_str(if position == 0 { "<" } else { ", " });
            self.add(ty);
        }
        self.text.push('>');
    }

    fn add_fields(&mut self, fields: &'static [Field]) {
        self.text.push('(');
        for (position, field) in fields.iter().enumerate() {
            _ = write!(self.text, "{}{}: ", if position == 0 { "" } else { ", " }, field.name());
            self.add(field.ty());
        }
        self.text.push(')');
    }
}

/// The layouts that one side has met, under numbers of its own.
pub struct Schema {
    pub layouts: Vec<Layout>,
    /// The first so many were there at the start, and the handshake covers them.
    pub agreed: usize,
    numbers: AHashMap<&'static Class, usize>,
    selection: Option<AHashSet<&'static Class>>,
}

impl Schema {
    pub fn new(selection: Option<&[&'static Class]>) -> Result<Schema> {
        let selection = selection.map(|classes| classes.iter().copied().collect());
        let mut schema = Schema { layouts: Vec::new(), agreed: 0, numbers: AHashMap::new(), selection };
        let mut paths = AHashSet::new();
        for class in schema.marked_classes() {
            if !paths.insert(class.path()) {
                let path = class.path();
                return Err(Error::Misuse(format!(
                    "two classes are {path}; give one another with `#[uclass(path = …)]`"
                )));
            }
            schema.number_of(class)?;
        }
        schema.agreed = schema.layouts.len();
        Ok(schema)
    }

    fn is_marked(&self, class: &'static Class) -> bool {
        self.selection.as_ref().map_or_else(|| has_marks(class), |selection| selection.contains(class))
    }

    fn marked_classes(&self) -> Vec<&'static Class> {
        uobject::classes().filter(|class| self.is_marked(class)).collect()
    }

    pub fn layout_for(&self, class: &'static Class) -> Result<Layout> {
        if self.is_marked(class) { Layout::marked(class) } else { Ok(Layout::plain(class)) }
    }

    pub fn number_of(&mut self, class: &'static Class) -> Result<usize> {
        if let Some(&number) = self.numbers.get(class) {
            return Ok(number);
        }
        self.layouts.push(self.layout_for(class)?);
        self.numbers.insert(class, self.layouts.len() - 1);
        Ok(self.layouts.len() - 1)
    }

    /// The lines of the classes as they are now, with those of the shared packages.
    pub fn description(&self, shared: &Description) -> Result<Description> {
        let mut description = shared.clone();
        for class in self.marked_classes() {
            description.0.extend(Layout::marked(class)?.description.0);
        }
        Ok(description)
    }

    /// Follows the run-time classes that have been redefined. Gives the layouts that no longer describe theirs.
    ///
    /// Those can still be read, and their members that are as they were can still be written.
    pub fn follow_redefinitions(&mut self, errors: &mut Vec<Error>) -> Vec<usize> {
        let mut outdated = Vec::new();
        for number in 0..self.layouts.len() {
            let Layout { class, revision, .. } = self.layouts[number];
            if revision != class.revision() {
                let new = self
                    .layout_for(class)
                    .map_err(|error| errors.push(error))
                    .unwrap_or_else(|()| Layout::plain(class));
                let old = &mut self.layouts[number];
                if old.description != new.description && self.numbers.get(class) == Some(&number) {
                    self.numbers.remove(class);
                    outdated.push(number);
                }
                old.take_members(new);
            }
        }
        outdated
    }
}
