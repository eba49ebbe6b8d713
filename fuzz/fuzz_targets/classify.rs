//! Any text as a shell command: no panic, no crash, no hang.
#![no_main]

use agentegrity::classify::{Scene, classify};
use agentegrity::host;
use agentegrity::model::world::{Env, Nowhere};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let env = Env { home: "/home/dev".into(), ..Env::default() };
    let (policy, marks, cwd) = (Default::default(), Default::default(), "/home/dev/project");
    let (disk, time, started) = (&Nowhere, &Nowhere, env.now);
    let scene = Scene { env: &env, disk, time, policy: &policy, marks: &marks, cwd, start: cwd, started };
    classify(&host::DEFAULT.shell_call(command), scene);
    agentegrity::text::redact::redact(command, 100, &marks);
});
