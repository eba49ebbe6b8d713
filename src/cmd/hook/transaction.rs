//! Restores the session, judges the event with no lock held, and appends the outcome in one short transaction.
//!
//! The transaction notices when the session has moved on meanwhile, and the event is then judged again.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::clock::SessionClock;
use super::{Delivery, Handled, transcript};
use crate::config::{self, Config, Keep};
use crate::engine::{self, Engine, Outcome};
use crate::model::context::Baseline;
use crate::model::event::EventKind;
use crate::model::marks::{Marks, Salt};
use crate::model::policy::Mode;
use crate::model::session::{Origin, Session, push_bounded};
use crate::remote::{models, spool};
use crate::render::message;
use crate::rules::policy::BROKEN_CHAIN;
use crate::scan::Scanner;
use crate::store::{self, Restored, Store, Writer, gap};

/// A shipper stays this long, so no other is needed meanwhile.
const SHIPPER_SECONDS: i64 = 10;
/// An event that was judged this quickly is judged again under the lock, so that it cannot be overtaken for ever.
const QUICK: Duration = Duration::from_millis(10);

/// An event that is judged and not yet recorded.
struct Judged {
    /// As the event leaves it.
    restored: Restored,
    outcome: Outcome,
    config: Config,
    took: Duration,
}

impl Delivery {
    pub fn handle(&mut self) -> Handled {
        if self.arrival.args.dry_run {
            return self.judge_without_record(None, &mut blank_session());
        }
        store::set_patience(self.clock.patience());
        match Store::open_or_create(&self.arrival.folders) {
            Ok(store) => {
                let handled = self.record(&store).unwrap_or_else(|error| self.leave_gap(Some(&store), &error));
                // The process is about to end, which closes the store sooner than SQLite would.
                std::mem::forget(store);
                handled
            }
            Err(error) => self.leave_gap(Store::open_unlocked(&self.arrival.folders).ok().as_ref(), &error),
        }
    }

    fn record(&mut self, store: &Store) -> Result<Handled> {
        let mut held: Option<Writer> = None;
        loop {
            let Some(judged) = self.judge(store, held.is_some())? else { return Ok(Handled::default()) };
            let writer = match held.take() {
                Some(writer) => writer,
                None => self.lock(store)?,
            };
            let chain = (writer.head.broken || judged.restored.is_forged, writer.head.break_reported);
            if chain == (self.standing.chain_broken, self.standing.break_reported)
                && judged.restored.is_current(&writer)?
            {
                return self.append(writer, judged);
            }
            (self.standing.chain_broken, self.standing.break_reported) = chain;
            ensure!(!self.clock.patience().is_zero(), "the session's other events kept overtaking it");
            held = (judged.took < QUICK).then_some(writer);
        }
    }

