//! From the API server's JSON to lean objects, one at a time so that a bad one harms only itself.

use std::{collections::BTreeMap, sync::Arc};

use evenkeel_api::{Kind, Meta, Object, Page, PageMeta, Str, Unreadable};
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use crate::server::Fault;

#[derive(Deserialize)]
pub struct List<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    pub items: Option<Vec<&'a RawValue>>,
}

pub fn page(kind: Kind, json: &[u8]) -> Result<Page, Fault> {
    if let Some(page) = str::from_utf8(json).ok().and_then(|json| Page::from_text(kind, json)) {
        return Ok(page);
    }
    let List { metadata, items } = parse(json)?;
    let items = items.into_iter().flatten().map(|item| object(kind, item.get().as_bytes()));
    Ok(Page { metadata, items: items.collect::<Result<_, _>>()? })
}

/// One line of a watch.
pub enum Event {
    Changed(Object),
    Deleted(Object),
    /// The version from which to resume.
    Bookmark(Option<String>),
}

/// [`fitting`], or a quicker way to what that gives.
pub trait Read: Fn(Kind, &[u8]) -> Option<Object> {}

impl<F: Fn(Kind, &[u8]) -> Option<Object>> Read for F {}

pub fn event(read: impl Read, kind: Kind, line: &[u8]) -> Result<Event, Fault> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    // As the API server spells the usual event, it is read in one pass.
    let usual = line.strip_prefix(br#"{"type":"MODIFIED","object":"#);
    let usual = usual.and_then(|json| json.trim_ascii_end().strip_suffix(b"}"));
    if let Some(object) = usual.and_then(|json| read(kind, json)) {
        return Ok(Event::Changed(object));
    }
    let line: Line = parse(line)?;
    let json = line.object.get().as_bytes();
    match line.r#type {
        "ADDED" | "MODIFIED" => object_by(read, kind, json).map(Event::Changed),
        "DELETED" => object(kind, json).map(Event::Deleted),
        "BOOKMARK" => {
            let version = &parse::<Value>(json)?["metadata"]["resourceVersion"];
            Ok(Event::Bookmark(version.as_str().map(str::to_owned)))
        }
        _ => Err(Fault::from_reply(500, json)),
    }
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> Fault {
    Fault::other(format!("the API server's reply is malformed: {error}"))
}

/// Fails only if the JSON is not a Kubernetes object at all.
pub fn object(kind: Kind, json: &[u8]) -> Result<Object, Fault> {
    object_by(fitting, kind, json)
}

pub fn object_by(read: impl Read, kind: Kind, json: &[u8]) -> Result<Object, Fault> {
    read(kind, json).map_or_else(|| misfit(kind, json), Ok)
}

pub fn fitting(kind: Kind, json: &[u8]) -> Option<Object> {
    Object::from_text(kind, str::from_utf8(json).ok()?)
}

/// Field by field, to find what is wrong with it.
fn misfit(kind: Kind, json: &[u8]) -> Result<Object, Fault> {
    let mut fields: BTreeMap<Str, &RawValue> = parse(json)?;
    let metadata = metadata(fields.remove("metadata").map_or("null", RawValue::get))?;
    let mut object = Map::new();
    for (name, raw) in fields {
        match serde_json::from_str(raw.get()) {
            Ok(value) => object.insert(name.into(), value),
            // Nested more than 128 deep, for one.
            Err(error) => {
                let metadata: Meta = serde_json::from_value(metadata).map_err(malformed)?;
                let cause = format!("{name}: {error}");
                return Ok(Object::Unreadable(kind, Arc::new(Unreadable { metadata, cause })));
            }
        };
    }
    object.insert("metadata".into(), metadata);
    Ok(Object::from_json(kind, Value::Object(object)))
}

fn metadata(json: &str) -> Result<Value, Fault> {
    let mut fields: BTreeMap<Str, &RawValue> = parse(json.as_bytes())?;
    fields.remove("managedFields");
    let values =
        fields.into_iter().map(|(name, raw)| Ok((name.into(), parse(raw.get().as_bytes())?)));
    Ok(Value::Object(values.collect::<Result<_, Fault>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_read_however_it_is_spelled_and_not_if_it_is_cut_short() {
        let read = |line: &str| match event(fitting, Kind::Service, line.as_bytes()) {
            Ok(Event::Changed(object)) => Some(object),
            _ => None,
        };
        let object = r#"{"metadata":{"name":"web"},"spec":{}}"#;
        let usual = format!(r#"{{"type":"MODIFIED","object":{object}}}"#);
        let expected = read(&format!(r#"{{"object":{object},"type":"MODIFIED"}}"#));
        assert!(expected.is_some());
        assert_eq!(read(&format!("{usual}\n")), expected);
        assert!((0..usual.len()).all(|end| read(&usual[..end]).is_none()));
        let misfit = read(&usual.replace(r#""spec":{}"#, r#""spec":7"#));
        assert!(matches!(misfit, Some(Object::Unreadable(..))));
    }

    #[test]
    fn an_object_nested_too_deeply_does_not_spoil_its_list() {
        let deep = format!("{}{}", "[".repeat(5_000), "]".repeat(5_000));
        let json = format!(
            r#"{{"metadata":{{"resourceVersion":"7"}},"items":[
                {{"metadata":{{"name":"bad"}},"spec":{deep}}},
                {{"metadata":{{"name":"good"}},"spec":{{}}}}]}}"#
        );
        let Page { metadata, items } = page(Kind::VirtualService, json.as_bytes()).unwrap();
        assert_eq!(metadata.resource_version, "7");
        let Object::Unreadable(_, bad) = &items[0] else { panic!("it was read") };
        assert_eq!(bad.metadata.name, "bad");
        assert!(bad.cause.starts_with("spec: recursion limit exceeded"), "{}", bad.cause);
        assert!(matches!(items[1], Object::Unstructured(..)));
    }
}
