//! A definition file for the Luau language server.

use std::collections::BTreeSet;
use std::fmt::Write;

use uobject::frame::Node;
use uobject::reflect::{Field, Kind, Meta, Type};
use uobject::{Class, Function, Object, UClass};

use crate::declare::is_identifier;
use crate::rules::{are_positional, shown};
use crate::sandbox::Sandbox;
use crate::types::{known_types, payload_of};

const LIBRARY: &str = include_str!("runtime/library.d.luau");

const OF_OBJECT: &str = "\tscript_state: { [any]: any }
\tfunction is_alive(self): boolean
\tfunction is_a(self, class: any): boolean
\tfunction get_class(self): any
\tfunction get_name(self): string
\tfunction get_outer(self): Object?
\tfunction destroy(self): ()
";

const OF_NODE: &str = "\tfunction get_parent(self): Node?
\tfunction get_children(self): { Node }
\tfunction find_child(self, name: string): Node?
\tfunction add_child(self, child: Node): ()
\tfunction remove_from_parent(self): boolean
\tfunction is_running(self): boolean
";

const KEYWORDS: [&str; 21] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in", "local", "nil", "not", "or",
    "repeat", "return", "then", "true", "until", "while",
];

pub(crate) fn write(sandbox: &Sandbox) -> String {
    let mut writer = Writer { sandbox, text: LIBRARY.into() };
    let mut classes: Vec<_> = sandbox.classes().collect();
    classes.sort_by_key(|class| (class.lineage().len(), class.name()));
    let mut written = BTreeSet::new();
    for ty in known_types(sandbox).into_values() {
        if matches!(ty.kind(), Kind::Struct(_) | Kind::Enum(_)) && written.insert(type_name(ty)) {
            writer.named_type(ty).expect("a string takes all");
        }
    }
    for class in classes.into_iter().filter(|class| written.insert(class.name().into())) {
        writer.class(class).expect("a string takes all");
    }
    writer.text
}

struct Writer<'a> {
    sandbox: &'a Sandbox,
    text: String,
}

