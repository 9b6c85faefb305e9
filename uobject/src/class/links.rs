//! The lists that are built once for each class, from its own declaration and its parents'.
#![forbid(unsafe_code)]

use super::added::Selection;
use super::declare::ClassRef;
use super::made::Version;
use super::{
    Added, Class, Description, HookSet, HookTable, Implementation, SharedHookSet, Subobject, VirtualTable, registry,
};
use crate::reflect::{Contents, Field, FieldFlags, Type, contents_of, names_match};

/// The offset of a property that a run-time class adds, which lies behind a pointer.
pub(crate) const UNPLACED: usize = usize::MAX;

/// A run-time class has one for each version. All of those have the same layout, compiled properties and `copy_all`.
pub(crate) struct Links {
    pub class: &'static Class,
    /// Dense, in order of first use. Nothing that users can see may depend on it.
    pub id: usize,
    pub path: String,
    pub lineage: Vec<&'static Class>,
    pub property_link: Vec<Field>,
    pub post_construct_link: Vec<usize>,
    /// What the collector traces, each at its offset.
    pub reference_link: Vec<Field>,
    /// The offsets of the first and the last byte that the collector is likely to read.
    pub reference_span: Option<[usize; 2]>,
    /// What each property can hold, with its own flags.
    pub property_contents: Vec<Contents>,
    pub contents: Contents,
    pub(super) members: std::sync::OnceLock<Vec<super::Member>>,
    pub copy_all: CopyPlan,
    pub copy_config: CopyPlan,
    pub copy_persistent: CopyPlan,
    /// Base first.
    pub hooks: Vec<&'static HookTable>,
    /// The hooks that no class of the chain overrides, as far as that is known, and those for which it is.
    pub(super) default_hooks: SharedHookSet,
    pub(super) reviewed_hooks: SharedHookSet,
    /// The most derived implementation of each.
    pub interfaces: Vec<Implementation>,
    pub virtuals: VirtualTable,
    pub creator: Option<&'static Class>,
    /// The position and declared class of each `subobject` property.
    pub subobject_fields: Vec<(usize, ClassRef)>,
    /// Most derived first.
    pub subobject_swaps: Vec<Subobject>,
    /// It is simple, and all its fields are properties that are `Copy`. Unsafe code relies on that.
    pub is_plain: bool,
    /// Ending one runs no code.
    pub is_inert: bool,
    /// It has `subobject` fields, or properties that were added at run time.
    pub needs_more_than_field_defaults: bool,
    pub version: Option<Version>,
}

/// How to copy some of a class's properties from one value to another.
pub(crate) struct CopyPlan {
    class: &'static Class,
    steps: Vec<CopyStep>,
}

pub(crate) enum CopyStep {
    /// A run of adjacent plain properties.
    Bytes {
        offset: usize,
        length: usize,
    },
    Assign {
        offset: usize,
        ty: &'static Type,
    },
}

impl CopyPlan {
    /// `added` copies the wanted ones of the properties that have no offset.
    fn new(class: &'static Class, fields: &[Field], wanted: impl Fn(FieldFlags) -> bool, added: &'static Type) -> Self {
        let mut steps = Vec::new();
        for field in fields.iter().filter(|field| wanted(field.flags()) && field.offset != UNPLACED) {
            let ty = field.ty();
            match steps.last_mut() {
                _ if !ty.is_plain() => steps.push(CopyStep::Assign { offset: field.offset, ty }),
                Some(CopyStep::Bytes { offset, length }) if *offset + *length == field.offset => *length += ty.size(),
                _ => steps.push(CopyStep::Bytes { offset: field.offset, length: ty.size() }),
            }
        }
        let has_added = fields.iter().any(|field| wanted(field.flags()) && field.offset == UNPLACED);
        if class.is_runtime() && (has_added || added == Added::TYPE) {
            steps.push(CopyStep::Assign { offset: class.extension.added_at, ty: added });
        }
        Self { class, steps }
    }

    #[inline]
    pub fn class(&self) -> &'static Class {
        self.class
    }

    #[inline]
    pub fn steps(&self) -> &[CopyStep] {
        &self.steps
    }
}

impl Links {
    /// The properties that run-time classes have added to the compiled ones.
    #[inline]
    pub fn added_fields(&self) -> &[Field] {
        self.version.as_ref().map_or(&[], |version| &self.property_link[version.compiled..])
    }

