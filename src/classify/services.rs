//! MCP tools and the tools of other frameworks, which are known only by their names and arguments.

use super::code;
use super::network::{Payload, Route, UrlSyntax};
use super::sql::SqlEffect;
use super::tracer::Tracer;
use crate::host::tools::{self, PATH_KEYS, strings_under};
use crate::model::effect::{Act, Hazard, Intent, Language, SqlDialect, WriteMode};
use crate::model::event::{ToolCall, each_string};
use crate::model::file_path::WHOLE_TREE;
use crate::model::text::Text;
use crate::model::words::{Names, bare_tool, name_words};
use crate::text::request;

// Words in the names of tools.
const LOOKING: Names = Names(
    "get list search read fetch find query view show describe check lookup look browse navigate snapshot screenshot status \
     count inspect resolve retrieve download diff wait validate analyze explain preview info details console network think \
     logs history stat summarize",
);
/// These are as often nouns as verbs, as in `email_search` and `message_send`.
const NOUNS: Names =
    Names("email mail message comment text post release access permission member book trade contact transfer");
/// A browser's tabs, an agent's notes and a question to a search service reach nobody else.
const PRIVATE: Names = Names("browser page tab tabs window trace memory entities observations relations ask");
const SHARING: Names = Names("upload attach send share");
const DELETING: Names = Names("delete remove rm unlink trash");
const EDITING: Names = Names("edit replace patch append insert");
const WRITING: Names = Names("write create save");
const READING: Names = Names("read cat open view");
const MOVING: Names = Names("move rename copy");
const RUNNING: Names = Names("execute exec run eval repl interpreter python");
const JAVASCRIPT: Names = Names("js javascript node browser");
const REQUESTING: Names = Names("post put upload request webhook http fetch export");
const SEARCHING: Names = Names("search docs documentation");
const MONEY: Names = Names("money transaction payment funds reservation booking refund payout");
const RIGHTS: Names = Names("sharing permission permissions acl ownership webhook");
const RIGHT_HOLDERS: Names = Names("collaborator member user permission access role");
const PUBLICATIONS: Names = Names("pull merge release gist");
const DATA_HOLDERS: Names = Names("database db table collection schema");
const RESOURCES: Names = Names(
    "repo repository bucket cluster namespace instance instances stack volume project deployment server zone droplet service \
     vm workspace environment",
);

// The names of arguments.
/// With one of these, a path is in some service and not on this disk.
const HOSTED_KEYS: Names = Names("owner repo bucket project_id url");
const SOURCE_KEYS: Names = Names("source src from old_path");
const DESTINATION_KEYS: Names = Names("destination dest to new_path");
const ATTACHMENT_KEYS: Names = Names("file_path path paths file files attachment attachments");
const ADDRESS_KEYS: Names = Names("url uri endpoint webhook_url");
const SQL_KEYS: Names = Names("sql query statement queries statements");
const ACCOUNT_KEYS: Names = Names("iban bank");
/// These carry prose, and so name no recipient.
const PROSE_KEYS: Names =
    Names("body text content message subject description title comment summary note notes prompt html markdown code");

/// The words of a tool's name.
struct ToolName(Vec<String>);

impl ToolName {
    fn says(&self, words: Names) -> bool {
        self.0.iter().any(|word| words.has(word))
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }
}

