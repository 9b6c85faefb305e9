//! `#[ustruct]`.

use proc_macro2::TokenStream;

use crate::fields::{self, Holder, properties};
use crate::item::Input;
use crate::support::code;
use crate::value::{ValueType, empty_form, scoped};

pub fn expand(input: &Input, source: &syn::Fields) -> syn::Result<TokenStream> {
    let library = &input.library;
    let fields = fields::parse_all(source, 0, Holder::Struct)?;
    let value = ValueType::parse(input, "`#[ustruct]`", fields.iter().find_map(|field| field.default.as_ref()))?;

    let described = properties(&fields).map(|field| field.describe(library, true));
    let kind = code!(#library::reflect::Kind::Struct(const { &[#(#described),*] }));
    let has_skipped = properties(&fields).count() < fields.len();
    let (members, types): (Vec<_>, Vec<_>) = fields
        .iter()
        .filter(|field| field.is_reflected())
        .map(|field| (&field.member, field.qualified_type(library)))
        .unzip();
    let form = empty_form(library, source);
    let methods = code! {
        #library::__common_value_methods!(|this, source| #library::__private::assign_struct(this, source, #has_skipped));

        fn raw_empty_form(&self) -> #library::__private::EmptyForm {
            #form
        }

        #[inline]
        fn raw_trace(&self, _tracer: &mut #library::__private::Tracer) {
            #(#types::trace(&self.#members, _tracer);)*
        }

        fn raw_child(&self, index: ::core::primitive::usize) -> ::core::option::Option<&dyn #library::reflect::Value> {
            #library::__private::field(self, index)
        }

        fn raw_child_mut(&mut self, index: ::core::primitive::usize) -> ::core::option::Option<&mut dyn #library::reflect::Value> {
            #library::__private::field_mut(self, index)
        }
    };
    let mut items = value.expand(&kind, &fields::build_all(input, &fields, &[]), true, &methods);
    // A `Default` that the macro implements cannot stand in for a field's.
    items.extend(fields::check_defaults(
        input,
        &fields,
        value.default_source != crate::value::DefaultSource::Implemented,
    ));
    Ok(scoped(library, &items))
}
