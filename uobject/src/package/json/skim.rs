//! The [`Outline`] of a JSON package in one pass, which looks only at the values that are references.
//!
//! The file keeps no summary that an edit by hand or a merge could leave stale. Instead, this takes only the forms that a
//! writer uses, and gives `None` for any other, so that the full reader decides.

use ahash::{AHashMap, AHashSet};

use super::cursor::Cursor;
use super::node::{Source, UNNAMED};
use super::read_order::order_by_after;
use super::read_schema::{read_classes, read_types};
use super::{can_be_null, suits_as_key};
use crate::name::{check_object_name, split_number};
use crate::package::document::FORMAT_VERSION;
use crate::package::document::keys::{END, OVERRIDE, split_note};
use crate::package::document::leaf::Leaf;
use crate::package::document::outline::{Outline, TopObject};
use crate::package::document::schema::{Schema, Shape, StoredClass, Ty, without_suffix};
use crate::package::document::table::{FLAG_NAMES, compare_names};
use crate::realm::plain_path;

/// Where a writer starts the declarations, which end the file.
const DECLARATIONS: &str = "\n  \"classes\":";

/// How many different declarations are remembered.
const MAX_KNOWN: usize = 256;

struct Declarations {
    schema: Schema,
    classes: AHashMap<String, StoredClass>,
}

impl Declarations {
    fn read(text: &str) -> Option<Declarations> {
        let source = Source { text: &format!("{{{text}"), file: UNNAMED };
        let ([classes, types], mut schema) =
            (source.root().ok()?.fields(["classes", "types"]).ok()?, Schema::default());
        let classes = read_types(types, &mut schema).and_then(|()| read_classes(classes, &mut schema)).ok()?;
        (!schema.has_untyped_members()).then_some(Declarations { schema, classes })
    }
}

/// Many files of a project declare the same classes, so it remembers declarations by their text.
#[derive(Default)]
pub(crate) struct Skimmer(AHashMap<String, Declarations>);

impl Skimmer {
    pub fn skim<'a>(&mut self, text: &'a str) -> Option<Outline<'a>> {
        let (content, declarations) = text.split_at(text.rfind(DECLARATIONS)?);
        if !self.0.contains_key(declarations) {
            (self.0.len() == MAX_KNOWN).then(|| self.0.clear());
            self.0.insert(declarations.to_owned(), Declarations::read(declarations)?);
        }
        let Declarations { schema, classes } = &self.0[declarations];
        let (outline, keys, afters, class) = Default::default();
        let mut skim = Skim { schema, classes, outline, keys, afters, class };
        skim.content(&mut Cursor::new(content))?;
        skim.finish()
    }
}

struct Skim<'s, 'a> {
    schema: &'s Schema,
    classes: &'s AHashMap<String, StoredClass>,
    /// Until the end, its imports also have the references to objects of the file.
    outline: Outline<'a>,
    keys: Vec<&'a str>,
    /// By the position among the outline's objects.
    afters: AHashMap<usize, &'a str>,
    /// The key, the path and the properties of the last object's class.
    class: Option<(&'a str, &'a str, Ty)>,
}

