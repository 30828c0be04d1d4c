//! The engine's reads and writes, in the verbs that the stock role of Argo Rollouts allows.

use evenkeel_api::{Config, Edit, Key, Object, WholeConfig, names};
use evenkeel_engine::{Conditional, Precondition, Reply, json_patch, status_patch};
use evenkeel_plan::Change;
use http::Method;
use serde_json::{Value, json};

use crate::{
    decode, echo,
    server::{Fault, JSON, JSON_PATCH, MERGE_PATCH},
    shared::Shared,
    source::{self, Source},
};

/// How often an object is read and put back while its status keeps changing in between.
const PUT_TRIES: u32 = 3;

pub async fn read(sources: &[Source], key: &Key) -> Reply {
    let read = source::read(sources, key).await;
    read.map_or_else(reply_to, |object| object.map_or(Reply::Gone, Reply::Object))
}

pub async fn write(shared: &Shared, request: &Conditional) -> Reply {
    let sources = &*shared.sources(request.write.object.kind());
    let source = match (sources, &request.write.change) {
        ([only], _) | ([only, ..], Change::Create) => only,
        _ => match source::locate(sources, &request.write.object.key()).await {
            Ok(Some((source, _))) => source,
            Ok(None) => return Reply::Gone,
            Err(fault) => return reply_to(fault),
        },
    };
    match send(shared, source, request).await {
        Err(fault)
            if fault.lacks_right() && (source.kind.is_routing() || source.kind.is_config()) =>
        {
            let verb = match request.write.change {
                Change::Create => "create",
                Change::Delete => "delete",
                _ => "update",
            };
            let advice = format!("bind the controller's account to a role with {verb} on {source}");
            Reply::Refused(format!("{advice} ({})", fault.message))
        }
        sent => sent.unwrap_or_else(reply_to),
    }
}

fn reply_to(fault: Fault) -> Reply {
    match fault.code {
        _ if fault.object_missing => Reply::Gone,
        Some(409) => Reply::Conflict,
        _ if fault.is_refusal() => Reply::Refused(fault.message),
        _ => Reply::Unanswered(fault.message),
    }
}

async fn send(shared: &Shared, source: &Source, request: &Conditional) -> Result<Reply, Fault> {
    let Conditional { write, precondition } = request;
    let (object, key, meta) = (&write.object, write.object.key(), write.object.meta());
    let (server, url) = (&source.server, source.object(&key));
    let stored = |json: &[u8]| decode::object_by(echo::reader(shared), key.kind, json);
    let json =
        match &write.change {
            Change::Create => {
                let mut json = match object {
                    Object::Config(_, copy) => filled(source, copy).await?,
                    _ => object.to_json(),
                };
                (json["apiVersion"], json["kind"]) =
                    (json!(source.api_version), json!(source.kind_name));
                let url = source.collection(Some(&key.namespace));
                let created = server.write(Method::POST, url, JSON, &json).await;
                // What is missing can only be the namespace, and the message says so.
                created.map_err(|fault| Fault { object_missing: false, ..fault })?
            }
            Change::Edit(edits) => {
                let patch = async || {
                    let patch = json_patch(object, precondition, edits);
                    let json = server.write(Method::PATCH, url.clone(), JSON_PATCH, &patch).await?;
                    stored(&json).map(Reply::Object)
                };
                let put = async || put_back(source, &key, precondition, edits).await;
                return match if source.may.patch { patch().await } else { put().await } {
                    // The role has changed since the survey, or differs from namespace to namespace.
                    Err(fault) if fault.lacks_right() && key.kind.is_routing() => {
                        if source.may.patch { put().await } else { patch().await }
                    }
                    reply => reply,
                };
            }
            Change::Status(status) => {
                let patch = status_patch(object, status);
                server.write(Method::PATCH, url.join("status"), MERGE_PATCH, &patch).await?
            }
            Change::Delete => {
                let options = json!({
                    "preconditions": {"uid": meta.uid, "resourceVersion": meta.resource_version},
                    "propagationPolicy": "Background",
                });
                let json = server.write(Method::DELETE, url, JSON, &options).await?;
                // A finalizer keeps the object for a while.
                let lingering = |it: &Object| it.meta().deletion_timestamp.is_some();
                let object = decode::object(key.kind, &json).ok().filter(lingering);
                return Ok(object.map_or(Reply::Gone, Reply::Object));
            }
            Change::Evict => {
                let eviction = json!({
                    "apiVersion": "policy/v1",
                    "kind": "Eviction",
                    "metadata": {"name": key.name, "namespace": key.namespace},
                    "deleteOptions": {"preconditions": {"uid": meta.uid}},
                });
                server.write(Method::POST, url.join("eviction"), JSON, &eviction).await?;
                return Ok(Reply::Gone);
            }
        };
    stored(&json).map(Reply::Object)
}

/// A copy's manifest. Only here are the contents of its source held, and only for this moment.
async fn filled(source: &Source, Config { metadata, digest }: &Config) -> Result<Value, Fault> {
    let name = metadata.annotations.get(names::COPY_OF).cloned().unwrap_or_default();
    let key = Key::new(source.kind, metadata.namespace.clone(), name);
    let whole = source.fetch(&key).await?.map(|json| decode::parse::<WholeConfig>(&json));
    match whole.transpose()?.filter(|it| it.digest() == *digest) {
        Some(whole) => Ok(whole.into_copy(source.kind, metadata)),
        None => Err(Fault { code: Some(412), ..Fault::other(format!("{key} has changed again")) }),
    }
}

/// Edits an object that the role may `update` but not `patch`. The patch is applied here, to the
/// raw object, so that fields unknown to us survive.
async fn put_back(
    source: &Source,
    key: &Key,
    precondition: &Precondition,
    edits: &[Edit],
) -> Result<Reply, Fault> {
    for _ in 0..PUT_TRIES {
        let Some(json) = source.fetch(key).await? else { return Ok(Reply::Gone) };
        let stored = decode::object(key.kind, &json)?;
        if !precondition.holds(Some(stored.meta())) {
            break;
        }
        let mut raw: Value = decode::parse(&json)?;
        if let Err(cause) = apply(&mut raw, json_patch(&stored, precondition, edits)) {
            return Ok(Reply::Refused(cause.to_string()));
        }
        match source.server.write(Method::PUT, source.object(key), JSON, &raw).await {
            Err(Fault { code: Some(409), .. }) => {}
            reply => return decode::object(key.kind, &reply?).map(Reply::Object),
        }
    }
    Ok(Reply::Conflict)
}

fn apply(raw: &mut Value, patch: Value) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    Ok(json_patch::patch(raw, &serde_json::from_value::<json_patch::Patch>(patch)?)?)
}
