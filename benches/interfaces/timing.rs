//! Throwaway homes, and processes timed in them.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use agentegrity::machine::Folders;

pub struct Home(tempfile::TempDir);

pub struct Case {
    pub name: String,
    pub words: Vec<String>,
    pub home: PathBuf,
    pub input: Box<dyn Fn(usize) -> String>,
}

fn binary() -> String {
    std::env::var("BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_agentegrity").into())
}

impl Home {
    /// On the build folder's disk, because the temp folder may be in memory.
    pub fn new() -> Home {
        let home = Home(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        home.write("README.md", "# Shop\n");
        let commit = "git init -q && git add . && git -c user.name=dev -c user.email=dev@example.com commit -qm Start";
        home.case("", "sh", &["-c", commit], |_| String::new()).run(0);
        home
    }

    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    pub fn folders(&self) -> Folders {
        let named = Folders::new(Some(self.0.path().join("data")), Some(self.0.path().join("config"))).unwrap();
        Folders { home: self.0.path().into(), ..named }
    }

    pub fn write(&self, name: &str, content: &str) {
        agentegrity::machine::replace(&self.project().join(name), content).unwrap();
    }

    pub fn configure(&self, content: &str) {
        agentegrity::machine::replace(&self.folders().user_config(), content).unwrap();
    }

    pub fn case(
        &self,
        name: &str,
        program: &str,
        args: &[impl ToString],
        input: impl Fn(usize) -> String + 'static,
    ) -> Case {
        let words = [program.into()].into_iter().chain(args.iter().map(ToString::to_string)).collect();
        Case { name: name.into(), words, home: self.0.path().into(), input: Box::new(input) }
    }

    pub fn command(&self, args: &[&str]) -> Case {
        let Folders { data, config, .. } = self.folders();
        let pinned = ["--data-dir", data.to_str().unwrap(), "--config-dir", config.to_str().unwrap()];
        self.case(&args.join(" "), &binary(), &[args, &pinned].concat(), |_| String::new())
    }

    pub fn hook(&self, name: &str, host: &str, input: impl Fn(usize) -> String + 'static) -> Case {
        Case { name: name.into(), input: Box::new(input), ..self.command(&["hook", "--host", host]) }
    }
}

impl Case {
    /// Milliseconds from starting the process to its exit.
    pub fn run(&self, round: usize) -> f64 {
        self.run_behind(&[], round)
    }

    fn run_behind(&self, prefix: &[&str], round: usize) -> f64 {
        let project = self.home.join("project");
        let input = (self.input)(round).replacen("\"PROJECT\"", &serde_json::json!(project).to_string(), 1);
        let mut words = prefix.iter().copied().chain(self.words.iter().map(String::as_str));
        let mut command = Command::new(words.next().unwrap());
        command.args(words).env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap());
        command
            .envs([("DO_NOT_TRACK", "1"), ("AGENTEGRITY_HOOK_IDLE_SECONDS", "5")])
            .current_dir(project)
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        // `true` exits without reading.
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        assert!(child.wait().unwrap().success(), "{:?} failed", self.words);
        started.elapsed().as_secs_f64() * 1e3
    }
}

/// Runs the cases and `true` in turn, in shuffled order, and prints a table.
pub fn compare(title: &str, cases: &[Case], rounds: usize, idle: Duration) {
    let bare = Case {
        name: "true".into(),
        words: vec!["/usr/bin/true".into()],
        home: cases[0].home.clone(),
        input: Box::new(|_| String::new()),
    };
    let mut timed: Vec<(usize, &Case, Vec<f64>)> =
        [&bare].into_iter().chain(cases).enumerate().map(|(index, case)| (index, case, vec![])).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..rounds {
        random.shuffle(&mut timed);
        for (_, case, times) in &mut timed {
            std::thread::sleep(idle);
            times.push(case.run(round));
        }
    }
    timed.sort_by_key(|(index, ..)| *index);
    timed.iter_mut().for_each(|(.., times)| times.sort_by(f64::total_cmp));
    println!("\n{title}\n| | p50 ms | p99 ms | p50 / true |\n|---|--:|--:|--:|");
    for (_, case, times) in &timed {
        println!(
            "| {} | {:.2} | {:.2} | {:.1} |",
            case.name,
            times[rounds / 2],
            times[rounds * 99 / 100],
            times[rounds / 2] / timed[0].2[rounds / 2]
        );
    }
}

/// Runs one case once, and prints its rate and, where GNU time is installed, its peak memory.
pub fn measure(case: &Case, count: usize, unit: &str) {
    let report = case.home.join("peak");
    let timer = ["/usr/bin/time", "-f", "%M", "-o", report.to_str().unwrap()];
    let elapsed = case
        .run_behind(if cfg!(target_os = "linux") && std::path::Path::new(timer[0]).exists() { &timer } else { &[] }, 0);
    let peak = std::fs::read_to_string(&report).ok().and_then(|kilobytes| kilobytes.trim().parse::<f64>().ok());
    let peak = peak.map_or_default(|kilobytes| format!(", peak {:.1} MB", kilobytes / 1024.0));
    println!("{}: {count} {unit} in {elapsed:.0} ms, {:.0} a second{peak}", case.name, count as f64 / elapsed * 1e3);
}
