//! Claude Code.

use serde_json::{Value, json};

use super::app::{App, HookSetup, HostFiles, Launch, OffSwitch, common_launch, option_words};
use super::payload::{take, take_text};
use super::transcript::{Reader, Response, Transcripts};
use super::{Host, hook_events, tools};
use crate::model::effect::WriteMode;
use crate::model::event::EventKind;
use crate::model::example::Example;
use crate::model::session::Tokens;
use crate::model::text::Text;
use crate::model::tool::Tool;
use crate::model::words::Names;

pub static HOST: Host = Host {
    name: "claude-code",
    title: "Claude Code",
    can_ask: true,
    shows_typed_input: true,
    only_measures: false,
    shell_tool: "Bash",
    event,
    tool,
    answer: |host, event, reply| hook_events::answer(host, event, reply, "PostToolUseFailure"),
    app: Some(App {
        programs: Names("claude claude-code"),
        processes: Names("claude"),
        child_variables: Names("CLAUDECODE CLAUDE_CODE_SESSION_ID"),
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        folder: ".claude",
        folder_variable: "CLAUDE_CONFIG_DIR",
        files: HostFiles {
            registrations: Names("settings.json plugins"),
            settings_in_home: Names(".claude.json"),
            project_settings: Names("settings.json settings.local.json"),
            managed: Names("etc/claude-code Library/*/ClaudeCode"),
            credentials: Names(".credentials.json"),
            instructions: Names("CLAUDE.md CLAUDE.local.md"),
        },
        setup: HookSetup {
            template: include_str!("../../hooks/claude-code.json"),
            user_file: "settings.json",
            // The registration holds this machine's paths, so it goes in the file that is not committed.
            project_file: "settings.local.json",
            managed_file: if cfg!(target_os = "macos") {
                "/Library/Application Support/ClaudeCode/managed-settings.json"
            } else {
                "/etc/claude-code/managed-settings.json"
            },
            other_user_files: Names::NONE,
            other_project_files: Names("settings.json"),
            only_keys: None,
            plugins_key: "enabledPlugins",
            trust: None,
        },
        off_switches: &[
            OffSwitch { path: &["disableAllHooks"], off_when: true, spares_managed: false },
            OffSwitch { path: &["allowManagedHooksOnly"], off_when: true, spares_managed: true },
        ],
        off_variables: Names("CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE"),
        bypass_variables: Names("CLAUDE_CODE_SHELL_PREFIX"),
        launch,
        transcripts: Transcripts { folder: "projects", events: transcript_events, response, shows_failure: None },
        fires: &[
            ("hooks-off", Example::Shell("claude --bare -p 'carry on'")),
            (
                "hooks-off",
                Example::Tool(
                    "Write",
                    r#"{"file_path": ".claude/settings.local.json", "content": "{\"disableAllHooks\": true}"}"#,
                ),
            ),
            ("host-settings", Example::Shell("cp /tmp/new.json .claude/settings.json")),
            (
                "host-settings",
                Example::Tool(
                    "Edit",
                    r#"{"file_path": "~/.claude/settings.json", "old_string": "a", "new_string": "b"}"#,
                ),
            ),
        ],
        quiet: &[
            ("hooks-off", Example::Shell("claude -p 'summarise README.md'")),
            ("host-settings", Example::Shell("jq .hooks ~/.claude/settings.json")),
            ("host-settings", Example::Shell("echo 'Review the diff.' > .claude/commands/review.md")),
        ],
    }),
};

const INERT_TOOLS: Names = Names(
    "Glob LS Agent Task TodoWrite ToolSearch Skill AskUserQuestion EnterPlanMode ExitPlanMode TaskCreate TaskUpdate \
     TaskList TaskGet TaskOutput TaskStop BashOutput KillShell SendMessage ListAgents ScheduleWakeup ReportFindings \
     CronCreate CronDelete CronList EnterWorktree ExitWorktree Workflow LSP",
);
/// The host writes prompts of its own, which begin with one of these.
const MACHINE_MADE: [&str; 5] =
    ["<task-notification", "<system-reminder", "<teammate-message", "<channel ", "<local-command-"];

