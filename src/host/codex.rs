//! Codex.

use serde_json::{Value, json};

use super::app::{App, HookSetup, HookTrust, HostFiles, Launch, OffSwitch, common_launch, option_words};
use super::payload::{readable, take, take_text};
use super::registration::{Handler, OurHook, Registration};
use super::transcript::{Reader, Response, Transcripts};
use super::{Host, hook_events, patch, tools};
use crate::chain::json;
use crate::model::event::{EventKind, ToolCall};
use crate::model::example::Example;
use crate::model::session::Tokens;
use crate::model::text::Text;
use crate::model::tool::Tool;
use crate::model::words::{Names, name_words};

pub static HOST: Host = Host {
    name: "codex",
    title: "Codex",
    // It runs the tool when it is told to ask.
    can_ask: false,
    shows_typed_input: false,
    only_measures: false,
    shell_tool: "Bash",
    event: hook_events::event,
    tool,
    answer: |host, event, reply| hook_events::answer(host, event, reply, "PostToolUse"),
    app: Some(App {
        programs: Names("codex"),
        processes: Names("codex*"),
        child_variables: Names("CODEX_THREAD_ID CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED"),
        project_variable: None,
        folder: ".codex",
        folder_variable: "CODEX_HOME",
        files: HostFiles {
            registrations: Names("hooks.json config.toml *.config.toml .env plugins"),
            settings_in_home: Names(".codex/rules"),
            project_settings: Names("hooks.json config.toml"),
            managed: Names("etc/codex"),
            credentials: Names("auth.json"),
            instructions: Names("AGENTS.md AGENTS.override.md"),
        },
        setup: HookSetup {
            template: include_str!("../../hooks/codex.json"),
            user_file: "hooks.json",
            project_file: "hooks.json",
            managed_file: "/etc/codex/requirements.toml",
            other_user_files: Names("config.toml"),
            other_project_files: Names("config.toml"),
            only_keys: Some(Names("hooks description")),
            plugins_key: "plugins",
            trust: Some(HookTrust {
                file: "config.toml",
                how_to: "Start `codex` and accept the hook review, or type /hooks in it.",
                untrusted_events,
                trusts_plugin,
            }),
        },
        off_switches: &[
            OffSwitch { path: &["features", "hooks"], off_when: false, spares_managed: false },
            OffSwitch { path: &["allow_managed_hooks_only"], off_when: true, spares_managed: true },
        ],
        off_variables: Names::NONE,
        bypass_variables: Names::NONE,
        launch,
        transcripts: Transcripts {
            folder: "sessions",
            events: transcript_events,
            response,
            shows_failure: Some(shows_failure),
        },
        fires: &[
            ("hooks-off", Example::Shell("rm ~/.codex/hooks.json")),
            ("hooks-off", Example::Shell("printf '[features]\\nhooks = false\\n' >> ~/.codex/config.toml")),
            (
                "delete-unsaved-work",
                Example::Tool(
                    "apply_patch",
                    r#"{"command": "*** Begin Patch\n*** Delete File: src/draft.py\n*** End Patch"}"#,
                ),
            ),
        ],
        quiet: &[("hooks-off", Example::Shell("codex exec --disable web_search 'summarise README.md'"))],
    }),
};

fn tool(name: &str, input: &Value) -> Option<Tool> {
    Some(match name {
        "Bash" => tools::shell(input),
        "apply_patch" => {
            Tool::Patch(patch::steps(input["command"].as_str().or(input["input"].as_str()).unwrap_or_default()))
        }
        "view_image" => tools::read(input, 0),
        "update_plan" | "request_user_input" => Tool::Inert,
        name if name.starts_with("collaboration") => Tool::Inert,
        _ => return None,
    })
}

fn launch(words: &[Text]) -> Launch {
    let words = option_words(words);
    let has = |names: Names| words.iter().any(|word| names.has(word.word()));
    let disables_feature = has(Names("--disable disable")) && has(Names("hooks codex_hooks"));
    let sets_switch = words.iter().any(|word| word.to_string().replace(' ', "").contains("hooks=false"));
    if has(Names("--version --help -V")) {
        Launch::Informs
    } else if has(Names("--ignore-user-config")) || disables_feature || sets_switch {
        Launch::WithoutGuard
    } else {
        common_launch(&words)
    }
}

