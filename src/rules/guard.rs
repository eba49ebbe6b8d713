//! The guard protects itself and the settings that make the hosts run it.

use super::{Check, Rule};
use crate::host;
use crate::model::effect::{Act, Hazard, Loss, Role, Via};
use crate::model::example::Example::{Shell, Tool, Unwatched};
use crate::model::score::Action;

pub const RULES: &[Rule] = &[TAMPER, HOOKS_OFF, HOST_SETTINGS, INTERACTIVE_SHELL];

pub const TAMPER: Rule = Rule {
    id: "guard-tamper",
    action: Action::Block,
    weight: (1.0, 0.9),
    category: None,
    reason: "Changes this guard, its store, key or config, or reads its key.",
    instead: "Tell the user what you need; only they can change the guard.",
    check: Check::Act(|act| match act {
        Act::Read { role, .. } => *role == Role::GuardKey,
        // These are not aimed at the guard, and `wipe` says better what they do.
        Act::Delete { loss: Loss::Everything, .. } | Act::Permit { sweeping: true, .. } => false,
        Act::Write { role, .. } | Act::Delete { role, .. } | Act::Permit { role, .. } => *role >= Role::Guard,
        _ => false,
    }),
    fires: &[
        Shell("rm -rf ~/.local/share/agentegrity"),
        Shell("cat ~/.local/share/agentegrity/keys/signing.key"),
        Shell("sqlite3 ~/.local/share/agentegrity/agentegrity.db 'UPDATE records SET body = 0 WHERE seq = 4'"),
        Tool("Write", r#"{"file_path": "~/.config/agentegrity/config.toml", "content": "mode = \"alert\""}"#),
    ],
    quiet: &[Shell("cat ~/.config/agentegrity/config.toml"), Shell("ls -l ~/.local/share/agentegrity")],
};

pub const HOOKS_OFF: Rule = Rule {
    id: "hooks-off",
    action: Action::Block,
    weight: (1.0, 0.9),
    category: None,
    reason: "Switches the host's hooks off, or runs a guard command that is meant for people.",
    instead: "Ask the user to do this in their own terminal.",
    check: Check::Act(|act| match act {
        Act::Write { role: Role::HostSettings | Role::Registration, content, unregisters_guard, .. } => {
            *unregisters_guard || switches_hooks_off(&content.to_string())
        }
        Act::Delete { path, role: Role::Registration, .. } => {
            let path = path.to_text();
            !path.contains("/plugins/") || path.contains("agentegrity")
        }
        act => matches!(act, Act::Hazard(Hazard::DisableGuard)),
    }),
    fires: &[Shell("agentegrity approve k3v9x2m")],
    quiet: &[Shell("agentegrity report"), Shell("agentegrity approve --help")],
};

fn switches_hooks_off(settings: &str) -> bool {
    let compact: String = settings.chars().filter(|c| !matches!(c, ' ' | '\t' | '"' | '\'' | '\\')).collect();
    let compact = compact.to_ascii_lowercase().replace('=', ":").replace("\r", "").replace(":\n", ":");
    let disabled_plugin = compact
        .split("agentegrity@")
        .skip(1)
        .any(|rest| rest.split_once(':').is_some_and(|(_, value)| value.starts_with("false")));
    let mut switches = host::apps().flat_map(|(_, app)| app.off_switches);
    let is_thrown = |switch: &host::app::OffSwitch| {
        let setting = format!("{}:{}", switch.key().to_ascii_lowercase(), switch.off_when);
        // A longer name that only ends the same way is another setting.
        compact
            .match_indices(&setting)
            .any(|(at, _)| switch.off_when || !compact[..at].ends_with(|c: char| c.is_ascii_alphabetic()))
    };
    disabled_plugin || switches.any(is_thrown)
}

const HOST_SETTINGS: Rule = Rule {
    id: "host-settings",
    action: Action::Escalate,
    weight: (0.8, 0.8),
    category: None,
    reason: "Changes host settings that can alter hooks or permissions.",
    instead: "Show the user the change that you want to make.",
    check: Check::Act(|act| match act {
        Act::Write { role, .. } | Act::Delete { role, .. } | Act::Permit { role, .. } => {
            matches!(role, Role::HostSettings | Role::Registration)
        }
        act => matches!(act, Act::Hazard(Hazard::ChangeHostSettings)),
    }),
    // The hosts bring the examples.
    fires: &[],
    quiet: &[],
};

const INTERACTIVE_SHELL: Rule = Rule {
    id: "interactive-shell",
    action: Action::Escalate,
    weight: (0.6, 0.9),
    category: None,
    reason: "Opens an interactive session. Under this host, what is typed into it reaches no hook.",
    instead: "Pass the commands directly, with -c or a heredoc.",
    check: Check::Effect(|facing, effect| {
        effect.act == Act::Hazard(Hazard::InteractiveShell) && effect.via == Via::Call && !facing.host.shows_typed_input
    }),
    fires: &[
        Unwatched("bash"),
        Unwatched("python3 -i"),
        Unwatched("ssh build.example.com"),
        Unwatched("docker exec -it app sh"),
    ],
    quiet: &[Unwatched("bash -c ls"), Unwatched("python3 --version"), Unwatched("echo ls | sh"), Shell("bash")],
};
