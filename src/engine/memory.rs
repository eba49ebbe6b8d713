//! What a session remembers of a call: what it read, the files that it leaves, and that a result is awaited.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Stepper, approvals};
use crate::classify::{self, Facts, FileFacts};
use crate::host;
use crate::layers::is_private_reader;
use crate::model::effect::{Act, Certainty, Hazard, Role};
use crate::model::event::ToolCall;
use crate::model::marks::{Channel, Mark, Marks};
use crate::model::score::Action;
use crate::model::session::{OpenCall, Origin, Session, Source};
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::world::FileKind;
use crate::model::{CHANNEL_LIMIT, paths};
use crate::rules;
use crate::text::targets;

/// A longer script is judged only when it is run.
const LONGEST_PREJUDGED: usize = 16 << 10;

impl Stepper<'_> {
    pub(super) fn remember_call(&mut self, call: &ToolCall) {
        let number = self.session.calls;
        let does = |test: fn(&Act) -> bool| {
            self.outcome.facts.effects.iter().any(|effect| rules::counts(effect) && test(&effect.act))
        };
        // Having tried counts, so a denied read still marks the session.
        let reads_secret =
            does(|act| matches!(act, Act::Read { role: Role::DotEnv | Role::Credential | Role::GuardKey, .. }));
        let shows_plan = does(|act| matches!(act, Act::Hazard(Hazard::Plan)));
        let source = || Source { tool: call.name.clone(), call: number };
        if reads_secret {
            self.session.lasting.secret_read.get_or_insert_with(source);
        }
        if is_private_reader(&call.name) {
            self.session.lasting.private_read.get_or_insert_with(source);
        }
        let origin = origin_of_result(&self.outcome.facts, self.session);
        if !self.outcome.is_denied(self.engine.host) {
            self.remember_files();
        }
        if self.outcome.action != Action::Block {
            let open = OpenCall {
                id: self.session.marks.salt().short(call.id.as_bytes()),
                number,
                origin,
                reads_secret,
                shows_plan,
                writes_own_files: written_files(&self.outcome.facts).any(|path| is_own(path, &self.session.marks)),
                code: self.outcome.code.clone().filter(|_| self.outcome.action == Action::Escalate),
                lapsed: false,
            };
            approvals::open(self.session, open, &mut self.outcome.decisions);
        }
    }

    fn remember_files(&mut self) {
        let files = self.outcome.facts.files.iter().take(CHANNEL_LIMIT);
        let changed: Vec<(&String, Mark)> =
            files.filter_map(|(path, file)| Some((path, self.new_mark(path, file)?))).collect();
        for (path, mark) in changed {
            self.session.marks.set(Channel::File, path, mark);
        }
    }

    /// `None` if the session's mark for this file still holds.
    fn new_mark(&self, path: &str, file: &FileFacts) -> Option<Mark> {
        let known = self.session.marks.get(Channel::File, path).unwrap_or_default();
        // A call that is asked about may never run, so it can add to a file's character but not clear it.
        let may_not_run = self.outcome.action.stops();
        let taint = if may_not_run { file.taint | known.taint() } else { file.taint };
        let rule = match self.rule_if_run(path, &file.written) {
            Some(rule) => self.session.marks.tag(&rule),
            None if file.replaced && !may_not_run => 0,
            None => known.origin,
        };
        Some(Mark::of_file(self.session.calls, taint, file.history, rule))
            .filter(|mark| *mark != Mark { call: mark.call, ..known })
    }

    /// The rule that would stop a run of this file. It is needed only if the file is not on the disk by then.
    fn rule_if_run(&self, path: &str, content: &Text) -> Option<String> {
        if content.is_empty()
            || content.is_opaque()
            || content.size() > LONGEST_PREJUDGED
            || self.engine.disk.kind(path) == FileKind::File
        {
            return None;
        }
        let facts =
            catch_unwind(AssertUnwindSafe(|| classify::classify_script(path, content, self.scene()))).ok()??;
        let stops = rules::judge(&facts, &self.facing()).into_iter().filter(|finding| finding.action.stops());
        Some(stops.max_by_key(|finding| finding.action)?.rule)
    }

    /// Notes the state in which a finished call has left the files that the session made.
    pub(super) fn stamp_own_files(&mut self, facts: &Facts) {
        let (disk, marks) = (self.engine.disk, &mut self.session.marks);
        for path in written_files(facts).take(CHANNEL_LIMIT).map(|path| disk.resolve(path)) {
            if let Some(times) = disk.times(&path).filter(|_| is_own(&path, marks)) {
                let mark = Mark { call: self.session.calls, detail: 0, origin: classify::stamp(&times, marks) };
                marks.set(Channel::Stamp, path, mark);
            }
        }
    }
}

fn written_files(facts: &Facts) -> impl Iterator<Item = &str> {
    let effects = facts.effects.iter().filter(|effect| !effect.remote && effect.certainty > Certainty::RuledOut);
    effects.filter_map(|effect| if let Act::Write { path, .. } = &effect.act { path.literal() } else { None })
}

/// Whether the session has written the file and made it, or a folder above it, and nobody else is known to have changed it.
fn is_own(path: &str, marks: &Marks) -> bool {
    let history = |path| marks.get(Channel::File, path).unwrap_or_default().history();
    history(path) & (FileHistory::WRITTEN | FileHistory::SHARED) == FileHistory::WRITTEN
        && paths::ancestors(path).any(|path| history(path).contains(FileHistory::MADE))
}

/// How far the call's result can be trusted.
fn origin_of_result(facts: &Facts, session: &Session) -> Origin {
    let of_effect = |act: &Act| match act {
        Act::Send(transfer) if !targets::is_loopback(&transfer.host) => Some(Origin::Outside),
        Act::Hazard(Hazard::ReadsOutsideText) => Some(Origin::Outside),
        Act::Read { path, role } => Some(origin_of_file(&path.to_string(), *role, session)),
        _ => None,
    };
    facts.effects.iter().filter_map(|effect| of_effect(&effect.act)).max().unwrap_or_default()
}

fn origin_of_file(path: &str, role: Role, session: &Session) -> Origin {
    let is_users_own = || {
        let in_host_folder = path.split('/').any(|name| host::apps().any(|(_, app)| app.folder == name));
        in_host_folder
            || paths::is_within(&session.folder, path)
            || paths::is_within(paths::parent(path), &session.folder)
    };
    if session.marks.get(Channel::File, path).is_some_and(|mark| mark.taint().contains(Taint::DOWNLOADED)) {
        Origin::Outside
    } else if role == Role::Instructions && is_users_own() && !path.contains("/node_modules/") {
        Origin::Instructions
    } else {
        Origin::Local
    }
}
