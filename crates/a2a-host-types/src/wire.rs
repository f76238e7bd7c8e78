//! Macros that declare wire types. They exist because serde's derive cannot read leniently without attributes on
//! every field, and cannot keep raw JSON inside tagged or flattened types.

use serde::de::{DeserializeSeed, Deserializer, Visitor};

/// Declares an object. Fields of the first block are always written; those after `optional` only when set.
macro_rules! object {
    ($(
        $(#[$attr:meta])*
        pub struct $name:ident { $($(#[$rattr:meta])* $required:ident: $rtype:ty,)* }
        $(optional { $($(#[$oattr:meta])* $optional:ident: $otype:ty,)* })?
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$attr])*
        pub struct $name {
            $($(#[$rattr])* pub $required: $rtype,)*
            $($(
                $(#[$oattr])*
                #[serde(default, skip_serializing_if = "crate::wire::unset")]
                pub $optional: $otype,
            )*)?
        }

        read_object!($name, |map| {
            const FIELDS: &[$crate::wire::Name] = names!($($required)* $($($optional)*)?);
            let mut object = $name::default();
            while let Some(field) = map.next_key_seed($crate::wire::Field(FIELDS))? {
                match field {
                    $(stringify!($required) => object.$required = map.next_value::<Option<_>>()?.unwrap_or_default(),)*
                    $($(stringify!($optional) => {
                        object.$optional = map.next_value::<Option<_>>()?.unwrap_or_default()
                    })*)?
                    _ => drop(map.next_value::<serde::de::IgnoredAny>()?),
                }
            }
            Ok(object)
        });
    )*};
}

/// Declares a Protocol Buffers `oneof`: an object with one key, named after the variant.
macro_rules! oneof {
    ($(
        $(#[$attr:meta])*
        pub enum $name:ident { $($(#[$vattr:meta])* $variant:ident($type:ty),)* }
    )*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$attr])*
        pub enum $name { $($(#[$vattr])* $variant($type),)* }

        read_object!($name, |map| {
            const FIELDS: &[$crate::wire::Name] = names!($($variant)*);
            let mut found = None;
            while let Some(field) = map.next_key_seed($crate::wire::Field(FIELDS))? {
                match field {
                    $(stringify!($variant) => found = found.or(map.next_value::<Option<_>>()?.map($name::$variant)),)*
                    _ => drop(map.next_value::<serde::de::IgnoredAny>()?),
                }
            }
            found.ok_or_else(|| serde::de::Error::custom(format_args!("expected one of {}", [$(stringify!($variant),)*].join(", "))))
        });
    )*};
}

/// Declares an enumeration that is written by name and read by name or position. The first variant is the default.
macro_rules! enumeration {
    ($(
        $(#[$attr:meta])*
        pub enum $name:ident { $($(#[$vattr:meta])* $variant:ident = $text:literal,)* }
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
        $(#[$attr])*
        pub enum $name { $($(#[$vattr])* #[serde(rename = $text)] $variant,)* }

        impl $name {
            /// Every value, in the order of its number.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            const NAMES: &[&str] = &[$($text,)*];

            /// The name on the wire.
            pub fn as_str(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::ALL[0]
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($crate::wire::Choice(Self::NAMES)).map(|index| Self::ALL[index])
            }
        }
    )*};
}

macro_rules! names {
    ($($name:ident)*) => { &[$($crate::wire::Name::new(stringify!($name)),)*] };
}

/// Implements `Deserialize` for a type that is read from a JSON object, and from nothing else.
macro_rules! read_object {
    ($name:ident, |$map:ident| $body:block) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Reader;
                impl<'de> serde::de::Visitor<'de> for Reader {
                    type Value = $name;
                    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                        f.write_str("an object")
                    }
                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut $map: A) -> Result<$name, A::Error> $body
                }
                deserializer.deserialize_map(Reader)
            }
        }
    };
}

pub(crate) fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A field's name in Rust, and as it is usually sent.
pub(crate) struct Name {
    rust: &'static str,
    camel: [u8; 48],
    length: usize,
}

impl Name {
    pub(crate) const fn new(rust: &'static str) -> Self {
        let ([b'r', b'#', letters @ ..] | letters) = rust.as_bytes();
        let (mut camel, mut length, mut at) = ([0; 48], 0, 0);
        while at < letters.len() {
            if letters[at] != b'_' {
                let starts_word = at > 0 && letters[at - 1] == b'_';
                camel[length] = if starts_word { letters[at].to_ascii_uppercase() } else { letters[at] };
                length += 1;
            }
            at += 1;
        }
        camel[0] = camel[0].to_ascii_lowercase();
        Self { rust, camel, length }
    }
}

/// Reads a key as the field that it names, whatever its letter case and underscores, or as `""`.
pub(crate) struct Field(pub &'static [Name]);

impl<'de> DeserializeSeed<'de> for Field {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Field {
    type Value = &'static str;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a field name")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        let usual = self.0.iter().find(|name| name.length == key.len() && name.camel[..name.length] == *key.as_bytes());
        Ok(usual.or_else(|| self.spelt_otherwise(key)).map_or("", |name| name.rust))
    }
}

impl Field {
    #[cold]
    fn spelt_otherwise(&self, key: &str) -> Option<&Name> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
        }
        let named = |name: &&Name| letters(name.rust.strip_prefix("r#").unwrap_or(name.rust)).eq(letters(key));
        // A leading underscore marks someone's private field, which must not stand in for a real one.
        self.0.iter().find(named).filter(|_| !key.starts_with('_'))
    }
}

/// Reads one of the names, or its position, as the position.
pub(crate) struct Choice(pub &'static [&'static str]);

impl Visitor<'_> for Choice {
    type Value = usize;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "one of {}", self.0.join(", "))
    }

    fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<usize, E> {
        let position = self.0.iter().position(|known| *known == name);
        position.ok_or_else(|| E::invalid_value(serde::de::Unexpected::Str(name), &self))
    }

    fn visit_u64<E: serde::de::Error>(self, number: u64) -> Result<usize, E> {
        let position = usize::try_from(number).ok().filter(|&position| position < self.0.len());
        position.ok_or_else(|| E::invalid_value(serde::de::Unexpected::Unsigned(number), &self))
    }
}
