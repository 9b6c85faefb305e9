//! Creating, moving and ending the client's objects as an update says.

use ahash::{AHashMap, AHashSet};
use uobject::frame::Node;
use uobject::{Name, Obj, Object, ObjectBuilder, create_package, find_object};

use super::decode::{Creation, Place, Removal};
use super::replicas::Replicas;
use crate::error::{Error, Result};
use crate::protocol::{generated_number, standing};
use crate::shared::is_default_subobject;

/// The objects that an update ends. They stay until all others have moved out of them.
pub struct Doomed(AHashSet<Obj<Object>>);

/// A child and its parent.
type Link = (Obj<Node>, Obj<Node>);

impl Doomed {
    pub fn of(removals: &[Removal]) -> Doomed {
        let ends = |Removal { replica, is_hidden, .. }: &&Removal| {
            // Its outer's code counts on a default subobject, whatever the server shows of it.
            let is_needed = *is_hidden && is_default_subobject(replica.object);
            replica.object.outer().is_some() && !replica.is_clients_own && !is_needed
        };
        Doomed(removals.iter().filter(ends).map(|removal| removal.replica.object).collect())
    }

    pub fn end(&self, object: Obj<Object>) -> Result<()> {
        if !self.0.contains(&object) || object.outer().is_none_or(|outer| self.0.contains(&outer)) {
            return Ok(());
        }
        // So that it and its descendants exit.
        object.cast::<Node>().inspect(|node| _ = node.remove_from_parent());
        if object.is_alive() { Ok(object.destroy()?) } else { Ok(()) }
    }
}

impl Replicas {
    pub fn place(&mut self, place: &Place, doomed: &mut Doomed) -> Result<()> {
        match (&place.creation, self.object(place.outer), self.object(place.id)) {
            (Some(_), _, None) if place.outer == 0 => self.bind(place.id, create_package(&place.name)?.erase()),
            (Some(creation), Some(outer), None) => self.create(place, creation, outer, doomed)?,
            (None, Some(outer), Some(object)) => {
                let distant = self.strays.parent_of(place.id).and_then(|parent| self.node(parent));
                let is_leaving = |node: &Obj<Node>| place.flags & standing::CHILD == 0 && node.parent() != distant;
                self.node(place.id).filter(is_leaving).inspect(|node| _ = node.remove_from_parent());
                make_room(outer, &place.name, Some(object))?;
                object.rename(outer, &place.name)?;
            }
            // The game has destroyed the object or its outer.
            _ => {}
        }
        Ok(())
    }

    fn create(&mut self, place: &Place, creation: &Creation, outer: Obj<Object>, doomed: &mut Doomed) -> Result<()> {
        let Some(replica) = self.by_id.get_mut(&place.id) else { return Ok(()) };
        let (layout, is_part) = (&self.schema.layouts[replica.layout], place.flags & standing::PART != 0);
        let class = layout.class;
        // A generated name says nothing of who an object is.
        let is_meant = is_part || generated_number(&place.name, class.name()).is_none();
        let twin = find_object::<Object>(outer, &place.name).filter(|&twin| {
            let is_free = !self.ids.contains_key(&twin) && (!doomed.0.contains(&twin) || is_default_subobject(twin));
            // A default subobject could not follow a copy that is free to move.
            is_meant && is_free && twin.class() == class && (is_part || !is_default_subobject(twin))
        });
        replica.is_clients_own = twin.is_some() && !is_part && !layout.is_marked;
        let object = match twin {
            Some(twin) => twin,
            None => {
                make_room(outer, &place.name, None)?;
                let builder =
                    ObjectBuilder::<Object>::new().class(class).outer(outer).name(&place.name).fail_if_exists();
                match self.object(creation.template) {
                    Some(template) => builder.template(template).build()?,
                    None => builder.build()?,
                }
            }
        };
        doomed.0.remove(&object);
        self.bind(place.id, object);
        let lacking = creation.lacking.iter().filter_map(|name| find_object::<Object>(object, name));
        lacking.filter(|part| !self.ids.contains_key(part)).try_for_each(|part| Ok(part.destroy()?))
    }

    /// Ends each subobject with marks that the client's constructors have made, and of which the server has said nothing.
    pub fn end_spare_subobjects(&mut self, place: &Place) -> Result<()> {
        let is_copy = self.by_id.get(&place.id).is_some_and(|replica| !replica.is_clients_own);
        let Some((creation, object)) = place.creation.as_ref().zip(self.object(place.id)).filter(|_| is_copy) else {
            return Ok(());
        };
        let unsent = |outer: Obj<Object>, ids: &AHashMap<_, _>| {
            Vec::from_iter(outer.inner_objects().filter(|&part| is_default_subobject(part) && !ids.contains_key(&part)))
        };
        let mut ahead = if place.outer == 0 { Vec::new() } else { unsent(object, &self.ids) };
        ahead.retain(|&part| !creation.hidden.iter().any(|name| find_object(object, name) == Some(part)));
        while let Some(part) = ahead.pop() {
            let Ok(class) = part.try_class() else { continue };
            let layout = self.schema.number_of(class)?;
            match self.schema.layouts[layout].is_marked {
                true => part.destroy()?,
                false => ahead.extend(unsent(part, &self.ids)),
            }
        }
        Ok(())
    }

    fn node(&self, id: u64) -> Option<Obj<Node>> {
        self.object(id)?.cast()
    }

    /// The links that a place asks for: that of its node, and those of the strays that have waited for it.
    pub fn links(&self, place: &Place) -> impl Iterator<Item = Link> {
        let parent = (place.flags & standing::CHILD != 0).then_some(place.outer).or(self.strays.parent_of(place.id));
        let waiting = place.creation.iter().flat_map(|_| self.strays.children_of(place.id));
        let ids = parent.map(|parent| (place.id, parent)).into_iter().chain(waiting.map(|child| (child, place.id)));
        ids.filter_map(|(child, parent)| self.node(child).zip(self.node(parent)))
    }
}

/// Makes the links that it can. It leaves the others, and gives the reason for each.
pub fn link(links: &mut Vec<Link>) -> Vec<Error> {
    loop {
        let (count, mut errors) = (links.len(), Vec::new());
        links.retain(|&(child, parent)| {
            let is_due = child.is_alive() && parent.is_alive() && child.parent() != Some(parent);
            is_due && child.link_to(parent).map_err(|error| errors.push(error.into())).is_err()
        });
        // A node that has changed places with its ancestor must wait until that one has its new parent.
        if links.is_empty() || links.len() == count {
            return errors;
        }
    }
}

/// Frees a name. Its holder is the client's own, or the same update moves or ends it.
fn make_room(outer: Obj<Object>, name: &str, for_object: Option<Obj<Object>>) -> Result<()> {
    // The generated name may be the very one that it has.
    while let Some(holder) = find_object::<Object>(outer, name).filter(|&holder| Some(holder) != for_object) {
        if is_default_subobject(holder) { holder.destroy()? } else { holder.rename(outer, Name::NONE)? }
    }
    Ok(())
}
