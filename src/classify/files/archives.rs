//! What comes out of a downloaded archive is a download too, though the archive's list of files is never seen.

use super::rebuilt;
use crate::classify::tracer::Tracer;
use crate::model::effect::Act;
use crate::model::file_path::FilePath;
use crate::model::paths;
use crate::model::taint::{FileHistory, Taint};
use crate::model::text::Text;
use crate::model::words::Names;
use crate::model::world::FileKind;

const UNPACKERS: Names = Names("tar gtar bsdtar unzip 7z 7za 7zz");
const BUILDERS: Names = Names(
    "make cmake ninja just gcc g++ cc c++ clang go cargo rustc zig dotnet mvn gradle npm pnpm yarn tsc pip uv git",
);

impl Tracer<'_> {
    pub fn unpack(&mut self, folder: Option<&Text>, archive: &Text) {
        let folder = folder.cloned().unwrap_or_else(|| ".".into());
        self.create(&folder);
        if !archive.taint().is_foreign() {
            return;
        }
        let folder = self.path(&folder).to_string();
        // A folder that was made for the archive holds nothing else.
        let is_made = self.file(&folder).is_some_and(|file| file.made.is_possible())
            || self.history(&folder).contains(FileHistory::MADE);
        if is_made || (self.is_temporary(&folder) && paths::depth(&folder) > 1) {
            self.add_taint(&folder, archive.taint() & Taint::FOREIGN);
        } else {
            self.update_file(&folder, |file| file.history |= FileHistory::UNPACKED);
        }
    }

    /// What is known about a file, counting the archives that it may have come from.
    pub fn provenance(&self, file: &FilePath) -> Taint {
        let path = &file.to_string();
        let mut taint = self.taint_of(path);
        if self.history(path).contains(FileHistory::WRITTEN) {
            return taint;
        }
        for folder in paths::ancestors(path).skip(1) {
            taint |= self.taint_of(folder) & Taint::FOREIGN;
            if self.history(folder).contains(FileHistory::UNPACKED)
                && file.literal().is_some()
                && self.is_newcomer(folder, path)
            {
                taint |= Taint::DOWNLOADED;
            }
        }
        taint
    }

    /// Whether `path` came, or is yet to come, out of an archive that was unpacked in `folder`.
    fn is_newcomer(&self, folder: &str, path: &str) -> bool {
        let relative = paths::below(folder, path).unwrap_or_default();
        let top = relative.split('/').next().unwrap_or_default();
        if rebuilt::is_cache(relative) {
            return false;
        }
        if matches!(self.disk().kind(path), FileKind::Absent | FileKind::Unknown) {
            return !self.has_built() && (top == "bin" || !rebuilt::looks_built(top));
        }
        // What comes out of an archive is new, and bears an older date.
        self.disk()
            .times(path)
            .is_some_and(|times| times.modified < times.created && times.created >= self.scene.started)
    }

    /// Whether, since it last unpacked anything, this call has run a program that makes files of its own.
    fn has_built(&self) -> bool {
        let programs = self.effects.iter().rev().take(256).filter_map(|effect| match &effect.act {
            Act::Run { program, .. } => Some(program),
            _ => None,
        });
        programs.take_while(|program| !UNPACKERS.has(program)).any(|program| BUILDERS.has(program))
    }
}
