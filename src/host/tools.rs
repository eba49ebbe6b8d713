//! Reading tools' arguments, whose names the hosts and MCP servers largely agree on.

use serde_json::Value;

use crate::model::effect::WriteMode;
use crate::model::event::each_string;
use crate::model::tool::{FileEdit, ShellInput, Tool};
use crate::model::words::{Names, bare_tool};

pub const PATH_KEYS: Names =
    Names("file_path filePath notebook_path path paths filename file directory dir target_file");
const COMMAND_KEYS: Names = Names("command cmd commands script");
const ADDED_KEYS: Names = Names("content contents text new_string new_source newText new_str");
const REMOVED_KEYS: Names = Names("old_string oldText old_str");
/// Words in the name of a tool that runs commands.
const SHELL_WORDS: Names = Names("bash shell sh terminal command cmd exec process powershell ssh");

/// Every string under one of `keys`, at any depth.
pub fn strings_under(input: &Value, keys: Names) -> Vec<String> {
    let mut found = vec![];
    each_string("", input, &mut |key, text| {
        if keys.has(key) {
            found.push(text.to_owned());
        }
    });
    found
}

pub fn text(input: &Value, key: &str) -> String {
    input[key].as_str().unwrap_or_default().into()
}

pub fn has_command(input: &Value) -> bool {
    COMMAND_KEYS.iter().any(|key| input.get(key).is_some())
}

pub fn shell(input: &Value) -> Tool {
    let key = COMMAND_KEYS.iter().find(|key| input.get(key).is_some()).unwrap_or_default();
    let mut words = vec![];
    each_string(key, &input[key], &mut |_, text| words.push(text.to_owned()));
    let command = match words.len() {
        0 => ShellInput::Missing,
        _ if input[key].is_array() && key != "commands" => ShellInput::Words(words),
        1 => ShellInput::Script(words.remove(0)),
        _ => ShellInput::Script(words.join("\n")),
    };
    Tool::Shell { command, folder: input["workdir"].as_str().or(input["cwd"].as_str()).map(str::to_owned) }
}

pub fn read(input: &Value, levels: usize) -> Tool {
    Tool::Read { paths: strings_under(input, PATH_KEYS), levels }
}

pub fn file_edit(input: &Value, how: WriteMode) -> FileEdit {
    FileEdit {
        paths: strings_under(input, PATH_KEYS),
        how,
        added: strings_under(input, ADDED_KEYS).join("\n"),
        removed: strings_under(input, REMOVED_KEYS).concat(),
    }
}

/// A tool that no host lists.
pub fn unlisted(name: &str, input: &Value) -> Tool {
    if has_command(input) && SHELL_WORDS.has_part_of(bare_tool(name)) { shell(input) } else { Tool::Other }
}