impl<'a> Skim<'_, 'a> {
    /// All up to the comma before the declarations.
    fn content(&mut self, json: &mut Cursor<'a>) -> Option<()> {
        (json.eat(b'{') && json.key()? == "uobject" && (1..=FORMAT_VERSION).contains(&json.number()?)).then_some(())?;
        loop {
            json.eat(b',').then_some(())?;
            if json.peek().is_none() {
                return Some(());
            }
            let past = &mut self.outline.past;
            match json.key()? {
                "package" => self.outline.package = json.plain_text()?,
                "generation" => past.generation = json.number()?,
                "next_generation" => past.next_generation = json.number()?,
                "next_numbers" => {
                    json.pairs(|json, stem| Some(_ = past.next_numbers.insert(stem.into(), json.number()?)))?
                }
                "moved" => {
                    json.pairs(|json, from| Some(_ = past.moved.insert(from.into(), json.plain_text()?.into())))?
                }
                "objects" => {
                    let mut top = "";
                    json.pairs(|json, key| self.object(json, key, &mut top))?;
                }
                _ => return None,
            }
        }
    }

    /// `top` is the key of the last object that is directly in the package.
    fn object(&mut self, json: &mut Cursor<'a>, key: &'a str, top: &mut &'a str) -> Option<()> {
        let is_inner = key.strip_prefix(*top).is_some_and(|rest| !top.is_empty() && rest.starts_with([':', '.']));
        let (mut class, mut flags) = (None, 0);
        json.pairs(|json, field| {
            match field {
                "class" => class = Some(self.class(json.plain_text()?)?),
                "properties" => self.record(json, class?.1)?,
                "archetype" => self.value(json, Ty::OBJECT)?,
                "flags" => json.items(|json| {
                    let name = json.plain_text()?;
                    FLAG_NAMES.iter().position(|&known| known == name).map(|bit| flags |= 1 << bit)
                })?,
                "generation" => self.outline.has_generations |= json.number()? > 0,
                "after" if !is_inner => _ = self.afters.insert(self.outline.objects.len(), json.plain_text()?),
                "after" | "rank" | "overrides" => json.skip()?,
                _ => return None,
            }
            Some(())
        })?;
        self.keys.push(key);
        if !is_inner {
            let (stem, suffix) = split_number(key);
            let is_in_order = match self.outline.objects.last() {
                Some(last) if last.stem == stem && last.suffix > 0 => last.suffix < suffix,
                last => {
                    check_object_name(key).is_ok()
                        && last.is_none_or(|last| compare_names((last.stem, last.suffix), (stem, suffix)).is_lt())
                }
            };
            is_in_order.then(|| *top = key)?;
            self.outline.objects.push(TopObject { stem, suffix, class: class?.0, flags });
        }
        class.map(drop)
    }

    /// Its path and its properties.
    fn class(&mut self, key: &'a str) -> Option<(&'a str, Ty)> {
        if self.class.is_none_or(|(last, ..)| last != key) {
            self.class = Some((key, without_suffix(key), self.classes.get(key)?.properties));
        }
        self.class.map(|(_, path, properties)| (path, properties))
    }

    fn record(&mut self, json: &mut Cursor<'a>, ty: Ty) -> Option<()> {
        let (members, mut next) = (self.schema.members(ty), 0);
        json.pairs(|json, key| {
            if key == END {
                return json.word().map(drop);
            }
            // A writer gives them in their order.
            let find = |name: &str| (next..members.len()).chain(0..next).find(|&at| members[at].name == name);
            let (name, ending) = split_note(key).unwrap_or((key, ""));
            if ending == OVERRIDE {
                return json.word().map(drop);
            }
            let index = find(name)?;
            next = index + 1;
            self.value(json, members[index].ty)
        })
    }

    fn tuple(&mut self, json: &mut Cursor<'a>, types: &[Ty]) -> Option<()> {
        let mut types = types.iter();
        json.items(|json| self.value(json, *types.next()?))
    }

    fn value(&mut self, json: &mut Cursor<'a>, ty: Ty) -> Option<()> {
        let (schema, first) = (self.schema, json.peek()?);
        match schema[ty] {
            _ if first == b'n' => json.word().map(drop),
            Shape::Object => json.plain_text().map(|text| note(&mut self.outline.imports, text)),
            Shape::Leaf(Leaf::Soft) => json.plain_text().map(|text| note(&mut self.outline.softs, text)),
            Shape::Option(item) if first == b'[' && can_be_null(schema, item) => self.tuple(json, &[item]),
            Shape::Option(item) => self.value(json, item),
            Shape::List(item) if matches!(schema[item], Shape::Leaf(leaf) if leaf != Leaf::Soft) => json.skip(),
            Shape::List(item) => json.items(|json| self.value(json, item)),
            Shape::Map(key, item) if suits_as_key(schema, key) => json.values(|json| self.value(json, item)),
            Shape::Map(key, item) => json.items(|json| self.tuple(json, &[key, item])),
            Shape::Tuple(ref items) => self.tuple(json, items),
            Shape::Record(_) => self.record(json, ty),
            Shape::Enum(ref variants) if first == b'{' => {
                json.pairs(|json, name| self.record(json, variants.iter().find(|variant| variant.name == name)?.ty))
            }
            _ => json.skip(),
        }
    }

    fn finish(self) -> Option<Outline<'a>> {
        let Skim { mut outline, keys, afters, .. } = self;
        let Outline { package, objects, imports, softs, .. } = &mut outline;
        if imports.iter().any(|text| !text.starts_with('/')) {
            let keys = AHashSet::from_iter(keys);
            imports.retain(|text| *text != "None" && !keys.contains(text));
        }
        for texts in [&mut *imports, &mut *softs] {
            texts.sort_unstable();
            texts.dedup();
        }
        let is_outside = |text: &&str| {
            text.starts_with('/')
                && !text.split(['.', ':']).next().is_some_and(|start| start.eq_ignore_ascii_case(package))
        };
        let has_one_address_each =
            softs.len() < 2 || AHashSet::from_iter(softs.iter().map(|it| plain_path(it))).len() == softs.len();
        (imports.iter().all(is_outside) && softs.iter().all(|text| text.starts_with('/')) && has_one_address_each)
            .then_some(())?;
        if !afters.is_empty() {
            let names = Vec::from_iter(objects.iter().map(|object| (object.stem, object.suffix)));
            *objects =
                order_by_after(&names, |at| afters.get(&at).copied()).into_iter().map(|at| objects[at]).collect();
        }
        Some(outline)
    }
}

fn note<'a>(references: &mut Vec<&'a str>, text: &'a str) {
    if !text.is_empty() && references.last() != Some(&text) {
        references.push(text);
    }
}