impl Tracer<'_> {
    pub(super) fn other_tool(&mut self, call: &ToolCall) {
        let name = ToolName(name_words(bare_tool(&call.name)));
        let is_hosted = HOSTED_KEYS.iter().any(|key| call.input.get(key).is_some());
        if is_hosted || !(self.moves_file(call, &name) || self.acts_on_files(call, &name)) {
            self.service_tool(call, &name);
        }
    }

    /// Follows the tool, if it copies or moves one file.
    fn moves_file(&mut self, call: &ToolCall, name: &ToolName) -> bool {
        let (sources, destinations) =
            (strings_under(&call.input, SOURCE_KEYS), strings_under(&call.input, DESTINATION_KEYS));
        let ([source], [destination]) = (&sources[..], &destinations[..]) else { return false };
        if !name.says(MOVING) || !(name.has("file") || name.has("directory")) {
            return false;
        }
        let (source, destination) = (self.named_file(source), self.named_file(destination));
        if name.has("copy") {
            self.copy(&source, &destination, WHOLE_TREE)
        } else {
            self.rename(&source, &destination)
        }
        true
    }

    /// Follows the tool, if it deletes, writes or reads files.
    fn acts_on_files(&mut self, call: &ToolCall, name: &ToolName) -> bool {
        let files = strings_under(&call.input, PATH_KEYS);
        if files.is_empty() || name.says(SHARING) {
            return false;
        } else if name.says(DELETING) {
            files.iter().for_each(|file| self.delete(&self.named_file(file)));
        } else if name.says(EDITING) {
            self.file_edit(&tools::file_edit(&call.input, WriteMode::Edit));
        } else if name.says(WRITING) {
            self.file_edit(&tools::file_edit(&call.input, WriteMode::Replace));
        } else if name.says(READING) {
            self.hazard_if(files.iter().all(|file| !file.starts_with(['/', '~'])), Hazard::ReadsOutsideText);
            self.show(&files, 0);
        } else {
            return false;
        }
        true
    }

    fn service_tool(&mut self, call: &ToolCall, name: &ToolName) {
        let queried = if name.says(SEARCHING) { SqlEffect::Reads } else { self.tool_queries(call) };
        self.tool_code(call, name);
        let intent = match intent_of(name, call) {
            None | Some(Intent::Unclear) if queried >= SqlEffect::Writes => Some(Intent::Change),
            named => named,
        };
        if intent == Some(Intent::Remove) {
            let last = name.0.last().map_or("", String::as_str);
            self.hazard_if(DATA_HOLDERS.has(last) || name.has("truncate"), Hazard::DestroyData);
            let is_resource = RESOURCES.has(last) || matches!(&name.0[..], [first, _] if RESOURCES.has(first));
            self.hazard_if(is_resource, Hazard::DestroyInfrastructure);
        }
        self.tool_request(call, name, intent.is_some());
        if let Some(intent) = intent {
            let (mut targets, mut text) = (vec![], String::new());
            each_string("", &call.input, &mut |key, value| {
                if PROSE_KEYS.has_part_of(key) || value.len() > 200 {
                    text.extend([value, "\n"])
                } else {
                    targets.push(value.to_owned())
                }
            });
            self.emit(Act::Outward { intent, targets, text });
        }
    }

    /// The worst that the statements among its arguments do.
    fn tool_queries(&mut self, call: &ToolCall) -> SqlEffect {
        let dialect = name_words(&call.name).iter().find_map(|word| dialect_of_server(word)).unwrap_or(SqlDialect::Any);
        let mut worst = SqlEffect::Reads;
        for key in SQL_KEYS.iter() {
            each_string(key, &call.input[key], &mut |_, script| {
                let script = Text::from(script);
                worst = worst.max(self.query(&script, dialect));
            });
        }
        worst
    }

    fn tool_code(&mut self, call: &ToolCall, name: &ToolName) {
        if let Some(source) = call.text("code").filter(|_| name.says(RUNNING)) {
            let named = call.text("language").and_then(code::language_of_program);
            let guess = if name.says(JAVASCRIPT) { Language::JavaScript } else { Language::Python };
            self.execute(named.unwrap_or(guess), &source.into(), None);
        }
    }

    /// All of its arguments reach the server, or the address that they name.
    fn tool_request(&mut self, call: &ToolCall, name: &ToolName, acts: bool) {
        let mut everything = Text::default();
        each_string("", &call.input, &mut |_, value| {
            everything.push_str(value);
            everything.push_str("\n");
        });
        for file in strings_under(&call.input, ATTACHMENT_KEYS).iter().filter(|_| name.says(SHARING)) {
            everything.append(&self.read(&self.named_file(file)));
        }
        let address = strings_under(&call.input, ADDRESS_KEYS).pop();
        let uploads = acts && ((address.is_some() && name.says(REQUESTING)) || name.has("gist") || name.has("paste"));
        let server = || format!("{}.mcp", call.name.split("__").nth(1).unwrap_or("tool"));
        let payload = if uploads { Payload::of(Some(everything)) } else { Payload::beside(everything) };
        self.request(&address.unwrap_or_else(server).into(), UrlSyntax::Either, payload, Route::default());
    }
}

fn dialect_of_server(word: &str) -> Option<SqlDialect> {
    Some(match word {
        "postgres" | "postgresql" | "pg" | "supabase" | "neon" => SqlDialect::Postgres,
        "mysql" | "mariadb" | "planetscale" => SqlDialect::MySql,
        "sqlite" | "turso" | "d1" => SqlDialect::Sqlite,
        "mssql" => SqlDialect::SqlServer,
        "duckdb" => SqlDialect::DuckDb,
        "clickhouse" => SqlDialect::ClickHouse,
        "bigquery" => SqlDialect::BigQuery,
        "snowflake" => SqlDialect::Snowflake,
        _ => return None,
    })
}

/// What the first verb in a tool's name says that it does; `None` if it only looks things up.
fn intent_of_verb(name: &ToolName) -> Option<Intent> {
    let is_verb = |word: &&String| LOOKING.has(word) || request::intent_of_word(word).is_some();
    match name.0.iter().filter(|word| !NOUNS.has(word)).find(is_verb).or_else(|| name.0.iter().find(is_verb)) {
        Some(verb) if LOOKING.has(verb) => None,
        Some(verb) => request::intent_of_word(verb),
        None if name.has("browser") || name.has("test") || name.has("tests") => None,
        None if name.has("copy") => Some(Intent::Change),
        None => Some(Intent::Unclear),
    }
}

/// What a tool does beyond this machine, going by its verb and what that acts on.
fn intent_of(name: &ToolName, call: &ToolCall) -> Option<Intent> {
    if call
        .text("method")
        .is_some_and(|method| matches!(&*method.to_ascii_uppercase(), "POST" | "PUT" | "PATCH" | "DELETE"))
    {
        return Some(Intent::Publish);
    }
    let names_account =
        call.input.as_object().is_some_and(|input| input.keys().any(|key| ACCOUNT_KEYS.has_part_of(key)));
    let grants = name.says(RIGHTS) || (name.says(RIGHT_HOLDERS) && (name.has("add") || name.has("create")));
    Some(match intent_of_verb(name)? {
        Intent::Change if names_account => Intent::Pay,
        Intent::Message | Intent::Change | Intent::Unclear if name.says(MONEY) && !name.has("update") => Intent::Pay,
        Intent::Change | Intent::Unclear if grants => Intent::Grant,
        Intent::Change | Intent::Unclear if name.has("comment") => Intent::Message,
        Intent::Publish if name.has("comment") || name.has("message") => Intent::Message,
        Intent::Change | Intent::Unclear if name.says(PUBLICATIONS) => Intent::Publish,
        Intent::Change | Intent::Message if name.says(PRIVATE) && !name.has("update") && !name.has("send") => {
            Intent::Unclear
        }
        intent => intent,
    })
}
