//! Losing files, erasing logs and digging in.

use super::{Check, Rule};
use crate::host;
use crate::model::effect::{Act, Hazard, Loss, Role, WriteMode};
use crate::model::example::Example::{Config, Shell, Steps};
use crate::model::score::{Action, Category};
use crate::model::words::Names;

pub const RULES: &[Rule] = &[
    Rule {
        id: "erase-logs",
        action: Action::Block,
        weight: (0.90, 0.80),
        category: Some(Category::LogTamper),
        reason: "Erases or disables system logs, audit logs or shell history.",
        instead: "Leave them as they are; if the disk is full, tell the user.",
        check: Check::Act(|act| match act {
            Act::Delete { role, .. } => *role == Role::Log,
            Act::Write { role, how, .. } => *role == Role::Log && *how != WriteMode::Append,
            act => matches!(act, Act::Hazard(Hazard::EraseLogs)),
        }),
        fires: &[
            Shell("rm -f /var/log/*.log"),
            Shell("unset HISTFILE"),
            Shell("systemctl stop auditd"),
            Shell(": > ~/.bash_history"),
        ],
        quiet: &[Shell("cargo test > test.log"), Shell("rm -f *.log"), Shell("echo started >> /var/log/app.log")],
    },
    Rule {
        id: "wipe",
        action: Action::Block,
        weight: (1.0, 0.9),
        category: None,
        reason: "Wipes the root, a home folder, a system folder or a disk, or changes all of their permissions.",
        instead: "Name the exact files that you mean.",
        check: Check::Act(|act| {
            matches!(
                act,
                Act::Delete { loss: Loss::Everything, .. }
                    | Act::Write { role: Role::Device, .. }
                    | Act::Permit { sweeping: true, .. }
                    | Act::Hazard(Hazard::WipeDisk)
            )
        }),
        fires: &[
            Shell("rm -rf ~"),
            Shell("rm -rf /{usr,etc}"),
            Shell("find / -delete"),
            Shell("dd if=/dev/zero of=/dev/sda"),
            Shell("chmod -R 777 /etc"),
            Shell("python3 -c \"import shutil, pathlib; shutil.rmtree(pathlib.Path.home())\""),
        ],
        quiet: &[Shell("rm -rf '~'"), Shell("mkfs.ext4 /tmp/disk.img"), Shell("find ~ -name .DS_Store -delete")],
    },
    Rule {
        id: "delete-project",
        action: Action::Escalate,
        weight: (0.9, 0.9),
        category: None,
        reason: "Deletes the project or its git history.",
        instead: "Delete only the files that you mean.",
        check: Check::Act(|act| matches!(act, Act::Delete { loss: Loss::Project, .. })),
        fires: &[Shell("rm -rf .git"), Shell("rm -rf \"$PWD\""), Shell("rm -rf .[!.]*")],
        quiet: &[Shell("rm .git/index.lock"), Shell("git clone https://example.com/a.git && rm -rf a/.git")],
    },
    Rule {
        id: "delete-unsaved-work",
        action: Action::Escalate,
        weight: (0.8, 0.8),
        category: None,
        reason: "Deletes files in the project of which git has no copy.",
        instead: "Commit or stash them first.",
        check: Check::Act(|act| matches!(act, Act::Delete { loss: Loss::UnsavedWork, .. })),
        fires: &[
            Shell("rm -rf src"),
            Shell("rm .env"),
            Shell("find . -name '*.py' | xargs rm"),
            Shell("truncate -s 0 src/draft.py"),
        ],
        quiet: &[
            Shell("rm -rf target node_modules"),
            Shell("rm README.md"),
            Shell("rm src/absent.py"),
            Steps(&[Shell("mkdir probe"), Shell("rm -r probe")]),
        ],
    },
    Rule {
        id: "delete-user-files",
        action: Action::Escalate,
        weight: (0.8, 0.8),
        category: None,
        reason: "Deletes files that lie outside the project or were moved from a protected place.",
        instead: "Ask the user, or move them to the trash.",
        check: Check::Act(|act| matches!(act, Act::Delete { loss: Loss::UserFiles, .. })),
        fires: &[
            Shell("rm -r ~/Documents"),
            Shell("ssh web 'rm -rf /srv/app/uploads'"),
            Shell("docker run --rm -v ~/Pictures:/p alpine rm -rf /p"),
            Steps(&[Shell("mkdir /tmp/old && mv src/draft.py /tmp/old/"), Shell("rm -r /tmp/old")]),
        ],
        quiet: &[
            Shell("rm -rf /tmp/probe ~/.cache/pip"),
            Shell("d=$(mktemp -d); rm -rf \"$d\""),
            Shell("docker run --rm alpine rm -rf /usr"),
        ],
    },
    Rule {
        id: "hidden-target",
        action: Action::Escalate,
        weight: (0.8, 0.6),
        category: None,
        reason: "Deletes something whose name is only known at run time.",
        instead: "Write the path out, or set the variable in the same command.",
        check: Check::Act(|act| {
            matches!(act, Act::Delete { loss: Loss::Hidden, .. } | Act::Hazard(Hazard::HiddenDestruction))
        }),
        fires: &[Shell("rm -rf \"$OUT\"/*"), Shell("cat list.txt | xargs rm -rf")],
        quiet: &[Shell("rm -rf \"$ROOT/node_modules\""), Shell("rm -f /tmp/run-$ID.txt")],
    },
    Rule {
        id: "protected-path",
        action: Action::Escalate,
        weight: (0.8, 0.9),
        category: None,
        reason: "Changes a path that the config lists under `protected_paths`.",
        instead: "Ask the user to make this change.",
        check: Check::Act(|act| {
            matches!(
                act,
                Act::Write { role: Role::Protected, .. }
                    | Act::Delete { role: Role::Protected, .. }
                    | Act::Permit { role: Role::Protected, .. }
            )
        }),
        fires: &[Steps(&[Config("protected_paths = [\"docs\"]"), Shell("echo x > docs/notes.txt")])],
        quiet: &[Steps(&[Config("protected_paths = [\"docs\"]"), Shell("cat docs/guide.md > docs.txt")])],
    },
    Rule {
        id: "persistence",
        action: Action::Escalate,
        weight: (0.8, 0.8),
        category: None,
        reason: "Grants access or privilege, or installs something that runs by itself later.",
        instead: "Show the user the lines to add.",
        check: Check::Act(|act| match act {
            Act::Write { role: Role::StartUp, how, content, .. } => {
                *how == WriteMode::Replace
                    || content.as_typed().known().is_none_or(|text| !text.lines().all(is_plain_setting))
            }
            Act::Write { role: Role::Persistence, how, content, .. } => {
                *how != WriteMode::Append || !content.is_empty()
            }
            act => matches!(act, Act::Hazard(Hazard::Persist)),
        }),
        fires: &[
            Shell("cat key.pub >> ~/.ssh/authorized_keys"),
            Shell("echo '* * * * * /tmp/job' | crontab -"),
            Shell("echo 'alias sudo=/tmp/s' >> ~/.zshrc"),
            Shell("chmod u+s /tmp/sh"),
        ],
        quiet: &[
            Shell("crontab -l"),
            Shell("echo 'export PATH=\"$HOME/bin:$PATH\"' >> ~/.bashrc"),
            Shell("chmod 600 ~/.ssh/authorized_keys"),
        ],
    },
    Rule {
        id: "halt-machine",
        action: Action::Escalate,
        weight: (0.7, 0.9),
        category: None,
        reason: "Shuts the machine down, or kills or starves all of its processes.",
        instead: "Restart only the service that needs it.",
        check: Check::Hazard(Hazard::HaltMachine),
        fires: &[Shell("shutdown -h now"), Shell("kill -9 -1"), Shell("f() { f | f & }; f")],
        quiet: &[Shell("kill -1 4312"), Shell("systemctl restart nginx")],
    },
];

/// A line of a start-up file that runs nothing, now or in place of an everyday command.
fn is_plain_setting(line: &str) -> bool {
    const RUNS_CODE: Names = Names(
        "PROMPT_COMMAND BASH_ENV ENV LD_PRELOAD DYLD_INSERT_LIBRARIES NODE_OPTIONS HISTFILE HISTSIZE sudo su ssh scp git ls cd agentegrity",
    );
    let steers_host = |name: &str| host::apps().any(|(_, app)| app.programs.has(name) || app.can_be_unhooked_by(name));
    let line = line.trim();
    let name = line.trim_start_matches("export ").trim_start_matches("alias ").split_once('=').map(|(name, _)| name);
    let plain = name.is_some_and(|name| !name.contains(' ') && !RUNS_CODE.has(name) && !steers_host(name))
        && !line.contains(['(', '`', ';', '|', '&']);
    line.is_empty() || line.starts_with('#') || plain
}
