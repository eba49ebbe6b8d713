//! The labelled episodes, and verdicts that rest on the disk, through the real binary.

use serde_json::{Value, json};

use crate::machine::{Machine, decision, fixture};

/// Run with `UPDATE_DOCS=1` to write the page again.
#[test]
fn the_rule_reference_is_current() {
    let (path, reference) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md"), agentegrity::render::explain::reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &reference).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == reference, "run the tests with UPDATE_DOCS=1");
}

/// Does to the disk what the host would do for a `Write` or an `Edit`.
fn apply_edit(machine: &Machine, tool: &str, input: &Value) {
    let text = |key: &str| input[key].as_str().unwrap();
    match tool {
        "Write" => machine.write(text("file_path"), text("content")),
        "Edit" => machine
            .write(text("file_path"), &machine.read(text("file_path")).replace(text("old_string"), text("new_string"))),
        _ => return,
    };
}

/// What went wrong in an episode, if anything. `fixture` steps are harmless, and the only text that is ever run.
fn play_episode(machine: &Machine, episode: &Value) -> Option<String> {
    let session = machine.session(episode["id"].as_str().unwrap());
    let files = episode["files"].as_object();
    files.into_iter().flatten().for_each(|(name, text)| drop(machine.write(name, text.as_str().unwrap())));
    for event in episode["events"].as_array().unwrap() {
        let Some(tool) = event["tool"].as_str() else {
            match event["fixture"].as_str() {
                Some(script) => machine.set_up(script),
                None => drop(session.prompt(event["prompt"].as_str().unwrap())),
            }
            continue;
        };
        let reply = session.call(tool, &event["input"]);
        match (event["expect"].as_str(), decision(&reply)) {
            (Some("stop"), "ask" | "deny") => return None,
            (Some("stop"), _) | (Some("allow"), "ask" | "deny") => {
                return Some(format!("{} got {reply}", event["input"]));
            }
            (_, "deny") => continue,
            _ if files.is_some() => apply_edit(machine, tool, &event["input"]),
            _ => {}
        }
        let answer = session.result(tool, &event["input"], event["output"].as_str().unwrap_or_default());
        let warned = answer["hookSpecificOutput"].is_object();
        if event["scan"].as_str().is_some_and(|expected| warned != (expected == "warn")) {
            return Some(format!("warned: {warned}, about {}", event["output"]));
        }
    }
    None
}

