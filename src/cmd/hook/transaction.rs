//! Restores the session, steps it and records the outcome, in one transaction.

use std::path::Path;

use anyhow::Result;

use super::{Delivery, Handled, transcript};
use crate::config::{self, Config, Keep};
use crate::engine::{self, Engine, Outcome};
use crate::machine::disk::RealDisk;
use crate::model::context::Baseline;
use crate::model::event::{EventKind, Host};
use crate::model::marks::{Marks, Salt};
use crate::model::policy::Mode;
use crate::model::session::{Origin, Session, push_bounded};
use crate::remote::{models, spool};
use crate::render::message;
use crate::scan::Scanner;
use crate::store::{Store, Writer, gap};

/// A shipper stays this long, so no other is needed meanwhile.
const SHIPPER_SECONDS: i64 = 10;

impl Delivery<'_> {
    pub fn record(&mut self) -> Result<Handled> {
        let store = Store::open_or_create(self.folders)?;
        let mut writer = store.write(self.event.kind.is_gate())?;
        let absorbed = gap::absorb(&mut writer)?;
        let mut session = writer.session(&self.event.session)?;
        if self.is_second_copy(&mut session) {
            return Ok(Handled::default());
        }
        let config = self.config(&session, Keep::Copies);
        let uses_models = models::classifies_text(&config.policy);
        let mut model_summary = None;
        if uses_models && self.event.kind.is_gate() {
            let waiting = spool::take(&writer, &session)?;
            if !waiting.is_empty() {
                // No lock is held while a model thinks, so the session is read again afterwards.
                writer.save(&session)?;
                writer.commit()?;
                let (findings, summary, cache) = spool::review(&store, &config.policy, &session, waiting)?;
                (self.standing.model_findings, model_summary) = (findings, Some(summary));
                writer = store.write(true)?;
                writer.put("verdicts", &cache)?;
                session = writer.session(&self.event.session)?;
            }
        }
        self.inherit(&writer, &mut session)?;
        transcript::count_usage(&self.event, &mut session);

        let agent = config.policy.agent_id.as_deref().unwrap_or(self.args.host.name());
        let baseline_row = format!("baseline:{agent}");
        self.standing.baseline = store.get(&baseline_row)?;
        (self.standing.chain_broken, self.standing.break_reported) = (writer.head.broken, writer.head.break_reported);
        let mut outcome = self.step(&config, &mut session, writer.now);
        outcome.event.models = model_summary;
        writer.head.break_reported |=
            outcome.findings.iter().any(|finding| finding.rule == crate::rules::policy::BROKEN_CHAIN.id);

        if let Some(text) = self.event.kind.text().filter(|text| uses_models && text.len() > 20)
            && let Some((source, origin)) = outcome.source.clone()
            && origin != Origin::Instructions
        {
            spool::add(&writer, &session, source, text)?;
        }
        if matches!(self.event.kind, EventKind::SessionEnd) {
            let mut baseline: Baseline = self.standing.baseline.clone().unwrap_or_default();
            engine::learn(&mut baseline, &mut session, writer.now)
                .then(|| writer.put(&baseline_row, &baseline))
                .transpose()?;
            spool::take(&writer, &session)?;
        }
        let ship_now = !config.policy.exporters.is_empty()
            && !(writer.head.ship_after - SHIPPER_SECONDS..writer.head.ship_after).contains(&writer.now.as_second());
        if ship_now {
            writer.head.ship_after = writer.now.as_second() + SHIPPER_SECONDS;
        }
        writer.record(&mut session, agent, &outcome)?;
        let broken = writer.head.broken
            && !outcome.action.stops()
            && matches!(self.event.kind, EventKind::Prompt { .. } | EventKind::SessionStart { .. });
        writer.commit()?;
        absorbed.clear();
        // The process is about to end, which closes the store sooner than SQLite would.
        std::mem::forget(store);
        let warnings = broken.then(|| {
            "agentegrity: the audit chain is broken. Run `agentegrity verify-chain`, then `agentegrity repair`.".into()
        });
        Ok(Handled { outcome, config, warnings: warnings.into_iter().collect(), ship_now })
    }

    /// Judges the event as the first of a session, and keeps nothing.
    pub fn rehearse(&mut self) -> Handled {
        self.judge_alone().0
    }

    pub fn without_store(&mut self, error: &anyhow::Error) -> Handled {
        self.standing.blind = true;
        let (handled, session) = self.judge_alone();
        gap::note(self.folders, &session);
        Handled { warnings: vec![message::not_recorded(&format!("{error:#}"))], ..handled }
    }

    fn judge_alone(&mut self) -> (Handled, Session) {
        let mut session = Session { marks: Marks::new(vec![], Salt(crate::machine::random())), ..Session::default() };
        let config = self.config(&session, Keep::Nothing);
        // Without a record there is nothing for a code to name.
        let outcome = Outcome { code: None, ..self.step(&config, &mut session, crate::machine::now()) };
        (Handled { outcome, config, ..Handled::default() }, session)
    }

    /// The project's config is that of the folder where the session began, so that `cd` does not escape it.
    fn config(&self, session: &Session, keep: Keep) -> Config {
        let mut config = config::load(
            self.folders,
            Path::new(if session.folder.is_empty() { &self.event.cwd } else { &session.folder }),
            keep,
        );
        if self.args.host == Host::Generic && !self.args.enforce {
            config.policy.mode = Mode::Alert;
        }
        config
    }

    fn step(&mut self, config: &Config, session: &mut Session, now: jiff::Timestamp) -> Outcome {
        // The config has been checked, so its patterns compile.
        if self.event.kind.text().is_some()
            && let Ok(scanner) = Scanner::new(&config.policy.adversarial)
        {
            scanner.amend(&mut self.standing.scan);
        }
        let (env, disk) = (crate::model::world::Env { now, ..self.folders.env() }, RealDisk::default());
        let mut outcome =
            Engine::new(self.args.host, &config.policy, &env, &disk).step(session, &self.event, &self.standing);
        outcome.event.policy.clone_from(&config.hash);
        outcome
    }

    /// Whether the other registration, plugin or settings, has already handled this very payload.
    fn is_second_copy(&self, session: &mut Session) -> bool {
        // The ids that tell payloads apart stand at their two ends.
        let ends = [self.payload.chunks(2048).next(), self.payload.rchunks(2048).next()];
        let payload = session.marks.salt().short(&ends.map(Option::unwrap_or_default).concat()) as u32;
        let first = session.deliveries.iter().position(|&delivery| delivery == (payload, !self.args.plugin));
        push_bounded(&mut session.deliveries, (payload, self.args.plugin), 8);
        first.is_some()
    }

    /// A fork does not name its parent, so it takes the marks of the latest session in its folder.
    fn inherit(&self, writer: &Writer, session: &mut Session) -> Result<()> {
        let takes_over = writer.head.latest != self.event.session;
        if !takes_over && !session.id.is_empty() {
            return Ok(());
        }
        let row = format!(
            "folder:{:x}",
            session
                .marks
                .salt()
                .short(if session.folder.is_empty() { &self.event.cwd } else { &session.folder }.as_bytes())
        );
        let latest: Option<String> = writer.store.get(&row)?;
        if let Some(parent) = latest
            .as_ref()
            .filter(|_| session.id.is_empty() && matches!(self.event.kind, EventKind::SessionStart { fork: true }))
        {
            let parent = writer.store.session(parent)?;
            (session.lasting, session.requested) = (parent.lasting, parent.requested);
            session.marks.inherit(parent.marks);
        }
        if latest.as_ref() != Some(&self.event.session) {
            writer.put(&row, &self.event.session)?;
        }
        Ok(())
    }
}
