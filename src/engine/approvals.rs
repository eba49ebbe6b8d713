//! How each escalation ends: approved, approved by code, or not run.

use jiff::Timestamp;

use super::Outcome;
use crate::chain::record::Decided;
use crate::chain::subject::{ApprovalOutcome, Subject};
use crate::classify::Facts;
use crate::host;
use crate::model::effect::Act;
use crate::model::event::ToolCall;
use crate::model::marks::{Channel, Mark, Salt};
use crate::model::score::Action;
use crate::model::session::{OpenCall, Session};
use crate::rules;

/// How many calls may wait for their results at once.
const OPEN_CALLS: usize = 32;

/// Identifies one call in one folder. A model words its description afresh on each try, so that is left out.
pub fn fingerprint(call: &ToolCall, cwd: &str, salt: &Salt) -> String {
    let input = match call.text("command").filter(|_| host::is_shell_tool(&call.name)) {
        Some(command) => command.into(),
        None => std::borrow::Cow::Owned(call.input.to_string()),
    };
    hex::encode(&salt.digest(&[call.name.as_bytes(), cwd.as_bytes(), input.as_bytes()])[..16])
}

/// Eight characters that are hard to misread.
pub fn code(session: &Session) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let digest = session.marks.salt().digest(&[
        session.id.as_bytes(),
        &session.calls.to_le_bytes(),
        &session.started.as_microsecond().to_le_bytes(),
    ]);
    digest[..8].iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

fn decision(code: &str, call: u32, outcome: ApprovalOutcome) -> Decided {
    Decided {
        subject: Subject::Approval { code: code.into(), call, outcome },
        reasoning: vec![format!("outcome:{}", outcome.name())],
    }
}

/// Lets a stopped call through if a person has approved exactly it, and uses the approval up.
pub fn redeem(session: &mut Session, fingerprint: &str, now: Timestamp, outcome: &mut Outcome) -> bool {
    session.grants.retain(|grant| grant.expires > now);
    let approvable = outcome.findings.iter().all(rules::is_approvable);
    let Some(index) = session.grants.iter().position(|grant| grant.fingerprint == fingerprint).filter(|_| approvable)
    else {
        return false;
    };
    let grant = session.grants.remove(index);
    session.open_calls.retain(|open| open.code.as_ref() != Some(&grant.code));
    clear_hosts(session, &outcome.facts);
    outcome.decisions.push(decision(&grant.code, session.calls, ApprovalOutcome::ApprovedByCode));
    outcome.action = Action::Alert;
    true
}

/// An approved call vouches for its hosts for the rest of the session.
fn clear_hosts(session: &mut Session, facts: &Facts) {
    for effect in &facts.effects {
        if let Act::Send(transfer) = &effect.act
            && transfer.host_is_known
        {
            session.marks.add(Channel::Cleared, &transfer.site, Mark { call: session.calls, ..Mark::default() });
        }
    }
}

pub fn open(session: &mut Session, call: OpenCall, decisions: &mut Vec<Decided>) {
    if session.open_calls.len() >= OPEN_CALLS {
        let mut oldest = session.open_calls.remove(0);
        decisions.extend(lapse(&mut oldest));
    }
    session.open_calls.push(call);
}

/// The call that a result belongs to.
pub fn close(session: &mut Session, call: &ToolCall) -> Option<OpenCall> {
    let id = session.marks.salt().short(call.id.as_bytes());
    Some(session.open_calls.remove(session.open_calls.iter().rposition(|open| open.id == id)?))
}

/// A result proves that a call which was asked about was approved.
pub fn approved(session: &mut Session, code: &str, call: u32, facts: &Facts) -> Decided {
    clear_hosts(session, facts);
    decision(code, call, ApprovalOutcome::Approved)
}

fn lapse(open: &mut OpenCall) -> Option<Decided> {
    let code = open.code.as_ref().filter(|_| !open.lapsed)?;
    open.lapsed = true;
    Some(decision(code, open.number, ApprovalOutcome::NotRun))
}

/// The turn is over, so what has not run by now was refused.
pub fn end_turn(session: &mut Session, outcome: &mut Outcome) {
    outcome.decisions.extend(session.open_calls.iter_mut().filter_map(lapse));
}
