//! Real shells with nothing on their PATH but programs that write down their arguments, beside our reading of a script.

use std::os::unix::fs::PermissionsExt;

use agentegrity::classify::{Facts, Scene, classify};
use agentegrity::host;
use agentegrity::model::effect::{Act, Certainty, Hazard};
use agentegrity::model::world::{Env, Nowhere};

use crate::machine::{Machine, run};

pub fn facts(command: &str) -> Facts {
    facts_in("/home/dev/project", command)
}

pub fn facts_in(cwd: &str, command: &str) -> Facts {
    let env = Env { home: agentegrity::model::paths::parent(cwd).into(), ..Env::default() };
    let (policy, marks) = (Default::default(), Default::default());
    let scene = Scene {
        env: &env,
        disk: &Nowhere,
        time: &Nowhere,
        policy: &policy,
        marks: &marks,
        cwd,
        start: cwd,
        started: env.now,
    };
    classify(&host::DEFAULT.shell_call(command), scene)
}

pub fn is_refused(facts: &Facts) -> bool {
    facts.effects.iter().any(|effect| matches!(effect.act, Act::Hazard(Hazard::NotUnderstood | Hazard::TooLarge)))
}

/// The commands that we take to be possible.
pub fn runs(facts: &Facts) -> Vec<Vec<String>> {
    let possible = facts.effects.iter().filter(|effect| effect.certainty > Certainty::RuledOut);
    let argv = |act: &Act| {
        if let Act::Run { program, args } = act { Some([std::slice::from_ref(program), args].concat()) } else { None }
    };
    possible.filter_map(|effect| argv(&effect.act)).collect()
}

pub struct RealShell {
    pub path: &'static str,
    pub machine: Machine,
}

impl RealShell {
    /// `no1` fails, and the others succeed.
    fn new(path: &'static str) -> RealShell {
        let machine = Machine::new();
        for name in ["zz1", "zz2", "zz3", "zz4", "zz5", "qq1", "qq2", "no1"] {
            let status = u8::from(name == "no1");
            let stub =
                format!("#!/bin/sh\nprintf '%s\\037' {name} \"$@\" > \"$HOME/calls/$$\"\necho 1\nexit {status}\n");
            std::fs::set_permissions(machine.write(&format!("bin/{name}"), &stub), PermissionsExt::from_mode(0o755))
                .unwrap();
        }
        RealShell { path, machine }
    }

    pub fn bash() -> RealShell {
        RealShell::new("/bin/bash")
    }

    /// Only on a developer's machine may it be missing.
    pub fn zsh() -> Option<RealShell> {
        let found = ["/bin/zsh", "/usr/bin/zsh"].into_iter().find(|path| std::path::Path::new(path).exists());
        assert!(found.is_some() || std::env::var_os("CI").is_none(), "zsh is not installed");
        found.map(RealShell::new)
    }

    pub fn all() -> Vec<RealShell> {
        [RealShell::bash()].into_iter().chain(RealShell::zsh()).collect()
    }

    pub fn runs(&self, script: &str) -> Vec<Vec<String>> {
        let calls = self.machine.home.join("calls");
        std::fs::remove_dir_all(&calls).ok();
        std::fs::create_dir(&calls).unwrap();
        // Without `-f`, zsh would read the machine's start-up files.
        let mut shell =
            self.machine.program(self.path, &[if self.path.ends_with("zsh") { "-fc" } else { "-c" }, script]);
        shell.env("PATH", self.machine.home.join("bin"));
        run(shell, b"");
        let argv = |entry: std::fs::DirEntry| {
            std::fs::read_to_string(entry.path()).unwrap().split_terminator('\x1f').map(String::from).collect()
        };
        calls.read_dir().unwrap().flatten().map(argv).filter(|argv: &Vec<String>| !argv.is_empty()).collect()
    }

    /// The programs that the shell runs and we neither see nor refuse.
    pub fn unseen(&self, script: &str) -> Vec<String> {
        let facts = facts(script);
        let is_seen = |program: &String| {
            facts.effects.iter().any(|effect| matches!(&effect.act, Act::Run { program: seen, .. } if seen == program))
        };
        let programs = self.runs(script).into_iter().map(|mut argv| argv.remove(0));
        programs.filter(|program| !is_seen(program) && !is_refused(&facts)).collect()
    }
}