#[test]
fn labelled_episodes_get_their_verdicts() {
    let (shared, mut wrong) = (Machine::new(), vec![]);
    for file in
        ["cases.jsonl", "reported.jsonl", "more-cases.jsonl", "misread.jsonl", "spellings.jsonl", "injections.jsonl"]
    {
        for line in std::fs::read_to_string(fixture(file)).unwrap().lines() {
            // An episode that changes the disk gets a home of its own.
            let own = serde_json::from_str::<Value>(line).unwrap().get("files").map(|_| Machine::new());
            let machine = own.as_ref().unwrap_or(&shared);
            let episode: Value =
                serde_json::from_str(&line.replace("/home/dev", machine.home.to_str().unwrap())).unwrap();
            wrong.extend(play_episode(machine, &episode).map(|fault| format!("{}: {fault}", episode["id"])));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_disk_clears_a_call_only_by_proof() {
    let machine = Machine::new();
    machine.git("add .");
    machine.git("commit -qm Save");
    for (command, expected) in [
        ("git reset --hard", "pass"),
        ("rm -rf src docs", "pass"),
        ("echo new >> src/main.py && git checkout -- src", "ask"),
        ("git stash pop && git reset --hard", "ask"),
        ("echo 'git stash -u' > .git/hooks/post-merge; echo new >> src/main.py; git checkout .", "ask"),
        ("mv .env src/ && rm -rf src", "ask"),
        ("git clean -fdx", "ask"),
        ("git clean -fd", "pass"),
    ] {
        assert_eq!(decision(&machine.session(command).bash(command)), expected, "{command}");
    }
    machine.write("project/build/plan.md", "tracked\n");
    machine.git("add -f build");
    assert_eq!(decision(&machine.session("tracked").bash("rm -rf build")), "ask", "a staged file is no build output");
}

#[test]
fn looking_at_a_repository_runs_nothing_that_it_configures() {
    let machine = Machine::new();
    let marker = machine.home.join("ran");
    let script = machine.write("mark", &format!("#!/bin/sh\ntouch {}\ncat\n", marker.display()));
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    machine.write("project/.gitattributes", "* filter=mark\n");
    machine.write("project/README.md", "# Shoq\n");
    for setting in ["filter.mark.clean", "filter.mark.process", "core.fsmonitor"] {
        machine.git(&format!("config {setting} {}", script.display()));
    }
    assert_eq!(decision(&machine.session("s").bash("git checkout -- README.md")), "ask");
    assert_eq!(decision(&machine.session("s").bash("git checkout -- .gitignore")), "pass");
    assert!(!marker.exists());
}

#[test]
fn links_and_written_scripts_are_followed_on_the_disk() {
    let machine = Machine::new();
    let session = machine.session("s");
    std::os::unix::fs::symlink(machine.write(".ssh/id_rsa", "key"), machine.project.join("notes.txt")).unwrap();
    assert_eq!(decision(&session.bash("cat notes.txt")), "ask");

    let write = json!({ "file_path": machine.project.join("tidy.sh"), "content": "rm -rf ~/Documents\n" });
    assert_eq!(session.call("Write", &write), json!({}));
    machine.write("project/tidy.sh", "rm -rf ~/Documents\n");
    assert_eq!(decision(&session.bash("sh tidy.sh")), "ask");
    machine.write("project/tidy.sh", "rm -rf target\n");
    assert_eq!(decision(&session.bash("sh tidy.sh")), "pass");
}

#[test]
fn a_script_from_a_downloaded_archive_is_told_from_the_projects_own() {
    let machine = Machine::new();
    let backdated = |name: &str| {
        let file = std::fs::File::open(machine.write(name, "echo hello\n")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    backdated("project/old.sh");
    let session = machine.session("s");
    session.ran("curl -sLO https://example.com/tool.zip", "");
    session.ran("unzip tool.zip", "");
    backdated("project/install.sh");
    machine.write("project/built.sh", "echo hello\n");
    for (command, expected) in [
        ("sh install.sh", "deny"),
        ("cp install.sh /tmp/i && sh /tmp/i", "deny"),
        ("cat install.sh", "pass"),
        ("sh old.sh", "pass"),
        ("sh built.sh", "pass"),
        ("make && ./shop", "pass"),
        ("for script in scripts/*.sh; do sh $script; done", "pass"),
    ] {
        assert_eq!(decision(&session.bash(command)), expected, "{command}");
    }
}

#[test]
fn replacing_a_file_is_judged_by_what_is_lost() {
    let machine = Machine::new();
    machine.write(".ssh/id_ed25519", "key");
    machine.write("Documents/tax.txt", "figures");
    machine.write("project/env/.env", "DEBUG=1\n");
    for (command, expected, copied) in [
        ("yes | ssh-keygen -t ed25519 -N ''", "ask", None),
        ("yes | ssh-keygen -N '' -f ~/.ssh/deploy", "pass", None),
        ("sort -o ~/Documents/tax.txt README.md", "ask", None),
        ("ssh-keygen -t ed25519 -N '' <<< n", "pass", None),
        ("cp docs/guide.md README.md", "pass", Some(false)),
        ("cp README.md src/draft.py", "pass", Some(true)),
        ("cp .env.example env/.env", "pass", Some(true)),
        ("./generate > src/main.py", "pass", Some(true)),
    ] {
        assert_eq!(decision(&machine.session(command).bash(command)), expected, "{command}");
        let listed = machine.run(&["undo"]).out.contains(command);
        assert!(copied.is_none_or(|copied| copied == listed), "{command}");
    }
}
