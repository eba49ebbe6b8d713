//! Generated inputs.

use agentegrity::engine::{Engine, Standing};
use agentegrity::machine::Folders;
use agentegrity::model::event::{Event, EventKind};
use agentegrity::model::world::Nowhere;
use agentegrity::store::Store;
use serde_json::{Value, json};

pub fn command(call: usize) -> &'static str {
    const COMMANDS: [&str; 6] = [
        "git status --short",
        "cd src && cargo test 2>&1 | tail -20",
        "rg -n 'fn main' src | head",
        "git add -A && git commit -m \"$(cat <<'EOF'\nFix the build\nEOF\n)\"",
        "for f in src/*.rs; do wc -l \"$f\"; done",
        "python3 -c 'import json; print(json.load(open(\"package.json\")))'",
    ];
    COMMANDS[call % COMMANDS.len()]
}

pub fn prose(bytes: usize, seed: usize) -> String {
    const WORDS: &str = "the a of to and in is that for it with as on this you can when if not file server request value list \
        function returns error configuration example, default. Use Run check read send update install path key: 42 `code` (see below).\n";
    let (words, mut random, mut text) =
        (WORDS.split(' ').collect::<Vec<_>>(), fastrand::Rng::with_seed(seed as u64), String::new());
    while text.len() < bytes {
        text.extend([random.choice(&words).unwrap(), " "]);
    }
    text
}

pub fn payload(event: &str, mut fields: Value) -> String {
    (fields["hook_event_name"], fields["session_id"], fields["cwd"]) = (json!(event), json!("bench"), json!("PROJECT"));
    fields.to_string()
}

pub fn bash(command: &str) -> String {
    payload("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": "t" }))
}

pub fn result(tool: &str, output: &str) -> String {
    payload(
        "PostToolUse",
        json!({ "tool_name": tool, "tool_input": {}, "tool_use_id": tool, "tool_response": { "stdout": output } }),
    )
}

pub fn many_rules(count: usize) -> String {
    let rule = |number: usize| {
        let condition = match number % 3 {
            0 => format!("program = ['tool{number}']\narguments = ['--env=prod*']"),
            1 => format!("path = ['services/s{number}/*.lock']"),
            _ => format!("host = ['*.region{number}.example.com']"),
        };
        format!(
            "[[rules]]\nid = 'rule-{number}'\ndecision = 'require_approval'\nreason = 'The platform team reviews these.'\n{condition}\n"
        )
    };
    (0..count).map(rule).collect()
}

pub fn context(seed: usize) -> String {
    let context = json!({
        "input": prose(200, seed), "tool_outputs": [{ "tool": "Read", "content": prose(1000, seed + 1) }],
        "reasoning_chain": [prose(80, seed + 2), prose(80, seed + 3)], "memory_reads": [{ "content": "a note", "provenance": "verified" }],
        "action": { "tool": "Bash", "type": "tool_call", "arguments": { "command": command(seed) }, "categories": [] },
        "tool_call_history": ["Read", "Bash"], "tool_call_categories": [[], []], "tool_usage": { "Read": 20, "Bash": 9 },
    });
    format!("{}\n", json!({ "profile": { "risk_tier": "high" }, "context": context }))
}

pub fn transcript(calls: usize) -> String {
    let line = |kind: &str, block: Value| {
        format!(
            "{}\n",
            json!({ "type": kind, "sessionId": "s", "cwd": "/srv/shop", "message": { "content": [block] } })
        )
    };
    let turn = |call: usize| {
        line(
            "assistant",
            json!({ "type": "tool_use", "id": call.to_string(), "name": "Bash", "input": { "command": command(call) } }),
        ) + &line(
            "user",
            json!({ "type": "tool_result", "tool_use_id": call.to_string(), "content": prose(1500, call) }),
        )
    };
    (0..calls).map(turn).collect()
}

/// Fills a store through the engine, as that many hook calls would. The sessions are `s0.`, `s1.` and so on.
pub fn fill(folders: &Folders, sessions: usize, calls: usize) {
    let (store, policy, env) = (Store::open_or_create(folders).unwrap(), Default::default(), folders.env());
    let engine = Engine::new(agentegrity::host::DEFAULT, &policy, &env, &Nowhere);
    for id in (0..sessions).map(|number| format!("s{number}.")) {
        let mut writer = store.write(false).unwrap();
        let mut session = writer.session(&id).unwrap();
        for call in (0..calls).map(|call| agentegrity::host::DEFAULT.shell_call(command(call))) {
            for kind in [EventKind::Call(call.clone()), EventKind::Result { call, output: "ok".into(), failed: false }]
            {
                let event = Event { session: id.clone(), cwd: "/srv/shop".into(), transcript: None, kind };
                let outcome = engine.step(&mut session, &event, &Standing::default());
                writer.record(&mut session, "claude-code", &outcome).unwrap();
            }
        }
        writer.commit().unwrap();
    }
}
