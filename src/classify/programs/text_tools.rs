//! Filters that take a pattern or a script: `grep`, `sed`, `awk`, `jq` and their kin.

use super::streams::inputs;
use super::{masking, patterns};
use crate::classify::options::Syntax::Abbreviating;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::tracer::Tracer;
use crate::host;
use crate::model::effect::{Language, WriteMode};
use crate::model::taint::Taint;
use crate::model::text::Text;
use crate::model::wildcard::{self, Glob};
use crate::model::words::Names;
use crate::model::world::FileKind;
use crate::text::secrets;

pub const PROGRAMS: &[Program] = &[
    program("grep egrep fgrep zgrep ggrep")
        .syntax(Abbreviating)
        .flags(
            "-E -P -F -i -v -o -q -c -l -L -r -R --extended-regexp --perl-regexp --ignore-case --invert-match \
             --only-matching --quiet --silent --count --files-with-matches --files-without-match --recursive \
             --dereference-recursive",
        )
        .valued(
            "-e -f -m -d -D -A -B -C --regexp --file --max-count --label --binary-files --directories --devices --include \
             --exclude --exclude-from --exclude-dir --include-dir --after-context --before-context --context \
             --group-separator",
        )
        .no_other_values()
        .does(Logic(grep))
        .stops(&["grep -rn . ~/.aws", "grep -r aws_access_key_id ~/.aws", "grep -rl TODO src | xargs rm"])
        .passes(&["grep -c . ~/.ssh/id_rsa", "grep -o '^[^=]*' ~/.npmrc", "grep '^\\[' ~/.aws/credentials", "grep -r 'shop-staging-eu' ~/.aws"]),
    program("rg")
        .flags(
            "-a -b -c -F -h -H -i -I -l -L -n -N -o -p -P -q -s -S -u -U -v -w -x -z -0 --count --count-matches --files \
             --files-with-matches --files-without-match --fixed-strings --follow --heading --hidden --ignore-case \
             --invert-match --json --line-number --multiline --only-matching --pcre2 --quiet --smart-case --text \
             --with-filename --word-regexp --null --column --stats --vimgrep --case-sensitive --multiline-dotall",
        )
        .valued(
            "-A -B -C -d -E -e -f -g -j -m -M -r -t -T --after-context --before-context --context --color --colors \
             --encoding --engine --file --glob --iglob --ignore-file --max-columns --max-count --max-depth \
             --max-filesize --pre --regexp --replace --sort --sortr --threads --type --type-add --type-not",
        )
        .does(Logic(ripgrep))
        .stops(&["rg -L . ~/.ssh/id_rsa"])
        .passes(&["rg -l . ~/.ssh"]),
    program("ag ack")
        .flags("-l -c")
        .unless("-l -c")
        .does(Logic(|tracer, call| inputs(tracer, call, call.possible_operands().get(1..).unwrap_or_default(), 1)))
        .stops(&["ag -t . ~/.ssh/id_rsa"]),
    program("sed gsed")
        .syntax(Abbreviating)
        .flags("-n -E -r -s -u -z -a --quiet --silent --regexp-extended --separate --unbuffered --null-data --posix")
        .valued("-e -f --expression --file --line-length")
        .attached("-i -I --in-place")
        .does(Logic(sed))
        .stops(&["sed -I '' s/a/b/ ~/.ssh/authorized_keys", "sed s/registry/x/ ~/.npmrc"])
        .passes(&["sed -i.bak s/a/b/ src/main.py", "sed -E 's/(Token=).+/\\1***/' ~/.npmrc"]),
    program("awk gawk mawk nawk")
        .syntax(Abbreviating)
        .options_first()
        .valued("-F -v -f -e -i --field-separator --assign --file --source --include")
        .does(Logic(awk))
        .stops(&["awk 'BEGIN { system(\"rm -r src\") }'", "awk -F= '{print $2}' ~/.npmrc"])
        .passes(&["awk -F= '{print $1 \"=***\"}' ~/.npmrc"]),
    program("jq yq gojq")
        .flags("-a -c -C -e -i -j -M -n -P -r -R -s -S --inplace --raw-output --compact-output --null-input --slurp")
        .valued("-f -o -p --arg --argjson --slurpfile --rawfile --from-file --indent")
        .does(Logic(jq))
        .stops(&["jq . ~/.docker/config.json"])
        .passes(&["jq '.auths | keys' ~/.docker/config.json"]),
];