impl Writer<'_> {
    fn docs(&mut self, indent: &str, meta: &Meta) -> std::fmt::Result {
        let mut lines = meta.docs().lines();
        lines.try_for_each(|line| writeln!(self.text, "{indent}--- {}", line.replace(char::is_control, " ")))
    }

    fn named_type(&mut self, ty: &'static Type) -> std::fmt::Result {
        let name = type_name(ty);
        self.text.push('\n');
        self.docs("", ty.meta())?;
        let variants = match ty.kind() {
            Kind::Struct(fields) => return writeln!(self.text, "export type {name} = {}", self.table(None, fields)),
            Kind::Enum(variants) => variants,
            _ => return Ok(()),
        };
        let forms = variants.iter().map(|variant| match variant.fields() {
            [] => format!("{:?}", variant.name()),
            fields => self.table(Some(variant.name()), fields),
        });
        writeln!(self.text, "export type {name} = {}", join(forms, " | "))?;
        let names = variants.iter().map(|variant| format!("{}: {:?}", key(variant.name()), variant.name()));
        writeln!(self.text, "declare {name}: {{ {} }}", join(names, ", "))
    }

    fn class(&mut self, class: &'static Class) -> std::fmt::Result {
        let name = class.name();
        self.text.push('\n');
        self.docs("", class.meta())?;
        let extends = class.parent().map(|parent| format!(" extends {parent}")).unwrap_or_default();
        writeln!(self.text, "declare extern type {name}{extends} with")?;
        self.text.push_str(if class == Object::static_class() { OF_OBJECT } else { "" });
        self.text.push_str(if class == Node::static_class() { OF_NODE } else { "" });
        for (_, field) in shown(class.own_properties()) {
            self.docs("\t", field.meta())?;
            writeln!(self.text, "\t{}: {}", key(field.name()), self.spell(field.ty()))?;
        }
        let functions: Vec<_> = self.sandbox.functions(class).collect();
        for function in functions.iter().filter(|function| function.class() == class) {
            self.docs("\t", function.meta())?;
            writeln!(self.text, "\t{}: {}", key(function.name()), self.signature(class, function))?;
        }
        writeln!(self.text, "end\ndeclare {name}: {{")?;
        writeln!(self.text, "\tnew: (values: {{ [string]: any }}?, options: NewOptions?) -> {name},")?;
        writeln!(self.text, "\tall: () -> {{ {name} }},")?;
        writeln!(self.text, "\textend: (name: string, declaration: ClassDeclaration?) -> any,")?;
        for function in functions.iter().filter(|function| !["new", "all", "extend"].contains(&function.name())) {
            writeln!(self.text, "\t{}: {},", key(function.name()), self.signature(class, function))?;
        }
        writeln!(self.text, "}}")
    }

    fn signature(&self, class: &Class, function: &Function) -> String {
        let parameters = function.parameters().iter().map(|parameter| {
            let suffix = if KEYWORDS.contains(&parameter.name()) { "_" } else { "" };
            let name = if is_identifier(parameter.name()) { parameter.name() } else { "argument" };
            format!(", {name}{suffix}: {}", self.spell(parameter.ty()))
        });
        let result = if function.result() == Type::of::<()>() { "()".into() } else { self.spell(function.result()) };
        format!("(self: {class}{}) -> {result}", join(parameters, ""))
    }

    fn table(&self, variant: Option<&str>, fields: &'static [Field]) -> String {
        let tag = variant.map(|name| format!("variant: {name:?}"));
        let members: Vec<_> = match are_positional(fields) {
            true => vec!["[number]: any".into()],
            false => shown(fields).map(|(_, it)| format!("{}: {}", key(it.name()), self.spell(it.ty()))).collect(),
        };
        format!("{{ {} }}", join(tag.into_iter().chain(members), ", "))
    }

    fn spell(&self, ty: &'static Type) -> String {
        if let Some(payload) = payload_of(ty) {
            return match payload.kind() {
                Kind::Tuple(fields) => {
                    format!("Delegate<({})>", join(fields.iter().map(|it| self.spell(it.ty())), ", "))
                }
                _ => format!("Delegate<({})>", self.spell(payload)),
            };
        }
        match ty.kind() {
            Kind::Bool => "boolean".into(),
            Kind::Int(_) | Kind::UInt(_) | Kind::F32 | Kind::F64 | Kind::Duration => "number".into(),
            Kind::Char | Kind::Text | Kind::Path | Kind::Name | Kind::Foreign => "string".into(),
            Kind::Soft(_) => "string?".into(),
            Kind::Flags(names) => {
                format!("{{ {} }}", join(names.iter().map(|it| format!("{}: boolean?", key(it.0))), ", "))
            }
            Kind::Reference(_, target) => {
                let class = uobject::find_class(target.path()).filter(|&class| self.sandbox.shows_class(class));
                class.map_or("Object", Class::name).into()
            }
            Kind::Option(content) => format!("{}?", self.spell(content).trim_end_matches('?')),
            Kind::Array(item, _) | Kind::List(item) => format!("{{ {} }}", self.spell(item)),
            Kind::Set(member) => format!("{{ [{}]: boolean? }}", self.spell(member)),
            Kind::Map(key, value) => format!("{{ [{}]: {} }}", self.spell(key), self.spell(value)),
            Kind::Tuple([]) => "nil".into(),
            Kind::Tuple(fields) => self.table(None, fields),
            Kind::Struct(_) | Kind::Enum(_) => type_name(ty),
            _ => "any".into(),
        }
    }
}

/// `Range<f32>` as `Range_f32`.
fn type_name(ty: &Type) -> String {
    let name = ty.name();
    join(name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).map(String::from), "_")
}

fn key(name: &str) -> String {
    if is_identifier(name) && !KEYWORDS.contains(&name) { name.into() } else { format!("[{name:?}]") }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
