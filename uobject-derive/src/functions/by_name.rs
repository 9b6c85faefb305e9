//! Registers a `#[ufunction]`, and converts between its typed arguments and dynamic ones.

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{FnArg, ImplItemFn, LitStr, Pat, PatType, ReceiverKind, ReturnType, Signature, Type};

use super::methods::{Method, Role};
use super::{Block, FUNCTION, conditions, result_type, ungrouped, variables, wraps_self};
use crate::fields::{ALIAS, NAME};
use crate::meta::{self, Meta};
use crate::network;
use crate::options;
use crate::support::{code, fold, refuse, replace_self};

/// Two that each have a `cfg` may never be compiled together, so those are left to the check at run time.
pub fn check_names<'a>(functions: impl Iterator<Item = &'a Function<'a>>) -> syn::Result<()> {
    let mut seen = std::collections::HashMap::new();
    for function in functions.filter(|function| function.conditions.is_empty()) {
        for name in std::iter::once(&function.name).chain(&function.aliases) {
            if let Some(earlier) = seen.insert(fold(&name.value()), name.value()) {
                let message = format!(
                    "`{}` clashes with `{earlier}`, since look-up ignores case and underscores; \
                     give one another name with `#[ufunction(name = \"…\")]`",
                    name.value()
                );
                return refuse(name, message);
            }
        }
    }
    Ok(())
}

pub struct Function<'a> {
    signature: &'a Signature,
    conditions: TokenStream,
    name: LitStr,
    aliases: Vec<LitStr>,
    meta: Meta,
    receiver: Receiver,
    parameters: Vec<Parameter<'a>>,
}

enum Receiver {
    Shared,
    Mutable,
    Handle,
    This { is_mutable: bool },
}

struct Parameter<'a> {
    name: String,
    /// What the method takes, or what it borrows.
    ty: &'a Type,
    is_borrowed: bool,
}

impl<'a> Function<'a> {
    pub fn parse(source: &'a ImplItemFn, method: Option<&Method<'_>>) -> syn::Result<Self> {
        let (attributes, signature) = (&source.attrs, &source.sig);
        if let Some(keyword) = signature.asyncness {
            return refuse(keyword, "a `#[ufunction]` returns its result at once; remove `async`");
        }
        if let syn::Safety::Unsafe(keyword) = signature.safety {
            return refuse(keyword, "safe code can call a `#[ufunction]` by name, so it cannot be `unsafe`");
        }
        if !signature.generics.params.is_empty() {
            return refuse(&signature.generics, "a `#[ufunction]` cannot be generic; use plain types and no lifetimes");
        }
        let receiver = match method {
            Some(&Method { is_mutable, .. }) => Receiver::This { is_mutable },
            None => Receiver::parse(signature)?,
        };
        let typed = signature.inputs.iter().skip(1).filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let mut function = Function {
            signature,
            conditions: conditions(source),
            name: LitStr::new(&signature.ident.unraw().to_string(), signature.ident.span()),
            aliases: Vec::new(),
            meta: Meta::new(attributes),
            receiver,
            parameters: typed.enumerate().map(Parameter::parse).collect::<Result<_, _>>()?,
        };
        if let ReturnType::Type(_, result) = &signature.output {
            check_nameable(result)?;
        }
        let usages = [NAME, ALIAS, meta::USAGE, network::REMOTE];
        options::parse(options::gather(attributes, FUNCTION)?, "`#[ufunction]`", &usages, |key| {
            match key.name().as_str() {
                "name" => function.name = key.identifier()?,
                "alias" => function.aliases.push(key.identifier()?),
                "remote" => network::remote(key, &mut function.meta.entries)?,
                _ => function.meta.entries.extend(key.list()?),
            }
            Ok(())
        })?;
        Ok(function)
    }