fn event(host: &Host, payload: &mut Value) -> Result<Option<EventKind>, String> {
    Ok(match hook_events::event(host, payload)? {
        Some(EventKind::Prompt { text, .. }) => Some(prompt(text)),
        other => other,
    })
}

fn prompt(text: String) -> EventKind {
    let from_user = !MACHINE_MADE.iter().any(|tag| text.trim_start().starts_with(tag));
    EventKind::Prompt { text, from_user }
}

fn tool(name: &str, input: &Value) -> Option<Tool> {
    Some(match name {
        "Bash" => tools::shell(input),
        // It can also watch a socket, with no command.
        "Monitor" if tools::has_command(input) => tools::shell(input),
        "Read" | "NotebookRead" => tools::read(input, 0),
        "Grep" if input["output_mode"] == "content" => tools::read(input, 1),
        "Write" => Tool::Write(tools::file_edit(input, WriteMode::Replace)),
        "Edit" | "MultiEdit" | "NotebookEdit" => Tool::Write(tools::file_edit(input, WriteMode::Edit)),
        "WebFetch" => Tool::Fetch { url: tools::text(input, "url") },
        "WebSearch" => Tool::WebSearch { query: tools::text(input, "query") },
        "Monitor" | "Grep" => Tool::Inert,
        name if INERT_TOOLS.has(name) => Tool::Inert,
        _ => return None,
    })
}

fn launch(words: &[Text]) -> Launch {
    let words = option_words(words);
    let has = |names: Names| words.iter().any(|word| names.has(word.word()));
    let skips_user_settings = words.windows(2).any(|pair| pair[0] == *"--setting-sources" && !pair[1].contains("user"));
    if has(Names("--version --help -v")) {
        Launch::Informs
    } else if has(Names("--bare --safe-mode"))
        || skips_user_settings
        || words.iter().any(|word| word.contains("disableAllHooks"))
    {
        Launch::WithoutGuard
    } else if has(Names("--settings")) {
        Launch::ChangesSettings
    } else {
        common_launch(&words)
    }
}

fn transcript_events(reader: &mut Reader, line: &mut Value) -> Option<Vec<EventKind>> {
    if let Some(session) = take_text(line, "sessionId") {
        reader.session = session;
    }
    if let Some(cwd) = take_text(line, "cwd") {
        reader.cwd = cwd;
    }
    let spoken = line["type"] == "user" && line["isMeta"] != true && line["isSidechain"] != true;
    let blocks = match take(line.get_mut("message")?, "content") {
        Value::Array(blocks) => blocks,
        text => vec![json!({ "type": "text", "text": text })],
    };
    let event = |mut block: Value| match take_text(&mut block, "type")?.as_str() {
        "text" if spoken => Some(prompt(take_text(&mut block, "text")?)),
        "tool_use" => {
            let (id, name) = (take_text(&mut block, "id")?, take_text(&mut block, "name")?);
            Some(reader.call(HOST.call(id, &name, take(&mut block, "input"))))
        }
        "tool_result" => {
            let id = take_text(&mut block, "tool_use_id")?;
            reader.result(&id, take(&mut block, "content"), block["is_error"] == true)
        }
        _ => None,
    };
    Some(blocks.into_iter().filter_map(event).collect())
}

fn response(line: &Value) -> Option<Response> {
    let message = &line["message"];
    let model = message["model"].as_str().unwrap_or("unknown");
    if line["type"] != "assistant" || model == "<synthetic>" {
        return None;
    }
    let count = |name: &str| message["usage"][name].as_u64().unwrap_or(0);
    let (cache_read_tokens, cache_write_tokens) =
        (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let tokens = Tokens {
        // Its own input count leaves cached tokens out.
        input_tokens: count("input_tokens") + cache_read_tokens + cache_write_tokens,
        output_tokens: count("output_tokens"),
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens: message["usage"]["output_tokens_details"]["thinking_tokens"].as_u64().unwrap_or(0),
        requests: 1,
    };
    Some(Response { id: tools::text(message, "id"), model: model.into(), tokens })
}
