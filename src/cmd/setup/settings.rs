//! Edits a host's settings file, leaving everything that is not ours byte for byte as it was.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use crate::host::registration::{Handler, Registration};

const BEGIN: &str = "# agentegrity: begin\n";
const END: &str = "# agentegrity: end\n";

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

/// Comments and trailing commas are kept; any other departure from JSON is taken for a mistake.
fn parse_json(text: &str) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).context("it is not valid JSON")
}

/// A settings file of either format as plain data.
pub fn read(path: &Path, text: &str) -> Result<Value> {
    if is_toml(path) {
        Ok(json!(text.parse::<toml::Table>()?))
    } else {
        Ok(parse_json(text)?.to_serde_value().unwrap_or(json!({})))
    }
}

/// `text` with exactly this registration of ours in it, or with none.
pub fn rewrite(path: &Path, text: &str, registration: Option<&Registration>) -> Result<String> {
    if is_toml(path) { rewrite_toml(path, text, registration) } else { rewrite_json(text, registration) }
}

fn rewrite_json(text: &str, registration: Option<&Registration>) -> Result<String> {
    let root = parse_json(text)?;
    if registration.is_none() && root.object_value().is_none_or(|settings| settings.get("hooks").is_none()) {
        return Ok(text.into());
    }
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let hooks = settings.object_value_or_create("hooks").context("its `hooks` is not an object")?;
    let mut wanted = registration.map_or_default(|registration| registration.hooks.clone());
    let mut removed = false;
    for event in hooks.properties() {
        let (Some(name), Some(groups)) = (event.name().and_then(|name| name.decoded_value().ok()), event.array_value())
        else {
            continue;
        };
        for (group, handlers) in groups
            .elements()
            .into_iter()
            .filter_map(|group| Some((group.clone(), group.as_object()?.array_value("hooks")?)))
        {
            for (node, handler) in our_handlers(&handlers) {
                // A host may trust a hook by its position, so ours is updated where it stands.
                match wanted.remove(&name).map(|mut groups| groups.remove(0).hooks.remove(0)) {
                    Some(new) if new == handler => {}
                    Some(new) => drop(node.as_object().and_then(|old| old.replace_with(input(&json!(new))))),
                    None => {
                        removed = true;
                        if handlers.elements().len() > 1 {
                            node.remove()
                        } else if groups.elements().len() > 1 {
                            group.clone().remove()
                        } else {
                            event.clone().remove()
                        }
                    }
                }
            }
        }
    }
    for (name, groups) in wanted {
        hooks
            .array_value_or_create(&name)
            .with_context(|| format!("its `hooks.{name}` is not a list"))?
            .append(input(&json!(groups[0])));
    }
    if let Some(emptied) = settings.get("hooks").filter(|_| removed && hooks.properties().is_empty()) {
        emptied.remove();
    }
    Ok(root.to_string())
}

fn our_handlers(handlers: &CstArray) -> Vec<(CstNode, Handler)> {
    let read = |node: CstNode| {
        Some((node.clone(), serde_json::from_value::<Handler>(node.to_serde_value()?).ok().filter(Handler::is_ours)?))
    };
    handlers.elements().into_iter().filter_map(read).collect()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let mut fields: Vec<(String, CstInputValue)> =
                fields.iter().map(|(key, item)| (key.clone(), input(item))).collect();
            fields.sort_by_key(|(key, _)| (key != "type", key != "command"));
            CstInputValue::Object(fields)
        }
    }
}

/// In managed settings that are TOML, ours are one marked block at the end.
fn rewrite_toml(path: &Path, text: &str, registration: Option<&Registration>) -> Result<String> {
    read(path, text)?;
    let theirs = text
        .split_once(BEGIN)
        .and_then(|(before, rest)| Some(format!("{before}{}", rest.split_once(END)?.1)))
        .unwrap_or(text.into());
    let Some(registration) = registration else { return Ok(theirs) };
    // Managed hooks survive a user's `hooks = false` only when the feature is pinned here.
    let features = read(path, &theirs)?["features"].take();
    ensure!(features.is_null() || features["hooks"] == true, "add `hooks = true` to its `[features]` first");
    let pin = if features.is_null() { "[features]\nhooks = true\n\n" } else { "" };
    let line_end = if theirs.is_empty() || theirs.ends_with('\n') { "" } else { "\n" };
    let all = format!("{theirs}{line_end}{BEGIN}{pin}{}{END}", toml::to_string(registration)?);
    read(path, &all).context("its own hooks are written in a form that cannot be added to")?;
    Ok(all)
}
