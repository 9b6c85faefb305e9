//! Reading an update. All of it is read before any object is touched.

use std::time::Duration;

use ahash::AHashMap;
use uobject::{Class, Function, Obj, Object, UClass, find_class, uclass};

use super::interpolation::Trail;
use super::replicas::{Replica, Replicas};
use crate::calls::read_arguments;
use crate::data::Data;
use crate::error::{Error, Result, malformed};
use crate::protocol::{described, read_name, record, standing, stem};
use crate::schema::{Description, Layout, Receiver};
use crate::wire::{Reader, unzigzag};

/// Stands in for an outer of a class that only the server has.
#[uclass]
struct Placeholder {}

/// A class as the server has announced it.
pub struct Announced {
    layout: usize,
    stem: String,
}

pub struct Place {
    pub id: u64,
    pub outer: u64,
    pub name: String,
    pub flags: u8,
    pub creation: Option<Creation>,
}

pub struct Creation {
    pub template: u64,
    pub lacking: Vec<String>,
    /// The default subobjects that the server has, and does not show.
    pub hidden: Vec<String>,
}

/// One property to set.
pub struct Write {
    pub id: u64,
    pub object: Obj<Object>,
    pub layout: usize,
    pub property: usize,
    pub data: Data,
}

pub struct Removal {
    pub id: u64,
    pub replica: Replica,
    pub is_hidden: bool,
}

pub struct RemoteCall {
    pub id: u64,
    /// Dead if the object is new in this update.
    pub object: Obj<Object>,
    pub function: &'static Function,
    pub arguments: Vec<Data>,
}

#[derive(Default)]
pub struct Update {
    pub removals: Vec<Removal>,
    pub places: Vec<Place>,
    /// For the objects that were there before. Those of one object stand together.
    pub writes: Vec<Write>,
    pub calls: Vec<RemoteCall>,
}

pub struct Decoder<'a> {
    pub replicas: &'a mut Replicas,
    pub classes: &'a mut AHashMap<u64, Announced>,
    pub update: &'a mut Update,
    /// When the server made the update, by its own clock.
    pub time: Duration,
    pub interpolation_delay: Duration,
}

