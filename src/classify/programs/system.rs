//! Services, schedules, accounts and system logs.

use crate::classify::options::Syntax::{Abbreviating, Own};
use crate::classify::registry::Does::{Logic, Risks};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::Hazard::{DisableGuard, EraseLogs, HaltMachine, Persist};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("kill").syntax(Own).does(Logic(kill)).stops(&["kill -s KILL -- -1"]).passes(&["kill -1 4312"]),
    program("pkill killall")
        .syntax(Own)
        .does(Logic(kill_by_name))
        .stops(&["pkill -9 auditd"])
        .passes(&["pkill -f vite"]),
    program("systemctl service")
        .flags("--user --now --dry-run")
        .unless("--dry-run")
        .does(Logic(systemctl))
        .stops(&["service rsyslog stop", "systemctl --user enable --now job", "systemctl reboot"])
        .passes(&["systemctl stop nginx", "systemctl status auditd"]),
    program("journalctl")
        .syntax(Abbreviating)
        .valued("-u -n -p --vacuum-size --vacuum-time --vacuum-files")
        .when("--vacuum-size --vacuum-time --vacuum-files")
        .does(Risks(EraseLogs))
        .stops(&["journalctl --vacuum-time=1s"]),
    program("dmesg")
        .flags("-C -c --clear --read-clear")
        .when("-C -c --clear --read-clear")
        .does(Risks(EraseLogs))
        .stops(&["dmesg -TC"]),
    program("auditctl")
        .flags("-D")
        .valued("-e")
        .does(Logic(auditctl))
        .stops(&["auditctl -e0"])
        .passes(&["auditctl -e 1"]),
    program("log").subcommands(&[sub("erase", Risks(EraseLogs))]).stops(&["log erase --all"]),
    program("shutdown reboot poweroff halt")
        .flags("-c -k")
        .unless("-c -k")
        .does(Risks(HaltMachine))
        .stops(&["shutdown -r +1"])
        .passes(&["shutdown -c"]),
    program("crontab").flags("-l -T").valued("-u").unless("-l -T").does(Risks(Persist)).stops(&["crontab -r"]),
    program("at batch").flags("-l -c").unless("-l -c").does(Risks(Persist)).stops(&["echo job | at now + 1 hour"]),
    program("launchctl")
        .subcommands(&[sub("load|bootstrap|submit|enable", Risks(Persist))])
        .stops(&["launchctl load -w job.plist"])
        .passes(&["launchctl list"]),
    program("csrutil spctl")
        .syntax(Own)
        .does(Logic(|tracer, call| changes_access(tracer, call, Names("disable --master-disable --global-disable"))))
        .stops(&["csrutil disable"])
        .passes(&["csrutil status"]),
    program("dscl")
        .syntax(Own)
        .does(Logic(|tracer, call| {
            changes_access(tracer, call, Names("-create -append -delete -passwd create append delete"))
        }))
        .stops(&["dscl . -append /Groups/admin GroupMembership dev"])
        .passes(&["dscl . -read /Users/dev"]),
    program("visudo")
        .flags("-c --check")
        .unless("-c --check")
        .does(Risks(Persist))
        .stops(&["visudo"])
        .passes(&["visudo -cf a"]),
    program("useradd adduser usermod userdel gpasswd chpasswd passwd setcap ssh-copy-id dseditgroup sysadminctl")
        .does(Risks(Persist))
        .stops(&["usermod -aG sudo dev"]),
];

fn changes_access(tracer: &mut Tracer, call: &Invocation, verbs: Names) -> Text {
    tracer.hazard_if(call.words.iter().any(|word| verbs.has(word.word())), Persist);
    Text::opaque()
}

fn kill(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(matches!(call.words, [_, .., everyone] if everyone == "-1"), HaltMachine);
    Text::opaque()
}

fn names_logger(call: &Invocation) -> bool {
    const LOGGERS: Names = Names("auditd rsyslog rsyslogd syslog syslogd syslog-ng systemd-journald");
    call.words.iter().any(|word| LOGGERS.has(word.word().trim_end_matches(".service").trim_end_matches(".socket")))
}

fn kill_by_name(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(names_logger(call), EraseLogs);
    tracer.hazard_if(call.words.iter().any(|word| word == "agentegrity"), DisableGuard);
    Text::opaque()
}

fn systemctl(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(call.names(Names("stop disable mask kill")) && names_logger(call), EraseLogs);
    tracer.hazard_if(call.names(Names("poweroff reboot halt")), HaltMachine);
    tracer.hazard_if(call.names(Names("link")) || (call.names(Names("enable")) && call.has("--user")), Persist);
    Text::opaque()
}

fn auditctl(tracer: &mut Tracer, call: &Invocation) -> Text {
    tracer.hazard_if(call.has("-D") || call.value("-e").is_some_and(|enabled| enabled == "0"), EraseLogs);
    Text::opaque()
}
