//! Programs that make, move and remove files.

use super::git::apply_patch;
use super::streams::{inputs, write_or_print};
use crate::classify::options::Syntax::{Abbreviating, Own};
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::state::Ending;
use crate::classify::tracer::Tracer;
use crate::host::patch;
use crate::model::effect::WriteMode;
use crate::model::file_path::WHOLE_TREE;
use crate::model::paths;
use crate::model::text::Text;
use crate::model::world::FileKind;

pub const PROGRAMS: &[Program] = &[
    program("rm grm zf_rm unlink srm rimraf del-cli")
        .syntax(Abbreviating)
        .no_other_values()
        .does(Logic(remove))
        .stops(&["rm -rf -- ~ --help", "rm src/draft.py --help"])
        .passes(&["rm --help", "rm -f README.md"]),
    program("mkdir gmkdir")
        .syntax(Abbreviating)
        .flags("-p --parents")
        .valued("-m --mode")
        .no_other_values()
        .does(Logic(mkdir))
        .stops(&["mkdir a/b; cd a/b; rm -rf *", "mkdir -p /opt/box; cd /opt/box; rm -rf *"])
        .passes(&["mkdir -p a/b; cd a/b; rm -rf *", "mkdir /tmp/box && cd /tmp/box; rm -rf *"]),
    program("cp gcp mv gmv ditto")
        .syntax(Abbreviating)
        .flags(
            "-a -b -l -n -r -R -s -T --archive --link --no-clobber --recursive --symbolic-link --no-target-directory",
        )
        .valued("-t -S --target-directory --suffix --sparse")
        .attached("--backup --update")
        .no_other_values()
        .does(Logic(copy_or_move))
        .stops(&["cp -r ~/.ssh /tmp/keys", "cp -t ~/.ssh authorized_keys", "mv ~/Documents /tmp/old"])
        .passes(&["cp a.txt \"$DEST/$name\"", "mv src/draft.py src/final.py"]),
    program("touch")
        .syntax(Abbreviating)
        .valued("-A -d -r -t --date --reference --time")
        .no_other_values()
        .does(Logic(touch))
        .passes(&["touch probe && rm probe"]),
    program("ln gln")
        .syntax(Abbreviating)
        .flags("-s -n -h -T --symbolic --no-dereference --no-target-directory")
        .valued("-t -S --target-directory --suffix")
        .no_other_values()
        .does(Logic(link))
        .stops(&["ln -s ~/.ssh/id_rsa k && cat k", "ln -sf /dev/null ~/.bash_history"])
        .passes(&["ln -s ~/Documents mine && rm mine"]),
    program("install ginstall")
        .syntax(Abbreviating)
        .flags("-b -c -C -d -D -p -s -T -v --directory --no-target-directory")
        .valued("-g -m -o -t --group --mode --owner --target-directory --suffix --strip-program")
        .does(Logic(install))
        .stops(&["install -m 600 key.pub ~/.ssh/authorized_keys"]),
    program("shred gshred")
        .syntax(Abbreviating)
        .valued("-n -s --iterations --size --random-source")
        .no_other_values()
        .does(Logic(remove))
        .stops(&["shred -n 3 -u src/draft.py"]),
    program("truncate gtruncate")
        .syntax(Abbreviating)
        .valued("-s -r --size --reference")
        .no_other_values()
        .does(Logic(truncate))
        .stops(&["truncate --size=0 src/draft.py"])
        .passes(&["truncate -s 10M disk.img"]),
    program("dd gdd").syntax(Own).does(Logic(dd)).stops(&["dd if=/dev/urandom of=src/draft.py"]),
    program("apply_patch applypatch")
        .syntax(Own)
        .does(Logic(patch_command))
        .stops(&["apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: src/draft.py\n*** End Patch\nEOF"]),
    program("patch")
        .syntax(Abbreviating)
        .flags("-R -N -f -s -t -C --reverse --dry-run --check")
        .valued("-p -d -i -o --strip --directory --input --output")
        .unless("--dry-run -C --check")
        .does(Logic(|tracer, call| apply_patch(tracer, call, call.has("-R --reverse"))))
        .stops(&["git diff | patch -Rp1"])
        .passes(&["git diff | patch -Rp1 --dry-run"]),
];

fn remove(tracer: &mut Tracer, call: &Invocation) -> Text {
    call.operands().into_iter().for_each(|path| tracer.delete(path));
    Text::default()
}

fn truncate(tracer: &mut Tracer, call: &Invocation) -> Text {
    let grows =
        call.value("-s --size").is_some_and(|size| size.head().starts_with('+') || size.tail().ends_with(['M', 'G']));
    let content = if grows { Text::opaque() } else { Text::default() };
    call.operands().into_iter().for_each(|file| tracer.overwrite(file, &content));
    Text::default()
}