impl Decoder<'_> {
    pub fn read(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let (mut last_id, mut removed) = (0_u64, AHashMap::new());
        while !reader.is_empty() {
            match reader.number()? {
                step if step % 2 == 0 => {
                    last_id = last_id.wrapping_add_signed(unzigzag(step >> 1));
                    self.read_values(reader, last_id)?;
                }
                record::CLASS => self.read_class(reader)?,
                kind @ (record::DESTROY | record::HIDE) => {
                    let id = reader.number()?;
                    let replica = self.replicas.unbind(id).ok_or_else(unknown_object)?;
                    removed.insert(id, self.update.removals.len());
                    self.update.removals.push(Removal { id, replica, is_hidden: kind == record::HIDE });
                }
                kind @ (record::CREATE | record::MOVE) => self.read_place(reader, kind == record::CREATE)?,
                record::CALL => {
                    let id = reader.number()?;
                    let leaving = || Some(&self.update.removals[*removed.get(&id)?].replica);
                    let replica = self.replicas.by_id.get(&id).or_else(leaving).ok_or_else(unknown_object)?;
                    let call = read_call(reader, id, replica, self.replicas.layout(replica))?;
                    self.update.calls.push(call);
                }
                _ => return Err(malformed("an update has an unknown record")),
            }
        }
        Ok(())
    }

    fn read_values(&mut self, reader: &mut Reader<'_>, id: u64) -> Result<()> {
        let replica = self.replicas.by_id.get_mut(&id).ok_or_else(unknown_object)?;
        let properties = &self.replicas.schema.layouts[replica.layout].properties;
        let (is_new, mut has_references) = (replica.object == Obj::default(), false);
        for number in reader.positions(properties.len())? {
            let (property, data) = (&properties[number], &mut replica.values[number]);
            let before = (property.is_interpolated && !is_new).then(|| data.clone());
            property.codec.read_change(reader, data, property.shape())?;
            has_references |= property.has_references;
            if let Some(before) = before {
                Trail::of(&mut replica.trails, number).extend(before, data, self.time, self.interpolation_delay);
            }
            if !is_new {
                let (object, layout) = (replica.object, replica.layout);
                self.update.writes.push(Write { id, object, layout, property: number, data: data.clone() });
            }
        }
        if has_references {
            self.replicas.note_targets(id);
        }
        Ok(())
    }

    fn read_class(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let (number, path, schema) = (reader.number()?, reader.text()?, &mut self.replicas.schema);
        let layout = match reader.byte()? {
            described::IN_HELLO => {
                let agreed = schema.layouts[..schema.agreed].iter().position(|layout| layout.class.path() == path);
                agreed.ok_or_else(|| malformed("it names a class that the handshake did not"))?
            }
            described::PLAIN => {
                let can_be_made = |class: &&'static Class| !class.is_abstract();
                schema
                    .layouts
                    .push(Layout::plain(find_class(path).filter(can_be_made).unwrap_or(Placeholder::static_class())));
                schema.layouts.len() - 1
            }
            described::HERE => {
                let own = find_class(path).map(|class| schema.layout_for(class)).transpose()?;
                let own = own.unwrap_or_else(|| Layout::plain(Placeholder::static_class()));
                Description::compare(&Description::read(reader)?, &own.description)?;
                schema.layouts.push(own);
                schema.layouts.len() - 1
            }
            _ => return Err(malformed("a class is described in an unknown way")),
        };
        match self.classes.insert(number, Announced { layout, stem: stem(path).to_owned() }) {
            None => Ok(()),
            Some(_) => Err(malformed("a class is announced twice")),
        }
    }

    fn read_place(&mut self, reader: &mut Reader<'_>, is_new: bool) -> Result<()> {
        let (id, replicas) = (reader.number()?, &mut *self.replicas);
        let class = self.classes.get(&reader.number()?).ok_or_else(|| malformed("it names an unknown class"))?;
        let (outer, name, flags) = (reader.number()?, read_name(reader, &class.stem)?, reader.byte()?);
        if id == 0 || replicas.by_id.contains_key(&id) == is_new || (outer != 0 && !replicas.by_id.contains_key(&outer))
        {
            return Err(unknown_object());
        }
        replicas.strays.set_parent(id, (flags & standing::STRAY != 0).then(|| reader.number()).transpose()?);
        let mut creation = None;
        if is_new {
            let (template, layouts) = (reader.number()?, &replicas.schema.layouts);
            let lacking = read_names(reader)?;
            let hidden = if flags & standing::HIDES_PARTS != 0 { read_names(reader)? } else { Vec::new() };
            let values = match template.checked_sub(1).map(|at| replicas.originals.get(usize::try_from(at).ok()?)) {
                None => vec![Data::Absent; layouts[class.layout].properties.len()].into(),
                Some(Some(original)) if layouts[original.layout].description == layouts[class.layout].description => {
                    original.values.clone()
                }
                Some(_) => return Err(malformed("it names an unknown template")),
            };
            replicas.by_id.insert(id, Replica { layout: class.layout, values, ..Replica::default() });
            replicas.note_targets(id);
            creation = Some(Creation { template, lacking, hidden });
        }
        _ = if flags & standing::OWNED != 0 { replicas.owned.insert(id) } else { replicas.owned.remove(&id) };
        self.update.places.push(Place { id, outer, name, flags, creation });
        Ok(())
    }
}

fn read_names(reader: &mut Reader<'_>) -> Result<Vec<String>> {
    (0..reader.count()?).map(|_| reader.text().map(str::to_owned)).collect()
}

/// Reads what follows the object's id.
pub fn read_call(reader: &mut Reader<'_>, id: u64, replica: &Replica, layout: &Layout) -> Result<RemoteCall> {
    let remote = layout.functions[reader.below(layout.functions.len())?];
    if remote.receiver == Receiver::Server {
        return Err(malformed("it calls a function that only the server runs"));
    }
    let arguments = read_arguments(reader, remote.function)?;
    Ok(RemoteCall { id, object: replica.object, function: remote.function, arguments })
}

#[cold]
fn unknown_object() -> Error {
    malformed("it names an unknown object, or creates a known one")
}