    /// Only a run-time class has a `description`.
    pub(super) fn build(class: &'static Class, description: Option<&'static Description>) -> Links {
        let mut lineage: Vec<_> = std::iter::successors(Some(class), |class| class.parent()).collect();
        lineage.reverse();
        let declarations = || lineage.iter().map(|&class| &class.declared);

        let made = description.zip(class.parent());
        let fields: Vec<Field> = match made {
            Some((description, parent)) => {
                // A parent that has gained a property of the same name since takes it over.
                let inherited = parent.properties();
                let is_own = |own: &&Field| !inherited.iter().any(|other| names_match(own.name(), other.name()));
                inherited.iter().chain(description.fields.iter().filter(is_own)).copied().collect()
            }
            None => declarations().flat_map(|declared| declared.fields).copied().collect(),
        };
        let property_contents: Vec<_> =
            fields.iter().map(|field| contents_of(field.ty()) | field.flags().into()).collect();
        let contents = property_contents.iter().copied().collect::<Contents>();
        let flagged = |flags: FieldFlags| -> Vec<usize> {
            (0..fields.len()).filter(|&index| fields[index].flags().intersects(flags)).collect()
        };

        let mut interfaces: Vec<Implementation> = Vec::new();
        for implementation in declarations().rev().flat_map(|declared| declared.interfaces) {
            if !interfaces.iter().any(|known| known.interface == implementation.interface) {
                interfaces.push(*implementation);
            }
        }
        let hooks: Vec<_> = declarations().filter_map(|declared| declared.hooks).collect();
        let subobject_classes = declarations().flat_map(|declared| declared.subobject_fields).copied();
        let traced = fields.iter().zip(&property_contents).filter(|(_, held)| held.intersects(Contents::TRACED));
        let (placed, added): (Vec<Field>, Vec<Field>) =
            traced.map(|(field, _)| *field).partition(|field| field.offset != UNPLACED);
        let added = added.first().map(|_| Field::new("", Added::TYPE, class.extension.added_at));
        let is_simple = hooks.is_empty() && !contents.contains(Contents::INSTANCED);
        let is_inert = hooks.is_empty() && class.memory.destruct.is_none();
        let is_all_properties = declarations().all(|declared| !declared.skips_fields);
        let reference_link: Vec<Field> = placed.into_iter().chain(added).collect();
        let subobject_fields: Vec<_> = flagged(FieldFlags::SUBOBJECT).into_iter().zip(subobject_classes).collect();

        Links {
            class,
            id: class.made.map_or_else(|| registry::enrol(class), |made| made.id),
            path: class.declared.path(),
            post_construct_link: flagged(FieldFlags::CONFIG | FieldFlags::SUBOBJECT),
            reference_span: reference_link
                .first()
                .zip(reference_link.last())
                .map(|(first, last)| [first.offset, last.offset + 7]),
            reference_link,
            copy_all: CopyPlan::new(class, &fields, |_| true, Added::TYPE),
            copy_config: CopyPlan::new(class, &fields, Selection::<true>::includes, Selection::<true>::TYPE),
            copy_persistent: CopyPlan::new(class, &fields, Selection::<false>::includes, Selection::<false>::TYPE),
            creator: declarations().rev().find_map(|declared| declared.creator).map(|creator| creator()),
            needs_more_than_field_defaults: description.is_some() || !subobject_fields.is_empty(),
            subobject_fields,
            subobject_swaps: declarations().rev().flat_map(|declared| declared.subobject_swaps).copied().collect(),
            is_plain: is_simple && is_inert && is_all_properties && fields.iter().all(|field| field.ty().is_plain()),
            is_inert,
            default_hooks: SharedHookSet::new(if hooks.is_empty() { HookSet::all() } else { HookSet::empty() }),
            reviewed_hooks: SharedHookSet::default(),
            hooks,
            interfaces,
            virtuals: match made {
                Some((description, parent)) => parent.links().virtuals.overridden_by(class, description),
                None => VirtualTable::build(&lineage),
            },
            version: description.map(|description| Version::new(class, description, &fields)),
            property_contents,
            contents,
            members: Default::default(),
            property_link: fields,
            lineage,
        }
    }
}