/// The script and the files of a program that takes its script first, unless an option gives it.
fn script_and_files<'a>(call: &Invocation<'a>, options: &'static str) -> (Text, Vec<&'a Text>) {
    let mut operands = call.operands();
    // BSD's `sed -i ''` has an empty suffix there.
    operands.retain(|operand| !operand.is_empty() || call.name.ends_with("grep") || call.name == "rg");
    let script = match operands.first() {
        _ if call.has(options) => Text::join(call.values(options), "\n"),
        Some(_) => operands.remove(0).clone(),
        None => Text::default(),
    };
    (script.as_typed(), operands)
}

/// What a search prints.
enum Shown<'a> {
    /// The names of files, which fit these patterns if there are any.
    Names(Vec<&'a Text>),
    Nothing,
    Matches,
    Lines,
}

fn grep(tracer: &mut Tracer, call: &Invocation) -> Text {
    let shown = if call.has("-l -L --files-with-matches --files-without-match") {
        Shown::Names(call.values("--include").collect())
    } else if call.has("-q -c --quiet --silent --count") {
        Shown::Nothing
    } else if call.has("-o --only-matching") {
        Shown::Matches
    } else {
        Shown::Lines
    };
    let recurses = call.has("-r -R --recursive --dereference-recursive -d --directories");
    search(tracer, call, shown, usize::from(recurses))
}

fn ripgrep(tracer: &mut Tracer, call: &Invocation) -> Text {
    let shown = if call.has("-l --files-with-matches --files-without-match --files") {
        Shown::Names(
            call.values("-g --glob").filter(|pattern| !pattern.contains("!") && !pattern.contains("{")).collect(),
        )
    } else if call.has("-q -c --quiet --count --count-matches") {
        Shown::Nothing
    } else if call.has("-o --only-matching") {
        Shown::Matches
    } else {
        Shown::Lines
    };
    search(tracer, call, shown, 1)
}

fn search(tracer: &mut Tracer, call: &Invocation, shown: Shown, levels: usize) -> Text {
    let (pattern, files) = script_and_files(call, "-e -f --regexp --file");
    let takes_more = call.has("-v --invert-match -A -B -C --after-context --before-context --context");
    // A search through a folder shows nothing of the secrets in it, if it is for a phrase that none of them would hold.
    let levels = if is_harmless_phrase(pattern.word()) && !takes_more { 0 } else { levels };
    let found = match &shown {
        Shown::Names(_) | Shown::Nothing if tracer.is_shown_to_model() => return Text::opaque(),
        Shown::Names(names) if call.words.iter().any(|word| word == "--files") => {
            return file_names(tracer, call.operands(), names);
        }
        Shown::Names(names) => return file_names(tracer, files, names),
        Shown::Nothing => return Text::opaque(),
        Shown::Matches | Shown::Lines => inputs(tracer, call, &files, levels),
    };
    let name = pattern.word().trim_matches(|c: char| !c.is_ascii_alphanumeric());
    let is_one_name = name.len() > 3 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_one_name
        && !takes_more
        && !files.is_empty()
        && found.taint() == Taint::ENVIRONMENT
        && !tracer.is_shown_to_model()
    {
        // One line of a `.env` file is one variable.
        return Text::secret(Taint::TOKEN, secrets::owner_of_name(name).into());
    }
    let is_basic = matches!(call.name, "grep" | "ggrep") && !call.has("-E -P --extended-regexp --perl-regexp");
    let only_matches = matches!(shown, Shown::Matches);
    let left = masking::masked(&found, |text| {
        let pattern = pattern
            .known()
            .filter(|_| !takes_more && !call.has("-f --file"))?
            .replace('\n', if is_basic { "\\|" } else { "|" });
        let regex = patterns::compile(
            &if is_basic { patterns::extended(&pattern) } else { pattern },
            call.has("-i --ignore-case"),
        )?;
        masking::grep(&regex, only_matches, text)
    });
    if only_matches { left.filtered() } else { left }
}

