//! What the guard knows about a host that is installed on the user's machine.

use serde_json::Value;

use super::registration::Registration;
use super::transcript::Transcripts;
use crate::model::example::Example;
use crate::model::text::Text;
use crate::model::words::Names;

pub struct App {
    /// The commands that start it, the usual one first.
    pub programs: Names,
    /// Wildcards for its processes, and variables that it sets for its children.
    pub processes: Names,
    pub child_variables: Names,
    /// The variable in which its children find the project.
    pub project_variable: Option<&'static str>,
    /// The name of its folder, both in the home folder and in a project.
    pub folder: &'static str,
    /// The variable that moves the folder out of the home folder.
    pub folder_variable: &'static str,
    pub files: HostFiles,
    pub setup: HookSetup,
    pub off_switches: &'static [OffSwitch],
    /// Variables that switch its hooks off, and others that can get around them.
    pub off_variables: Names,
    pub bypass_variables: Names,
    /// What starting it with these arguments does.
    pub launch: fn(&[Text]) -> Launch,
    pub transcripts: Transcripts,
    /// For the rules that protect it: a rule's id, and calls on which it fires or stays quiet.
    pub fires: &'static [(&'static str, Example)],
    pub quiet: &'static [(&'static str, Example)],
}

/// Unless said otherwise, relative to its folder.
pub struct HostFiles {
    /// Where the user's hooks can be registered or switched off.
    pub registrations: Names,
    /// Other settings, relative to the home folder.
    pub settings_in_home: Names,
    /// Settings in a project's folder of the same name.
    pub project_settings: Names,
    /// Folders of managed settings, relative to the root.
    pub managed: Names,
    pub credentials: Names,
    /// Files that it takes instructions from, wherever they are.
    pub instructions: Names,
}

pub struct HookSetup {
    /// Its file in `hooks/`.
    pub template: &'static str,
    /// Where `install` writes, for each scope. The first two are relative to its folder.
    pub user_file: &'static str,
    pub project_file: &'static str,
    pub managed_file: &'static str,
    /// Other files that it loads hooks and switches from, in the user's folder and in a project's.
    pub other_user_files: Names,
    pub other_project_files: Names,
    /// The only keys that the user's and the project's file may have, if it ignores a file with any other.
    pub only_keys: Option<Names>,
    /// The setting that lists its plugins.
    pub plugins_key: &'static str,
    pub trust: Option<HookTrust>,
}

/// For a host that skips a hook until the user has reviewed it.
pub struct HookTrust {
    /// Where it keeps the user's answers, relative to its folder.
    pub file: &'static str,
    pub how_to: &'static str,
    /// The events whose hook, registered in the file at this path, it would skip.
    pub untrusted_events: fn(&str, &Registration, &Value) -> Vec<String>,
    pub trusts_plugin: fn(&Value) -> bool,
}

/// A setting that stops the host from running the guard.
pub struct OffSwitch {
    /// The keys that lead to it.
    pub path: &'static [&'static str],
    pub off_when: bool,
    /// Managed hooks still run.
    pub spares_managed: bool,
}

impl OffSwitch {
    pub fn key(&self) -> &'static str {
        self.path.last().copied().unwrap_or_default()
    }

    pub fn is_thrown_in(&self, settings: &Value) -> bool {
        *self.path.iter().fold(settings, |value, key| &value[key]) == self.off_when
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// It only prints its version or help.
    Informs,
    Ordinary,
    AddsServer,
    ChangesSettings,
    WithoutGuard,
}

/// The subcommands that the hosts have in common.
pub(super) fn common_launch(words: &[Text]) -> Launch {
    const PLUGINS: Names = Names("plugin plugins");
    const REMOVES: Names = Names("disable uninstall remove rm");
    const ADDS: Names = Names("install add enable set");
    let has = |names: Names| words.iter().any(|word| names.has(word.word()));
    let names_guard = words.iter().any(|word| word.contains("agentegrity") || word == "--all" || word == "-a");
    if has(PLUGINS) && has(REMOVES) {
        if names_guard { Launch::WithoutGuard } else { Launch::ChangesSettings }
    } else if (has(PLUGINS) || has(Names("config features"))) && has(ADDS) {
        Launch::ChangesSettings
    } else if has(Names("mcp")) && has(Names("add add-json")) {
        Launch::AddsServer
    } else {
        Launch::Ordinary
    }
}

/// The words before `--`, with `--name=value` as two.
pub(super) fn option_words(words: &[Text]) -> Vec<Text> {
    let split = |word: &Text| match word.split_once("=").filter(|_| word.head().starts_with("--")) {
        Some((name, value)) => vec![name, value],
        None => vec![word.clone()],
    };
    words.iter().take_while(|word| *word != "--").flat_map(split).collect()
}

impl App {
    /// Whether a variable of this name can keep the guard from being run.
    pub fn can_be_unhooked_by(&self, variable: &str) -> bool {
        variable == self.folder_variable || self.off_variables.has(variable) || self.bypass_variables.has(variable)
    }

    /// `Some(false)` if these settings disable the guard's plugin; `None` if they do not list it.
    pub fn plugin_state(&self, settings: &Value) -> Option<bool> {
        let plugins = settings[self.setup.plugins_key].as_object()?;
        let ours = plugins.iter().filter(|(name, _)| name.starts_with("agentegrity@"));
        ours.map(|(_, state)| *state == true || state["enabled"] == true).reduce(|all, one| all && one)
    }

    /// Whether loading these settings would stop the host from running the guard.
    pub fn would_drop_guard(&self, settings: &Value, held_guard: bool) -> bool {
        self.off_switches.iter().any(|switch| !switch.spares_managed && switch.is_thrown_in(settings))
            || self.plugin_state(settings) == Some(false)
            || (held_guard && !super::registration::gates_every_tool(settings))
    }
}
