//! The lists that are built once for each class, from its own declaration and its parents'.
#![forbid(unsafe_code)]

use super::declare::ClassRef;
use super::{Class, HookTable, Implementation, Subobject, VirtualTable, registry};
use crate::reflect::{Contents, Field, FieldFlags, Type, contents_of};

pub(crate) struct Links {
    pub class: &'static Class,
    /// Dense, in order of first use. Nothing that users can see may depend on it.
    pub id: usize,
    pub path: String,
    pub lineage: Vec<&'static Class>,
    pub property_link: Vec<Field>,
    pub post_construct_link: Vec<usize>,
    pub reference_link: Vec<Field>,
    /// What each property can hold, with its own flags.
    pub property_contents: Vec<Contents>,
    pub contents: Contents,
    pub(super) members: std::sync::OnceLock<Vec<super::Member>>,
    pub copy_all: CopyPlan,
    pub copy_config: CopyPlan,
    pub copy_persistent: CopyPlan,
    /// Base first.
    pub hooks: Vec<&'static HookTable>,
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
    fn new(class: &'static Class, fields: &[Field], wanted: impl Fn(FieldFlags) -> bool) -> Self {
        let mut steps = Vec::new();
        for field in fields.iter().filter(|field| wanted(field.flags())) {
            let ty = field.ty();
            match steps.last_mut() {
                _ if !ty.is_plain() => steps.push(CopyStep::Assign { offset: field.offset, ty }),
                Some(CopyStep::Bytes { offset, length }) if *offset + *length == field.offset => *length += ty.size(),
                _ => steps.push(CopyStep::Bytes { offset: field.offset, length: ty.size() }),
            }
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
    pub(super) fn build(class: &'static Class) -> Links {
        let mut lineage: Vec<_> = std::iter::successors(Some(class), |class| class.parent()).collect();
        lineage.reverse();
        let declarations = || lineage.iter().map(|&class| &class.declared);

        let fields: Vec<Field> = declarations().flat_map(|declared| declared.fields).copied().collect();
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
        let is_simple = hooks.is_empty() && !contents.contains(Contents::INSTANCED);
        let is_inert = hooks.is_empty() && class.memory.destruct.is_none();
        let is_all_properties = declarations().all(|declared| !declared.skips_fields);

        Links {
            class,
            id: registry::enrol(class),
            path: class.declared.path(),
            post_construct_link: flagged(FieldFlags::CONFIG | FieldFlags::SUBOBJECT),
            reference_link: traced.map(|(field, _)| *field).collect(),
            copy_all: CopyPlan::new(class, &fields, |_| true),
            copy_config: CopyPlan::new(class, &fields, |flags| flags.contains(FieldFlags::CONFIG)),
            copy_persistent: CopyPlan::new(class, &fields, |flags| !flags.contains(FieldFlags::TRANSIENT)),
            creator: declarations().rev().find_map(|declared| declared.creator).map(|creator| creator()),
            subobject_fields: flagged(FieldFlags::SUBOBJECT).into_iter().zip(subobject_classes).collect(),
            subobject_swaps: declarations().rev().flat_map(|declared| declared.subobject_swaps).copied().collect(),
            is_plain: is_simple && is_inert && is_all_properties && fields.iter().all(|field| field.ty().is_plain()),
            is_inert,
            hooks,
            interfaces,
            virtuals: VirtualTable::build(&lineage),
            property_contents,
            contents,
            members: Default::default(),
            property_link: fields,
            lineage,
        }
    }
}
