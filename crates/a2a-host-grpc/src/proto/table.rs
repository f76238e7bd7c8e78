//! Macros that turn a table of field numbers into an encoding.

macro_rules! messages {
    ($($type:ty { $($tag:literal $field:ident),* })*) => {$(
        impl $crate::proto::Message for $type {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::proto::Field::write_field(&self.$field, $tag, out);)*
            }

            fn read(bytes: &[u8]) -> Result<Self, $crate::proto::Fault> {
                let mut message = Self::default();
                $crate::proto::fields(bytes, |tag, wire| match tag {
                    $($tag => $crate::proto::Field::read_field(&mut message.$field, wire)
                        .map_err(|fault| fault.under(stringify!($field))),)*
                    _ => Ok(()),
                })?;
                Ok(message)
            }
        }
    )*};
}

/// Messages that are nothing but a `oneof`.
macro_rules! oneofs {
    ($($type:ty { $($tag:literal $variant:ident),* })*) => {$(
        impl $crate::proto::Message for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant(value) => $crate::proto::Value::put(value, $tag, out),)*
                }
            }

            fn read(bytes: &[u8]) -> Result<Self, $crate::proto::Fault> {
                let mut found = None;
                $crate::proto::fields(bytes, |tag, wire| match tag {
                    $($tag => $crate::proto::Value::take(wire).map(|value| found = Some(Self::$variant(value))),)*
                    _ => Ok(()),
                })?;
                found.ok_or_else(|| "holds nothing".into())
            }
        }
    )*};
}

/// Enumerations, whose numbers are the positions of their values.
macro_rules! enums {
    ($($type:ty),*) => {$(
        impl $crate::proto::Value for $type {
            fn put(&self, tag: u64, out: &mut Vec<u8>) {
                $crate::proto::put_varint(tag, *self as u64, out);
            }

            fn take(wire: $crate::proto::Wire) -> Result<Self, $crate::proto::Fault> {
                Self::ALL.get(wire.varint()? as usize).copied().ok_or_else(|| "is not a known value".into())
            }
        }
    )*};
}
