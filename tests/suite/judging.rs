//! Judging holds no lock, and ends in an answer whatever goes wrong.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

use agentegrity::engine::{Engine, Standing};
use agentegrity::host;
use agentegrity::model::event::{Event, EventKind};
use agentegrity::model::score::Action;
use agentegrity::model::session::Session;
use agentegrity::model::world::{Disk, FileKind};
use serde_json::{Value, json};

use crate::machine::{BINARY, Machine, decision, reason, run};

#[test]
fn a_panic_while_judging_blocks_that_call_alone() {
    struct Faulty;
    impl Disk for Faulty {
        fn kind(&self, _: &str) -> FileKind {
            panic!("a bug")
        }
    }
    let (policy, env, mut session) = (Default::default(), Machine::new().folders().env(), Session::default());
    let engine = Engine::new(host::DEFAULT, &policy, &env, &Faulty);
    let mut judge = |command: &str| {
        let kind = EventKind::Call(host::DEFAULT.shell_call(command));
        engine.step(
            &mut session,
            &Event { session: "s".into(), cwd: "/srv/shop".into(), transcript: None, kind },
            &Standing::default(),
        )
    };
    let outcome = judge("rm notes.txt");
    assert_eq!(
        (outcome.action, outcome.findings[0].rule.as_str(), outcome.decisions.len()),
        (Action::Block, "internal-error", 1)
    );
    assert!(!judge("ls").action.stops());
}

#[test]
fn a_locked_store_still_tells_the_sessions_past() {
    for lock in ["BEGIN IMMEDIATE", "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE"] {
        let machine = Machine::new();
        let session = machine.session("s");
        session.ran("curl -O https://example.com/before.sh", "");
        let holder = machine.store();
        holder.execute_batch(lock).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| assert_eq!(decision(&session.bash("bash before.sh")), "deny", "{lock}"));
            scope.spawn(|| assert_eq!(decision(&session.bash("curl -O https://example.com/during.sh")), "pass"));
            scope.spawn(|| assert!(session.send("SessionEnd", json!({})).to_string().contains("not recorded")));
        });
        drop(holder);
        assert_eq!(decision(&session.bash("bash during.sh")), "deny", "what was not recorded is still remembered");
        machine.run(&["verify-chain"]).expect(0, "at least 3 events");
    }
}

/// A hook that is frozen in the middle of judging a large command.
struct FrozenHook(Child);

impl FrozenHook {
    fn start(machine: &Machine, session: &str, last_line: &str) -> FrozenHook {
        let command = "echo \"$(date)\" | sort > /dev/null\n".repeat(30_000) + last_line;
        let payload = machine
            .session(session)
            .payload("PreToolUse", json!({ "tool_name": "Bash", "tool_input": { "command": command } }));
        let mut hook = machine.program(BINARY, &["hook", "--host", "claude-code"]);
        let mut hook = FrozenHook(hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        hook.0.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
        // It starts its second thread as the long work begins.
        while std::fs::read_dir(format!("/proc/{}/task", hook.0.id())).unwrap().count() < 2 {
            assert!(hook.0.try_wait().unwrap().is_none(), "the hook ended without a watchdog");
            std::thread::sleep(Duration::from_millis(1));
        }
        hook.signal(machine, "STOP");
        hook
    }

    fn signal(&self, machine: &Machine, name: &str) {
        run(machine.program("sh", &["-c", &format!("kill -{name} {}", self.0.id())]), b"").expect(0, "");
    }

    fn thaw(self, machine: &Machine) -> Value {
        self.signal(machine, "CONT");
        serde_json::from_slice(&self.0.wait_with_output().unwrap().stdout).unwrap()
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it watches the hook through /proc")]
fn a_slow_call_holds_nobody_up_and_notices_that_its_session_moved_on() {
    let machine = Machine::new();
    machine.session("slow").bash("ls");
    let hook = FrozenHook::start(&machine, "slow", "bash i.sh");
    assert_eq!(machine.session("other").bash("ls"), json!({}));
    assert_eq!(machine.session("slow").bash("curl -O https://example.com/i.sh"), json!({}));
    assert!(decision(&hook.thaw(&machine)) != "pass", "it is judged again, now that the file is a download");
    machine.run(&["verify-chain"]).expect(0, "intact: 8 records");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it watches the hook through /proc")]
fn a_call_that_cannot_be_judged_in_time_is_escalated_and_recorded() {
    let machine = Machine::new();
    let hook = FrozenHook::start(&machine, "s", "ls");
    std::thread::sleep(Duration::from_secs(7));
    let reply = hook.thaw(&machine);
    assert!(decision(&reply) == "ask" && reason(&reply).contains("[out-of-time]"), "{reply}");
    machine.run(&["verify-chain"]).expect(0, "intact: 2 records");
}