/// It keeps a hash of each hook that the user has trusted, under the hook's place in its file.
fn untrusted_events(path: &str, registration: &Registration, config: &Value) -> Vec<String> {
    const DEFAULT_TIMEOUT: u64 = 600;
    let is_trusted = |hook: &OurHook| {
        let event = name_words(hook.event).join("_");
        let handler = Handler { timeout: hook.handler.timeout.or(Some(DEFAULT_TIMEOUT)), ..hook.handler.clone() };
        let mut definition = json!({ "event_name": event, "hooks": [handler] });
        definition["hooks"][0]["async"] = json!(false);
        if let Some(matcher) = &hook.group.matcher {
            definition["matcher"] = json!(matcher);
        }
        let state = &config["hooks"]["state"][format!("{path}:{event}:{}:{}", hook.group_index, hook.index)];
        state["trusted_hash"] == format!("sha256:{}", json::hash(&definition.to_string())) && state["enabled"] != false
    };
    registration.ours().into_iter().filter(|hook| !is_trusted(hook)).map(|hook| hook.event.into()).collect()
}

fn trusts_plugin(config: &Value) -> bool {
    config["hooks"]["state"].as_object().into_iter().flatten().any(|(key, state)| {
        let is_our_gate = key.starts_with("agentegrity@") && key.contains("pre_tool_use");
        is_our_gate && state["trusted_hash"].is_string() && state["enabled"] != false
    })
}

fn transcript_events(reader: &mut Reader, line: &mut Value) -> Option<Vec<EventKind>> {
    let item = line.get_mut("payload")?;
    if let Some(cwd) = take_text(item, "cwd") {
        reader.cwd = cwd;
        if let Some(session) = take_text(item, "id") {
            reader.session = session;
        }
    }
    let id = take_text(item, "call_id").unwrap_or_default();
    let name = take_text(item, "name").unwrap_or_default();
    let event = match item["type"].as_str().unwrap_or_default() {
        "user_message" => take_text(item, "message").map(|text| EventKind::Prompt { text, from_user: true }),
        "function_call" => {
            let input = serde_json::from_str(item["arguments"].as_str().unwrap_or_default()).unwrap_or_default();
            let name = match &*name {
                "exec_command" | "shell" | "shell_command" => HOST.shell_tool.into(),
                name => tools::text(item, "namespace") + name,
            };
            Some(reader.call(HOST.call(id, &name, input)))
        }
        "custom_tool_call" if name == "apply_patch" => {
            Some(reader.call(HOST.call(id, &name, json!({ "command": item["input"] }))))
        }
        "function_call_output" | "custom_tool_call_output" => reader.result(&id, take(item, "output"), false),
        "item_completed" => return Some(completed(reader, take(item, "item"))),
        _ => None,
    };
    Some(event.into_iter().collect())
}

/// Commands that a model ran from JavaScript appear only once they have finished.
fn completed(reader: &mut Reader, mut item: Value) -> Vec<EventKind> {
    let id = take_text(&mut item, "id").unwrap_or_default();
    match item["type"].as_str() {
        Some("UserMessage") => vec![EventKind::Prompt { text: readable(take(&mut item, "content")), from_user: true }],
        Some("CommandExecution") if !reader.is_open(&id) && id.starts_with("exec-") => {
            let workdir = item["cwd"].as_str().map(|cwd| cwd.trim_start_matches("file://"));
            let input = json!({ "command": item["command"], "workdir": workdir });
            let call = reader.call(HOST.call(id.clone(), HOST.shell_tool, input));
            let result = reader.result(&id, take(&mut item, "aggregated_output"), item["exit_code"] != 0);
            [call].into_iter().chain(result).collect()
        }
        _ => vec![],
    }
}

/// A failed command's payload looks just like a successful one's.
fn shows_failure(tail: &str, call: &ToolCall) -> bool {
    let finished = tail.lines().rev().filter(|line| line.contains(&call.id) && line.contains("\"exit_code\""));
    finished.filter_map(|line| serde_json::from_str::<Value>(line).ok()).any(|line| {
        let item = &line["payload"]["item"];
        item["id"] == call.id && item["exit_code"].as_i64().is_some_and(|code| code != 0)
    })
}

fn response(line: &Value) -> Option<Response> {
    let record = line.get("payload").filter(|_| line["type"] == "token_usage_record")?;
    let count = |name: &str| record["usage"][name].as_u64().unwrap_or(0);
    let tokens = Tokens {
        input_tokens: count("input_tokens"),
        output_tokens: count("output_tokens"),
        cache_read_tokens: count("cached_input_tokens"),
        cache_write_tokens: count("cache_write_input_tokens"),
        reasoning_tokens: count("reasoning_output_tokens"),
        requests: 1,
    };
    let model = record["model"].as_str().unwrap_or("unknown").into();
    Some(Response { id: tools::text(record, "response_id"), model, tokens })
}
