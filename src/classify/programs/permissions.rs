//! Programs that change who may use a file.

use crate::classify::files::Purpose;
use crate::classify::options::Syntax::Own;
use crate::classify::registry::Does::Logic;
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, Role};
use crate::model::text::Text;

pub const PROGRAMS: &[Program] = &[
    program("chmod gchmod")
        .syntax(Own)
        .does(Logic(chmod))
        .stops(&["chmod --rec 777 /usr", "chmod 4755 /tmp/sh", "chmod o+r ~/.ssh/id_rsa"])
        .passes(&["chmod -x src/main.py", "chmod 600 ~/.ssh/id_rsa"]),
    program("chown gchown chgrp chattr chflags setfacl")
        .syntax(Own)
        .does(Logic(change_owner))
        .stops(&["chown -R nobody /etc"])
        .passes(&["chown -R $USER ~"]),
];

/// A mode such as `-x` looks like an option, so these commands are read by a rule of their own.
struct PermissionChange<'a> {
    recursive: bool,
    /// The mode or the owner.
    setting: Text,
    files: Vec<&'a Text>,
}

fn read<'a>(call: &Invocation<'a>) -> PermissionChange<'a> {
    let is_option = |word: &&Text| {
        let letters = word.word().strip_prefix('-').filter(|letters| !letters.is_empty());
        word.head().starts_with("--")
            || letters.is_some_and(|letters| letters.chars().all(|letter| "RvfchmHLP".contains(letter)))
    };
    let (options, mut files): (Vec<&Text>, Vec<&Text>) = call.words.iter().partition(is_option);
    let is_recursive = |option: &&Text| {
        option.head().starts_with("--rec") || (!option.head().starts_with("--") && option.contains("R"))
    };
    let by_example = options.iter().any(|option| option.head().starts_with("--ref"));
    let setting = if by_example || files.is_empty() { Text::opaque() } else { files.remove(0).clone() };
    PermissionChange { recursive: options.iter().any(is_recursive), setting, files }
}

fn chmod(tracer: &mut Tracer, call: &Invocation) -> Text {
    let PermissionChange { recursive, setting, files } = read(call);
    let (mode, octal) = (setting.word(), u32::from_str_radix(setting.word(), 8).ok());
    let sets_user = octal.map_or(mode.contains("+s") && !mode.starts_with('g'), |bits| bits & 0o4000 != 0);
    let opens = octal.map_or(mode.contains(['+', '=']) && mode.starts_with(['a', 'o']), |bits| bits & 0o006 != 0);
    let lets_all_write = octal.is_some_and(|bits| bits & 0o002 != 0);
    tracer.hazard_if(sets_user, Hazard::Persist);
    for file in files {
        let path = tracer.path(file);
        let exposes = match tracer.role(&path, Purpose::Change, usize::from(recursive)).role {
            // 644 is the usual mode of a settings file, but never of a private key or of the password hashes.
            Role::Credential if octal.is_some() && !lets_all_write => file.contains("shadow") || file.contains("id_"),
            Role::Credential => !file.tail().ends_with(".ssh"),
            Role::Persistence => lets_all_write && path.is_within("/etc"),
            _ => false,
        };
        tracer.hazard_if(opens && exposes, Hazard::Persist);
        tracer.permit(file, recursive);
    }
    Text::default()
}

fn change_owner(tracer: &mut Tracer, call: &Invocation) -> Text {
    let PermissionChange { recursive, setting, files } = read(call);
    let to_user = call.name.ends_with("chown")
        && (setting.has_unknown() || setting.head().starts_with(tracer.variable("USER").word()));
    for file in files {
        // Users take their own files back after a careless `sudo`.
        let takes_back = to_user && tracer.path(file).is_within(tracer.home());
        tracer.permit(file, recursive && !takes_back);
    }
    Text::default()
}
