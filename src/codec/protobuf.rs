//! Converts protobuf to and from the tree of its JSON form, and handles gRPC's framing.

use bytes::{BufMut, Bytes};
use prost_reflect::prost::Message;
use prost_reflect::prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, skip_field,
};
use prost_reflect::{DeserializeOptions, DynamicMessage, Kind, MessageDescriptor, Value as Field};
use serde_json::Value;

use super::DecodeError::{Malformed, TooDeep};
use super::{DEEPEST, MOST_VALUES, Result, ValueBudget, inflate};

/// A message counts as this many values, since it is held twice while it becomes a tree.
const VALUES_PER_MESSAGE: usize = 4;

pub struct MessageTree {
    /// A field that the descriptor lacks is there as `#NUMBER`, with a hash for its value, so that
    /// a change in it is still a change.
    pub tree: Value,
    pub has_unknown_fields: bool,
}

pub fn decode(bytes: Bytes, descriptor: &MessageDescriptor) -> Result<MessageTree> {
    if bytes.len() * VALUES_PER_MESSAGE > MOST_VALUES {
        count_values(&bytes, descriptor, 0, &ValueBudget::new())?;
    }
    let message = DynamicMessage::decode(descriptor.clone(), bytes).or(Err(Malformed))?;
    let mut tree = serde_json::to_value(&message).or(Err(Malformed))?;
    let has_unknown_fields = add_unknown_fields(&message, &mut tree);
    Ok(MessageTree { tree, has_unknown_fields })
}

fn count_values(
    mut bytes: &[u8],
    message: &MessageDescriptor,
    depth: usize,
    budget: &ValueBudget,
) -> Result<()> {
    TooDeep.unless(depth < DEEPEST)?;
    budget.take(VALUES_PER_MESSAGE)?;
    while !bytes.is_empty() {
        let (number, wire_type) = decode_key(&mut bytes).or(Err(Malformed))?;
        let before = bytes;
        skip_field(wire_type, number, &mut bytes, DecodeContext::default()).or(Err(Malformed))?;
        let mut field = &before[..before.len() - bytes.len()];
        match (wire_type, message.get_field(number).map(|field| field.kind())) {
            (WireType::LengthDelimited, Some(Kind::Message(inner))) => {
                decode_varint(&mut field).or(Err(Malformed))?;
                count_values(field, &inner, depth + 1, budget)?;
            }
            (WireType::LengthDelimited, None | Some(Kind::String | Kind::Bytes)) => {
                budget.take(1)?
            }
            // A packed list, or a group, may have a value in each byte.
            (WireType::LengthDelimited | WireType::StartGroup, _) => budget.take(field.len())?,
            _ => budget.take(1)?,
        }
    }
    Ok(())
}

/// Says whether there were any.
fn add_unknown_fields(message: &DynamicMessage, tree: &mut Value) -> bool {
    let mut found = message.unknown_fields().next().is_some();
    let Some(members) = tree.as_object_mut() else { return found };
    for unknown in message.unknown_fields() {
        let earlier = members.entry(format!("#{}", unknown.number())).or_insert(Value::Null);
        let mut bytes = earlier.as_str().unwrap_or_default().as_bytes().to_vec();
        unknown.encode(&mut bytes);
        *earlier = blake3::hash(&bytes).to_hex()[..32].into();
    }
    for (field, value) in message.fields() {
        found |= members.get_mut(field.json_name()).is_some_and(|tree| add_below(value, tree));
    }
    found
}

fn add_below(value: &Field, tree: &mut Value) -> bool {
    let mut found = false;
    match (value, tree) {
        (Field::Message(message), tree) => found = add_unknown_fields(message, tree),
        (Field::List(items), Value::Array(trees)) => {
            items.iter().zip(trees).for_each(|(item, tree)| found |= add_below(item, tree));
        }
        (Field::Map(entries), Value::Object(trees)) => {
            for (key, item) in entries {
                let tree = key.as_str().and_then(|key| trees.get_mut(key));
                found |= tree.is_some_and(|tree| add_below(item, tree));
            }
        }
        _ => {}
    }
    found
}

/// Members that the descriptor lacks are left out.
pub fn encode(tree: Value, descriptor: &MessageDescriptor) -> Option<Vec<u8>> {
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let message = DynamicMessage::deserialize_with_options(descriptor.clone(), tree, &options);
    Some(message.ok()?.encode_to_vec())
}

/// Gives the enums in a message's JSON their names in place of their numbers.
pub fn name_enums(tree: &mut Value, descriptor: &MessageDescriptor) {
    for (name, member) in tree.as_object_mut().into_iter().flatten() {
        let Some(field) = descriptor.get_field_by_json_name(name) else { continue };
        match (field.kind(), member) {
            (Kind::Message(entry), Value::Object(values)) if field.is_map() => {
                let kind = entry.map_entry_value_field().kind();
                values.values_mut().for_each(|value| name_enums_of(&kind, value));
            }
            (kind, member) => name_enums_of(&kind, member),
        }
    }
}

fn name_enums_of(kind: &Kind, value: &mut Value) {
    match (kind, value) {
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| name_enums_of(kind, item)),
        (Kind::Message(message), value) => name_enums(value, message),
        (Kind::Enum(choices), value) => {
            let number = value.as_i64().and_then(|number| number.try_into().ok());
            if let Some(choice) = number.and_then(|number| choices.get_value(number)) {
                *value = choice.name().into();
            }
        }
        _ => {}
    }
}

/// The message of a gRPC body that holds exactly one. `encoding` is its `grpc-encoding`.
pub fn unframe(body: &Bytes, encoding: Option<&[u8]>) -> Result<Bytes> {
    let (&[is_compressed, a, b, c, d], message) = body.split_first_chunk().ok_or(Malformed)?;
    Malformed.unless(u32::from_be_bytes([a, b, c, d]) as usize == message.len())?;
    match is_compressed {
        0 => Ok(body.slice_ref(message)),
        1 if encoding.is_some() => inflate(encoding, &body.slice_ref(message)),
        _ => Err(Malformed),
    }
}

pub fn frame(message: &[u8]) -> Bytes {
    let mut body = Vec::with_capacity(5 + message.len());
    body.put_u8(0);
    body.put_u32(message.len() as u32);
    body.put_slice(message);
    body.into()
}