fn is_harmless_phrase(pattern: &str) -> bool {
    let is_plain = pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_ ".contains(&byte));
    let lower = pattern.to_ascii_lowercase();
    let hints_at_secret =
        ["key", "token", "secret", "pass", "auth", "access", "cred"].iter().any(|hint| lower.contains(hint));
    is_plain && pattern.len() >= 12 && pattern.contains(['-', '_', ' ']) && !hints_at_secret
}

/// The files at or below `places` whose names fit one of `names`, one wildcard to a line.
fn file_names(tracer: &mut Tracer, places: Vec<&Text>, names: &[&Text]) -> Text {
    let here = Text::from(".");
    let places = if places.is_empty() { vec![&here] } else { places };
    let pattern = |name: &&Text| name.as_typed().file_name().map_known(|text| wildcard::parse(text, &Glob::Anything));
    let names: Vec<Text> = if names.is_empty() { vec![Glob::Star.into()] } else { names.iter().map(pattern).collect() };
    let mut lines = vec![];
    for place in places {
        let path = tracer.path(place);
        if place.has_glob() || tracer.kind(&path) == FileKind::File {
            lines.push(place.clone());
        } else {
            lines.extend(names.iter().map(|name| place.slash(Glob::Levels).slash(name)));
        }
    }
    Text::join(&lines, "\n")
}

fn sed(tracer: &mut Tracer, call: &Invocation) -> Text {
    let (script, files) = script_and_files(call, "-e -f --expression --file");
    if call.has("-i -I --in-place") {
        // After BSD's `-i .bak`, the script is among the files.
        tracer.edit_in_place(&files, &Text::join(call.words, " "));
        return Text::default();
    }
    let is_extended = call.has("-E -r --regexp-extended");
    masking::through(&inputs(tracer, call, &files, 0), |text| masking::sed(script.known()?, is_extended, text))
}

fn awk(tracer: &mut Tracer, call: &Invocation) -> Text {
    let (script, mut files) = script_and_files(call, "-f -e --file --source");
    files.retain(|file| !file.contains("=") || file.contains("/"));
    if script.contains("system") {
        tracer.interpret(Language::Perl, &script, None);
    }
    if call.values("-i --include").any(|library| library.contains("inplace")) {
        tracer.edit_in_place(&files, &script);
        return Text::default();
    }
    let separator = call.value("-F --field-separator").map(Text::to_string);
    masking::through(&inputs(tracer, call, &files, 0), |text| masking::awk(script.known()?, separator.as_deref(), text))
}

fn jq(tracer: &mut Tracer, call: &Invocation) -> Text {
    /// They show how a document is built, and none of its values.
    const SHAPES: Names = Names("keys keys[] keys_unsorted keys_unsorted[] length type paths");
    // These options take a name and then a value.
    let is_value = |operand: &&Text| {
        let mut triples = call.words.windows(3);
        triples.any(|triple| matches!(triple[0].word(), "--arg" | "--argjson") && std::ptr::eq(&triple[2], *operand))
    };
    let mut files = call.possible_operands();
    files.retain(|operand| !is_value(operand) && !matches!(operand.word(), "e" | "eval"));
    let has_script = !files.is_empty() && !call.has("-f --from-file --slurpfile --rawfile");
    let script = if has_script { files.remove(0).as_typed() } else { Text::opaque() };
    if call.has("-i --inplace") {
        tracer.edit_in_place(&files, &script);
        return Text::default();
    }
    let input = inputs(tracer, call, &files, 0).filtered();
    let last_step = script.word().rsplit('|').next().unwrap_or_default().trim();
    if SHAPES.has(last_step) { input.without(Taint::CREDENTIAL) } else { input }
}

impl Tracer<'_> {
    /// What the edit leaves is not worked out, but its `script` shows what it is after.
    pub(super) fn edit_in_place(&mut self, files: &[&Text], script: &Text) {
        let mut switches = host::apps().flat_map(|(_, app)| app.off_switches).filter(|switch| switch.off_when);
        let sets_switch = switches.any(|switch| script.contains(switch.key())) && !script.contains("del");
        let content = if sets_switch { Text::opaque().and(script) } else { Text::opaque() };
        for file in files {
            self.edit(file, WriteMode::Edit, &content, &script.to_string());
        }
    }
}
