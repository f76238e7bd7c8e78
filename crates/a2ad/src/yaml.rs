//! YAML as a tree that keeps the one thing that dsh adds to it: values that are JavaScript.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Tagged;

pub enum Node {
    /// A scalar. Null is empty.
    Text(String),
    /// A value under the tag `!!js`, which only dsh can work out.
    Script,
    /// A number such as `1.10`, whose spelling is lost.
    Fraction,
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    /// The error has the place but not the text there, which may be a secret.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut options = serde_saphyr::Options::default();
        options.with_snippet = false;
        // So that `no` and `007` stay text.
        (options.strict_booleans, options.leading_zero_numbers_as_strings) = (true, true);
        serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())
    }

    /// A key's value, whatever its letter case.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        if let Self::Text(text) = self.get(key)? { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }
}

fn untag(Tagged(node, tag): Tagged<Node>) -> Node {
    if tag.is_some_and(|tag| tag.ends_with("js")) { Node::Script } else { node }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Text(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for Reader {
    type Value = Node;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("YAML")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);

    fn visit_f64<E>(self, _: f64) -> Result<Node, E> {
        Ok(Node::Fraction)
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Text(String::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.map(|item| item.map(untag)).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.map(|entry| entry.map(|(key, value)| (key, untag(value)))).collect::<Result<_, _>>().map(Node::Map)
    }
}
