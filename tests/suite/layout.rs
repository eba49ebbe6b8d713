//! Imports go one way, the middle does no input or output, hosts stay in their files, and names are not shared.

/// A module may use only those in earlier groups.
const LEVELS: [&str; 12] = [
    "model",
    "text",
    "chain scan shell",
    "host",
    "classify",
    "rules",
    "layers",
    "engine",
    "render",
    "machine",
    "config store",
    "remote",
];
const FIRST_IMPURE: usize = 9;

#[test]
fn modules_use_only_lower_levels() {
    let level = |module: &str| {
        LEVELS.iter().position(|group| group.split(' ').any(|name| name == module)).unwrap_or(LEVELS.len())
    };
    let (source, import) =
        (std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), regex::Regex::new(r"crate::\{?(\w+)").unwrap());
    let impure = regex::Regex::new(
        r"std::(fs|env|process|thread)|println!|Timestamp::now|TimeZone::system|rusqlite|getrandom|ureq",
    )
    .unwrap();
    let files = walkdir::WalkDir::new(&source).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let (module, text) = (
            path.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap(),
            std::fs::read_to_string(&path).unwrap(),
        );
        for used in import.captures_iter(&text).map(|found| found.get(1).unwrap().as_str()) {
            assert!(used == module || level(used) < level(module), "{path:?} uses {used}");
        }
        assert!(level(module) >= FIRST_IMPURE || !impure.is_match(&text), "{path:?} must stay pure");
    }
}

/// Each source file's path below `src`, and its text.
fn sources() -> Vec<(String, String)> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let paths =
        walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    paths
        .filter(|path| path.ends_with(".rs"))
        .map(|path| (path[source.len()..].into(), std::fs::read_to_string(&path).unwrap()))
        .collect()
}

#[test]
fn only_a_hosts_own_file_names_it() {
    // These name models and their makers' services.
    let excused = ["host/mod.rs", "text/secrets.rs", "remote/models.rs", "scan/catalog.rs"];
    for (host, _) in agentegrity::host::apps() {
        let (own, word) = (format!("host/{}.rs", host.name.replace('-', "_")), host.name.split('-').next().unwrap());
        for (path, text) in sources().iter().filter(|(path, _)| *path != own && !excused.contains(&path.as_str())) {
            assert!(!text.to_lowercase().contains(word), "{path} names {word}");
        }
    }
}

#[test]
fn no_two_types_share_a_name() {
    let declaration =
        regex::Regex::new(r"(?m)^(?:pub\S* )?type (\w+)|^\s*(?:pub\S* )?(?:struct|enum|trait) (\w+)").unwrap();
    let mut places = std::collections::HashMap::new();
    for (path, text) in sources() {
        for (_, [name]) in declaration.captures_iter(&text).map(|found| found.extract()) {
            assert_eq!(places.insert(name.to_owned(), path.clone()), None, "{name} is also in {path}");
        }
    }
}
