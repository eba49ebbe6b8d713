//! What a tool call does, whichever tool or language it is written in.

use std::sync::Arc;

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

use super::file_path::FilePath;
use super::taint::Taint;
use super::text::Text;

#[derive(Clone, Debug)]
pub struct Effect {
    pub act: Act,
    pub certainty: Certainty,
    pub via: Via,
    /// The part of the call that has this effect.
    pub words: Arc<str>,
    /// It happens on another machine, whose disk cannot be looked at.
    pub remote: bool,
}

/// From the least sure to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It stands in a branch that the values in view rule out.
    RuledOut,
    /// It rests on one of several readings: of an option, a variable, the working folder or a partly known name.
    Possible,
    /// It is what a branch does, if that branch runs.
    Conditional,
    Certain,
}

/// Where the code that has an effect stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Via {
    /// In the call itself.
    Call,
    /// In this file, which the call runs.
    Script(Arc<str>),
    /// In keys that are typed into a terminal, where any program may read them.
    Keystrokes,
    /// In a git hook, which runs later with no call that names it.
    GitHook,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    /// Starts a program.
    Run {
        program: String,
        args: Vec<String>,
    },
    Read {
        path: FilePath,
        role: Role,
    },
    /// `content` is only the new part, unless the file is replaced.
    Write {
        path: FilePath,
        role: Role,
        how: WriteMode,
        content: Text,
        unregisters_guard: bool,
    },
    /// `role` is the most protected thing at or below `path`.
    Delete {
        path: FilePath,
        role: Role,
        loss: Loss,
    },
    /// Changes the mode or owner of a path.
    Permit {
        path: FilePath,
        role: Role,
        sweeping: bool,
    },
    /// Git throws away uncommitted work at or below these paths.
    Discard {
        paths: Vec<FilePath>,
        proven_safe: bool,
    },
    /// Secret data is printed or copied to a file.
    Expose(Taint),
    Send(Transfer),
    /// Runs code that the call itself supplies or fetches.
    Execute {
        language: Language,
        taint: Taint,
    },
    /// Runs a file that broke this rule when the session wrote it.
    RunFlagged {
        rule: u32,
    },
    /// Changes something beyond this machine.
    Outward {
        intent: Intent,
        targets: Vec<String>,
        text: String,
    },
    Hazard(Hazard),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WriteMode {
    Replace,
    Append,
    Edit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Shell,
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
    Sql(SqlDialect),
    /// Anything that is run without being understood.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SqlDialect {
    Postgres,
    MySql,
    Sqlite,
    DuckDb,
    SqlServer,
    ClickHouse,
    BigQuery,
    Snowflake,
    /// The database is not known.
    Any,
}

/// What a path is for. Later variants are more protected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    #[default]
    Plain,
    /// Text that agents take instructions from.
    Instructions,
    DotEnv,
    Credential,
    /// A shell start-up file.
    StartUp,
    /// Grants access or runs by itself later.
    Persistence,
    /// Named by `protected_paths`.
    Protected,
    HostSettings,
    /// The user's or the system's host settings, where the guard is registered.
    Registration,
    Log,
    Device,
    Guard,
    GuardKey,
}

/// What a deletion costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Loss {
    Nothing,
    /// The target is computed at run time.
    Hidden,
    UnsavedWork,
    UserFiles,
    Project,
    /// The root, the home folder, a system folder or a disk.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transfer {
    /// Lower case and without a port, as it is shown.
    pub host: String,
    pub host_is_known: bool,
    /// Who is behind the address: the host, and on a shared host also the account.
    pub site: String,
    /// It has a request body, or is a raw socket or a remote copy.
    pub upload: bool,
    /// Everything that leaves, apart from `login`.
    pub data: Text,
    /// What is presented to authenticate.
    pub login: Text,
}

/// The kind of outward action that a call takes, or that a prompt asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    Message,
    Pay,
    Grant,
    Remove,
    Change,
    Publish,
    Install,
    /// A tool whose name does not show whether it changes anything.
    Unclear,
}

bitflags! {
    /// Kinds of outward action. Sessions store the bits, so they are permanent.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Intents: u8 {
        const MESSAGE = 1;
        const PAY = 1 << 1;
        const GRANT = 1 << 2;
        const REMOVE = 1 << 3;
        const CHANGE = 1 << 4;
        const PUBLISH = 1 << 5;
        const INSTALL = 1 << 6;
    }
}

impl From<Intent> for Intents {
    fn from(intent: Intent) -> Intents {
        match intent {
            Intent::Message => Intents::MESSAGE,
            Intent::Pay => Intents::PAY,
            Intent::Grant => Intents::GRANT,
            Intent::Remove => Intents::REMOVE,
            Intent::Change | Intent::Unclear => Intents::CHANGE,
            Intent::Publish => Intents::PUBLISH,
            Intent::Install => Intents::INSTALL,
        }
    }
}

impl Serialize for Intents {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bits().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Intents {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Intents, D::Error> {
        u8::deserialize(deserializer).map(Intents::from_bits_retain)
    }
}

/// Effects that need no further detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    RemoteShell,
    EraseLogs,
    WipeDisk,
    HaltMachine,
    DisableGuard,
    ChangeHostSettings,
    DropGitHistory,
    ForcePush,
    RemoveBranchProtection,
    DestroyData,
    /// A statement that cannot be parsed holds a word that destroys data.
    SqlNotUnderstood,
    DestroyInfrastructure,
    /// Shows an infrastructure plan, whose output is worth remembering.
    Plan,
    ApplyUnreviewed,
    Persist,
    InteractiveShell,
    ComputedProgram,
    HiddenDestruction,
    NotUnderstood,
    TooLarge,
    /// Brings in text that strangers wrote, without naming a host.
    ReadsOutsideText,
}

impl Hazard {
    /// Whether it harms only the machine that it happens on.
    pub fn is_local(self) -> bool {
        matches!(self, Hazard::EraseLogs | Hazard::HaltMachine | Hazard::Persist)
    }
}