    fn lock<'s>(&self, store: &'s Store) -> Result<Writer<'s>> {
        store::set_patience(self.clock.patience());
        store.write(self.arrival.event.kind.is_gate())
    }

    /// `None` if the event has been handled already.
    fn judge(&mut self, store: &Store, is_locked: bool) -> Result<Option<Judged>> {
        let mut restored = store.restore(&self.arrival.event.session)?;
        if self.is_second_copy(&mut restored.session) {
            return Ok(None);
        }
        let config = self.config(&restored.session, Keep::Copies);
        let may_consult =
            !is_locked && !self.standing.overdue && self.model_use.is_none() && self.arrival.event.kind.is_gate();
        if may_consult && models::classifies_text(&config.policy) && spool::has_waiting(store, &restored.session)? {
            self.consult_models(store, &config)?;
            return self.judge(store, false);
        }
        let began = Instant::now();
        self.inherit(store, &mut restored.session)?;
        transcript::count_usage(&self.arrival.event, &mut restored.session);
        self.standing.baseline = store.get(&self.baseline_row(&config))?;
        let mut outcome = self.step(Some(store), &config, &mut restored.session);
        outcome.event.models.clone_from(&self.model_use);
        Ok(Some(Judged { restored, outcome, config, took: began.elapsed() }))
    }

    /// No lock is held while a model thinks.
    fn consult_models(&mut self, store: &Store, config: &Config) -> Result<()> {
        let mut writer = self.lock(store)?;
        let mut session = writer.session(&self.arrival.event.session)?;
        if self.is_second_copy(&mut session) {
            return Ok(());
        }
        let waiting = spool::take(&writer, &session)?;
        writer.save(&session)?;
        writer.commit()?;
        let (mut findings, summary, cache) = spool::review(store, &config.policy, &session, waiting)?;
        self.standing.model_findings.append(&mut findings);
        self.model_use = Some(summary);
        self.model_verdicts = Some(cache);
        Ok(())
    }

    fn append(&self, mut writer: Writer, Judged { restored, outcome, config, .. }: Judged) -> Result<Handled> {
        let absorbed = restored.settle(&mut writer)?;
        let mut session = restored.session;
        writer.head.break_reported |= outcome.findings.iter().any(|finding| finding.rule == BROKEN_CHAIN.id);
        self.keep_for_models(&writer, &session, &outcome, &config)?;
        let kind = &self.arrival.event.kind;
        if matches!(kind, EventKind::SessionEnd) {
            let row = self.baseline_row(&config);
            let mut baseline: Baseline = writer.store.get(&row)?.unwrap_or_default();
            if engine::learn(&mut baseline, &mut session, writer.now) {
                writer.put(&row, &baseline)?;
            }
            spool::take(&writer, &session)?;
        }
        if writer.head.latest != session.id
            && writer.store.get(&folder_row(&session, &session.folder))?.as_ref() != Some(&session.id)
        {
            writer.put(&folder_row(&session, &session.folder), &session.id)?;
        }
        let ship_now = !config.policy.exporters.is_empty() && claim_shipping(&mut writer);
        writer.record(&mut session, self.agent(&config), &outcome)?;
        let mut warnings = vec![];
        if writer.head.broken && matches!(kind, EventKind::Prompt { .. } | EventKind::SessionStart { .. }) {
            warnings.push(
                "agentegrity: the audit chain is broken. Run `agentegrity verify-chain`, then `agentegrity repair`."
                    .into(),
            );
        }
        writer.commit()?;
        absorbed.clear();
        Ok(Handled { outcome, config, warnings, ship_now })
    }

    /// Keeps the event's text for the model-backed layers, and what they have said of earlier texts.
    fn keep_for_models(&self, writer: &Writer, session: &Session, outcome: &Outcome, config: &Config) -> Result<()> {
        if let Some(verdicts) = &self.model_verdicts {
            writer.put(spool::VERDICTS, verdicts)?;
        }
        let text =
            self.arrival.event.kind.text().filter(|text| text.len() > 20 && models::classifies_text(&config.policy));
        match (text, outcome.source.clone()) {
            (Some(text), Some((source, origin))) if origin != Origin::Instructions => {
                spool::add(writer, session, source, text)
            }
            _ => Ok(()),
        }
    }

    /// A store that cannot be written to can often still be read, and then the session's past still counts.
    fn leave_gap(&mut self, store: Option<&Store>, error: &anyhow::Error) -> Handled {
        store::set_patience(Duration::ZERO);
        let restored = store.and_then(|store| store.restore(&self.arrival.event.session).ok());
        let mut session = restored.map_or_else(blank_session, |restored| restored.session);
        let before = session.clone();
        self.standing.blind = true;
        let handled = self.judge_without_record(store, &mut session);
        gap::note(&self.arrival.folders, &before, &session);
        Handled { warnings: vec![message::not_recorded(&format!("{error:#}"))], ..handled }
    }

    fn judge_without_record(&mut self, store: Option<&Store>, session: &mut Session) -> Handled {
        let config = self.config(session, Keep::Nothing);
        // Without a record there is nothing for a code to name, and an approval cannot be used up.
        session.grants.clear();
        let outcome = Outcome { code: None, ..self.step(store, &config, session) };
        Handled { outcome, config, ..Handled::default() }
    }

    /// The project's config is that of the folder where the session began, so that `cd` does not escape it.
    fn config(&self, session: &Session, keep: Keep) -> Config {
        let arrival = &self.arrival;
        let folder = if session.folder.is_empty() { &arrival.event.cwd } else { &session.folder };
        let mut config = config::load(&arrival.folders, Path::new(folder), keep);
        if arrival.args.host.only_measures && !arrival.args.enforce {
            config.policy.mode = Mode::Alert;
        }
        config
    }

    fn agent<'c>(&self, config: &'c Config) -> &'c str {
        config.policy.agent_id.as_deref().unwrap_or(self.arrival.args.host.name)
    }

    fn baseline_row(&self, config: &Config) -> String {
        format!("baseline:{}", self.agent(config))
    }

    fn step(&mut self, store: Option<&Store>, config: &Config, session: &mut Session) -> Outcome {
        let arrival = &self.arrival;
        // The config has been checked, so its patterns compile.
        if std::mem::take(&mut self.needs_own_patterns)
            && let Ok(scanner) = Scanner::new(&config.policy.adversarial)
        {
            scanner.amend(&mut self.standing.scan);
        }
        let (env, time) =
            (arrival.folders.env(), SessionClock { clock: &self.clock, store, newest: session.chain.clone() });
        let engine = Engine::new(arrival.args.host, &config.policy, &env, &self.disk).with_timekeeper(&time);
        let mut outcome = self.clock.watch(|| engine.step(session, &arrival.event, &self.standing));
        outcome.event.policy.clone_from(&config.hash);
        outcome
    }

    /// Whether the other registration, plugin or settings, has already handled this very payload.
    fn is_second_copy(&self, session: &mut Session) -> bool {
        let (payload, by_plugin) =
            (session.marks.salt().short(&self.arrival.payload_ends) as u32, self.arrival.args.plugin);
        let was_handled = session.deliveries.contains(&(payload, !by_plugin));
        push_bounded(&mut session.deliveries, (payload, by_plugin), 8);
        was_handled
    }

    /// A fork does not name its parent, so it takes the marks of the latest session in its folder.
    fn inherit(&self, store: &Store, session: &mut Session) -> Result<()> {
        let event = &self.arrival.event;
        if session.id.is_empty()
            && matches!(event.kind, EventKind::SessionStart { fork: true })
            && let Some(parent) = store.get::<String>(&folder_row(session, &event.cwd))?
        {
            let parent = store.restore(&parent)?.session;
            session.lasting = parent.lasting;
            session.requested = parent.requested;
            session.marks.inherit(parent.marks);
        }
        Ok(())
    }
}

/// A session with no past, whose marks mean nothing to any other.
fn blank_session() -> Session {
    Session { marks: Marks::new(vec![], Salt(crate::machine::random())), ..Session::default() }
}

/// The row that names the latest session in a folder.
fn folder_row(session: &Session, folder: &str) -> String {
    format!("folder:{:x}", session.marks.salt().short(folder.as_bytes()))
}

/// True if no shipper is running, and this event is to start one.
fn claim_shipping(writer: &mut Writer) -> bool {
    let (now, due) = (writer.now.as_second(), writer.head.ship_after);
    let is_running = (due - SHIPPER_SECONDS..due).contains(&now);
    if !is_running {
        writer.head.ship_after = now + SHIPPER_SECONDS;
    }
    !is_running
}