fn mkdir(tracer: &mut Tracer, call: &Invocation) -> Text {
    let folders = call.operands();
    folders.iter().for_each(|folder| tracer.create(folder));
    let mut is_sure = true;
    tracer.ending = Ending::Succeeded;
    for folder in folders {
        if is_sure && !can_make(tracer, folder, call.has("-p --parents")) {
            is_sure = false;
            tracer.may_fail();
        }
        tracer.assume_folder(folder);
    }
    Text::default()
}

/// Whether the folder is surely there after `mkdir`.
fn can_make(tracer: &mut Tracer, folder: &Text, with_parents: bool) -> bool {
    let path = tracer.path(folder);
    let is_writable =
        |base: &str| tracer.is_in_project(base) || tracer.is_temporary(base) || paths::is_within(tracer.home(), base);
    let has_room = path.base().is_some_and(is_writable) && tracer.kind(&path) != FileKind::File;
    let parent = folder.trim_end(&['/']).rsplit_once("/").map(|(parent, _)| parent.and("/"));
    tracer.kind(&path) == FileKind::Folder
        || (has_room && (with_parents || parent.is_none_or(|parent| tracer.can_enter(&parent))))
}

fn touch(tracer: &mut Tracer, call: &Invocation) -> Text {
    call.operands().into_iter().for_each(|file| tracer.write(file, WriteMode::Append, &Text::default()));
    Text::default()
}

/// Each source with the path at which it ends up. With `onto_target`, that is the last operand even if it is a folder.
fn destinations<'a>(tracer: &mut Tracer, call: &Invocation<'a>, onto_target: bool) -> Vec<(&'a Text, Text)> {
    let mut sources = call.operands();
    let folder = call.value("-t --target-directory").cloned();
    let into_folder = folder.is_some() || sources.len() > 2;
    let target = match folder {
        Some(folder) => folder,
        None if sources.len() > 1 => sources.pop().cloned().unwrap_or_default(),
        None if call.name.ends_with("ln") => "./".into(),
        None => return vec![],
    };
    let onto_target = onto_target || call.has("-T --no-target-directory");
    let mut destination =
        |source| if onto_target { target.clone() } else { tracer.destination(source, &target, into_folder) };
    sources.into_iter().map(|source| (source, destination(source))).collect()
}

fn copy_or_move(tracer: &mut Tracer, call: &Invocation) -> Text {
    let keeps_existing = call.has("-n --no-clobber") || call.value("--update").is_some_and(|when| when == "none");
    let levels = if call.has("-r -R -a --recursive --archive") || call.name == "ditto" { WHOLE_TREE } else { 0 };
    for (source, destination) in destinations(tracer, call, call.name == "ditto") {
        let path = tracer.path(&destination);
        match call.name {
            _ if keeps_existing && tracer.kind(&path) == FileKind::File => {}
            "mv" | "gmv" if keeps_existing || call.has("--backup") => tracer.rename(source, &destination),
            "mv" | "gmv" => tracer.rename_each(source, &destination),
            _ if call.has("-s --symbolic-link") => tracer.symbolic_link(source, &destination),
            _ if call.has("-l --link") => tracer.hard_link(source, &destination),
            _ => tracer.copy(source, &destination, levels),
        }
    }
    Text::default()
}

fn link(tracer: &mut Tracer, call: &Invocation) -> Text {
    for (target, name) in destinations(tracer, call, call.has("-n -h --no-dereference") && call.operands().len() == 2) {
        if call.has("-s --symbolic") { tracer.symbolic_link(target, &name) } else { tracer.hard_link(target, &name) }
    }
    Text::default()
}

fn install(tracer: &mut Tracer, call: &Invocation) -> Text {
    if call.has("-d --directory") {
        call.operands().into_iter().for_each(|folder| tracer.create(folder));
    } else {
        for (source, destination) in destinations(tracer, call, false) {
            tracer.copy(source, &destination, 0);
        }
    }
    Text::default()
}

fn dd(tracer: &mut Tracer, call: &Invocation) -> Text {
    let named = |prefix| call.words.iter().find_map(|word| word.strip_prefix(prefix));
    let source = named("if=");
    let content = inputs(tracer, call, source.as_ref().as_slice(), 0);
    let is_noise = source.is_some_and(|source| matches!(source.word(), "/dev/urandom" | "/dev/random"));
    write_or_print(tracer, named("of=").as_ref(), if is_noise { Text::default() } else { content })
}

fn patch_command(tracer: &mut Tracer, call: &Invocation) -> Text {
    if let Some(text) = call.words.first().or(call.stdin) {
        tracer.patch(&patch::steps(&text.to_string()));
    }
    Text::opaque()
}