    /// The description goes in an `impl` of a local trait, where `Self` means what it does in the method.
    pub fn register(&self, block: &Block<'_>, method: Option<&Method<'_>>) -> TokenStream {
        let Function { conditions, name, aliases, .. } = self;
        let Block { class, library, private, .. } = block;
        let (meta, invoke) = (self.meta.expand(library), self.invoke(block, method));
        let method = match method.map(|method| &method.role) {
            Some(Role::Virtual(description)) => code!(::core::option::Option::Some(&#description)),
            _ => code!(::core::option::Option::None),
        };
        let parameters = self.parameters.iter().map(|parameter| {
            let (name, ty) = (&parameter.name, parameter.owned_type());
            code!(#library::reflect::Field::new(#name, <#ty as #private::Parameter>::TYPE, 0))
        });
        let result = result_type(self.signature);
        code! {
            #conditions
            const _: () = {
                trait __Function {
                    const DECLARED: #private::Declared;
                }

                impl __Function for #class {
                    const DECLARED: #private::Declared = #private::Declared {
                        name: #name,
                        aliases: &[#(#aliases),*],
                        class: <#class as #private::Receiver>::CLASS,
                        parameters: const { &[#(#parameters),*] },
                        result: <#result as #private::Outcome>::TYPE,
                        meta: #meta,
                        method: #method,
                        invoke: #invoke,
                    };
                }

                #library::__private::submit!(#private::Registration::new(<#class as __Function>::DECLARED));
            };
        }
    }

    /// A closure that takes the object and its arguments, and calls the method.
    fn invoke(&self, Block { class, private, .. }: &Block<'_>, method: Option<&Method<'_>>) -> TokenStream {
        let variables = variables(self.parameters.len());
        let types = self.parameters.iter().map(Parameter::owned_type);
        let passed = self.parameters.iter().zip(&variables).map(|(Parameter { ty, is_borrowed, .. }, variable)| {
            if *is_borrowed { code!(::std::borrow::Borrow::<#ty>::borrow(&#variable)) } else { code!(#variable) }
        });
        let (name, result) = (&self.signature.ident, result_type(self.signature));
        let owner = method.map_or_else(|| code!(Self), |Method { trait_name, .. }| code!(#trait_name));
        let call =
            |receiver| code!(<#result as #private::Outcome>::finish(#owner::#name(#receiver, #(#passed),*), place));
        let receiver = code!(<#class as #private::Receiver>);
        let call = match self.receiver {
            Receiver::Shared => call(code!(&*#receiver::shared(callee)?)),
            Receiver::Mutable => call(code!(&mut *#receiver::mutable(callee)?)),
            Receiver::Handle => call(code!(#receiver::handle(callee)?)),
            Receiver::This { is_mutable } => {
                let (with, call) =
                    (if is_mutable { code!(with_this_mut) } else { code!(with_this) }, call(code!(this)));
                code!(callee.#with::<Self, _>(|this| #call)?)
            }
        };
        let given = if variables.is_empty() { code!(given) } else { code!(mut given) };
        code! {
            |callee, #given| {
                #(let #variables = given.take::<#types>()?;)*
                <#result as #private::Outcome>::answer(given, |place| #call)
            }
        }
    }

    /// The reverse: a closure of the method's own signature, which passes the call on to a dynamic override.
    pub fn to_dynamic(&self, Block { class, private, .. }: &Block<'_>, description: &Ident) -> TokenStream {
        let variables = variables(self.parameters.len());
        let erased = self.parameters.iter().zip(&variables).map(|(parameter, variable)| {
            let (ty, owned) = (parameter.ty, parameter.owned_type());
            let value = match parameter.is_borrowed {
                true => code!(<#ty as ::std::borrow::ToOwned>::to_owned(#variable)),
                false => code!(#variable),
            };
            code!(<#owned as #private::Parameter>::erased(&#value))
        });
        let result = result_type(self.signature);
        let closure = code! {
            |this, #(#variables),*| {
                #private::ToDynamic::call_dynamic::<#result>(this, &#description, &[#(#erased),*])
            }
        };
        replace_self(closure, class)
    }
}

impl Receiver {
    fn parse(signature: &Signature) -> syn::Result<Self> {
        const MESSAGE: &str =
            "a `#[ufunction]` first takes `&self`, `&mut self`, `this: Obj<Self>` or a reference to `This<Self>`";
        match signature.inputs.first() {
            Some(FnArg::Receiver(receiver)) => match receiver.kind {
                ReceiverKind::Reference(_, _, None) => Ok(Receiver::Shared),
                ReceiverKind::Reference(_, _, Some(_)) => Ok(Receiver::Mutable),
                _ => refuse(receiver, MESSAGE),
            },
            Some(FnArg::Typed(first)) if wraps_self(&first.ty, "Obj") => Ok(Receiver::Handle),
            Some(other) => refuse(other, MESSAGE),
            None => refuse(&signature.ident, MESSAGE),
        }
    }
}

fn check_nameable(ty: &Type) -> syn::Result<()> {
    match ty {
        Type::ImplTrait(_) => refuse(ty, "a `#[ufunction]` lists its types, so write a concrete type here"),
        _ => Ok(()),
    }
}

impl<'a> Parameter<'a> {
    fn parse((position, typed): (usize, &'a PatType)) -> syn::Result<Self> {
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
            _ => position.to_string(),
        };
        let ty = ungrouped(&typed.ty);
        let parameter = match ty {
            Type::Reference(reference) if reference.mutability.is_some() => {
                return refuse(ty, "a caller cannot see changes to an argument; take it by value and return it");
            }
            Type::Reference(reference) => Parameter { name, ty: &reference.elem, is_borrowed: true },
            _ => Parameter { name, ty, is_borrowed: false },
        };
        check_nameable(parameter.ty).map(|()| parameter)
    }

    fn owned_type(&self) -> TokenStream {
        let ty = self.ty;
        if self.is_borrowed { quote_spanned!(ty.span()=> <#ty as ::std::borrow::ToOwned>::Owned) } else { code!(#ty) }
    }
}
