//! Calls that read, write and delete files.

use super::LibraryCall;
use super::values::as_pattern;
use crate::classify::code::evaluate::{CodeReader, Evaluated};
use crate::classify::programs::with_home;
use crate::model::effect::{Language, WriteMode};
use crate::model::file_path::WHOLE_TREE;
use crate::model::text::Text;
use crate::model::words::Names;

const LIBRARIES: Names = Names("os shutil fs promises File FileUtils Dir IO Deno fse io codecs");
const DELETING: Names = Names(
    "rmtree remove_tree unlink unlinkSync rm rmSync rm_rf rm_r rm_f rmdirSync removeSync remove_dir remove_entry rimraf \
     rimrafSync emptyDirSync",
);
const READING: Names = Names(
    "readFile readFileSync readTextFile readTextFileSync createReadStream file_get_contents read_text read_bytes read_file",
);
const WRITING: Names = Names(
    "writeFile writeFileSync writeTextFile writeTextFileSync file_put_contents write_file write_text write_bytes",
);
const COPYING: Names = Names("copy copy2 copyfile copytree copyFile copyFileSync cpSync cp cp_r");

impl CodeReader<'_, '_> {
    pub(super) fn file_call(&mut self, call: &LibraryCall) -> Option<Evaluated> {
        let LibraryCall { owner, method, .. } = *call;
        let is_function = owner.is_empty() || LIBRARIES.has(owner);
        // The path is the first argument of a function, but the receiver of a `pathlib` method.
        let is_on_path = self.language == Language::Python && !is_function;
        let subject = if is_on_path { Some(call.receiver) } else { call.arguments.first() };
        let path = || subject.map_or_else(Text::opaque, |subject| subject.text.clone());
        let second = || call.argument(usize::from(!is_on_path));
        let has_two_paths = is_function && call.arguments.len() > 1;
        match method {
            "remove" | "delete" | "truncate" if LIBRARIES.has(owner) => self.delete(subject, method),
            _ if DELETING.has(method) => self.delete(subject, method),
            "open" | "fopen" | "createWriteStream" if !path().contains("://") => {
                return self.open(call, path(), second());
            }
            "read" | "readlines" if matches!(owner, "File" | "IO") => return self.read(&path()),
            _ if READING.has(method) => return self.read(&path()),
            "write" if matches!(owner, "File" | "IO" | "Bun") => {
                self.tracer.write(&path(), WriteMode::Replace, &second())
            }
            "appendFile" | "appendFileSync" => self.tracer.write(&path(), WriteMode::Append, &second()),
            _ if WRITING.has(method) => self.tracer.write(&path(), WriteMode::Replace, &second()),
            "write" | "writelines" | "puts" if self.peer.is_none() => {
                self.tracer.write(call.receiver.handle.as_ref()?, WriteMode::Append, &call.argument(0));
            }
            _ if COPYING.has(method) && has_two_paths => self.tracer.copy(&path(), &second(), WHOLE_TREE),
            "move" | "rename" | "renameSync" | "mv" if has_two_paths => self.tracer.rename(&path(), &second()),
            "mkdir" | "makedirs" | "mkdirSync" | "mkdir_p" => self.tracer.create(&path()),
            "chdir" => self.tracer.enter(&path()),
            _ => return None,
        }
        Some(Evaluated::unknown())
    }

    fn delete(&mut self, subject: Option<&Evaluated>, method: &str) {
        for target in subject.map_or(vec![Text::opaque()], Evaluated::listing) {
            let target = if self.language == Language::Perl { with_home(self.tracer, &target) } else { target };
            self.tracer.delete(&if method.starts_with("rimraf") { as_pattern(&target) } else { target });
        }
    }

    fn read(&mut self, path: &Text) -> Option<Evaluated> {
        match path.word() {
            _ if path.contains("://") => None,
            "0" | "/dev/stdin" => Some(self.stdin.clone().into()),
            _ => Some(self.tracer.read(path).into()),
        }
    }

    fn open(&mut self, call: &LibraryCall, mut file: Text, mut mode: Text) -> Option<Evaluated> {
        if self.language == Language::Perl {
            // It puts the handle first, and the mode in front of the name.
            let name = &call.arguments.last()?.text;
            file = name.skip(name.head().len() - name.head().trim_start_matches(['<', '>', ' ']).len());
        } else if call.method == "createWriteStream" {
            mode = "w".into();
        }
        let how = match mode.head() {
            mode if mode.starts_with('a') || mode.starts_with(">>") => WriteMode::Append,
            mode if mode.starts_with(['w', 'x', '>']) || mode.starts_with("r+") => WriteMode::Replace,
            _ => return self.read(&file),
        };
        self.tracer.write(&file, how, &Text::opaque());
        Some(Evaluated { handle: Some(file), name: "file".into(), ..Evaluated::unknown() })
    }
}
