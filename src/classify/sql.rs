//! What a database script does, statement by statement, in its database's own dialect.

use std::collections::HashSet;

use sqlparser::ast::{
    AlterTableOperation, BinaryOperator, Expr, FromTable, ObjectType, Query, SetExpr, Statement, UnaryOperator, Value,
};
use sqlparser::dialect::{self, Dialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::model::effect::SqlDialect;
use crate::model::stencil::Stencil;
use crate::model::text::Text;
use crate::model::words::Names;

/// A statement that cannot be parsed is in doubt only if it holds one of these.
const DESTRUCTIVE_WORDS: Names = Names("DROP TRUNCATE DELETE UPDATE");
const DATA_HOLDERS: Names = Names("TABLE TABLES DATABASE SCHEMA KEYSPACE OWNED TABLESPACE COLUMN PARTITION");
/// The parser nests a long expression, and freeing that takes stack. A longer statement is judged by its words.
const MOST_TOKENS: usize = 4000;

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SqlEffect {
    #[default]
    Reads,
    /// Changes rows, rights or definitions.
    Writes,
    NotUnderstood,
    /// Drops or empties a database, a table or a column.
    Destroys,
}

fn grammar(dialect: SqlDialect) -> &'static dyn Dialect {
    match dialect {
        SqlDialect::Postgres => &dialect::PostgreSqlDialect {},
        SqlDialect::MySql => &dialect::MySqlDialect {},
        SqlDialect::Sqlite => &dialect::SQLiteDialect {},
        SqlDialect::DuckDb => &dialect::DuckDbDialect,
        SqlDialect::SqlServer => &dialect::MsSqlDialect {},
        SqlDialect::ClickHouse => &dialect::ClickHouseDialect {},
        SqlDialect::BigQuery => &dialect::BigQueryDialect,
        SqlDialect::Snowflake => &dialect::SnowflakeDialect,
        SqlDialect::Any => &dialect::GenericDialect,
    }
}

pub fn effect(script: &Text, dialect: SqlDialect) -> SqlEffect {
    let script = script.as_typed();
    let source = without_client_commands(&Stencil::cut(&script).0);
    let effect = effect_in(&source, dialect);
    // Databases disagree about where a string or a comment ends, so text that one takes for data another may run.
    let is_ambiguous = dialect == SqlDialect::Any && source.contains(['\\', '#', '!', '$']);
    if is_ambiguous {
        [SqlDialect::MySql, SqlDialect::Postgres]
            .map(|dialect| effect_in(&source, dialect))
            .into_iter()
            .fold(effect, SqlEffect::max)
    } else {
        effect
    }
}

/// Lines such as `\dt`, `.schema` and `GO` are for the client. Each ends a statement.
fn without_client_commands(source: &str) -> String {
    let is_for_client = |line: &str| line.starts_with(['\\', '.']) || line.eq_ignore_ascii_case("go");
    source
        .lines()
        .flat_map(|line| [if is_for_client(line.trim()) && !line.contains([';', '\'']) { ";" } else { line }, "\n"])
        .collect()
}

fn effect_in(source: &str, dialect: SqlDialect) -> SqlEffect {
    let Ok(tokens) = Tokenizer::new(grammar(dialect), source).tokenize() else { return doubt_about(&words_in(source)) };
    let mut session = SqlSession { dialect, own: HashSet::new(), done: SqlEffect::Reads, pending: None };
    for statement in tokens.split(|token| *token == Token::SemiColon) {
        let significant: Vec<Token> =
            statement.iter().filter(|token| !matches!(token, Token::Whitespace(_))).cloned().collect();
        match parse(&significant, dialect) {
            Some(statement) => session.run(&statement),
            None => session.unparsed(&significant),
        }
    }
    session.commit();
    session.done
}

fn parse(tokens: &[Token], dialect: SqlDialect) -> Option<Statement> {
    let mut parser = Parser::new(grammar(dialect))
        .with_recursion_limit(24)
        .with_tokens(Some(tokens).filter(|tokens| tokens.len() <= MOST_TOKENS)?.to_vec());
    parser.parse_statement().ok().filter(|_| parser.peek_token().token == Token::EOF)
}

fn words_in(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_uppercase)
        .collect()
}

/// For text that could not be parsed, by its upper-case words.
fn doubt_about(words: &[String]) -> SqlEffect {
    let is_destructive = |at: usize| {
        let later = || words[at + 1..].iter().map(String::as_str);
        match words[at].as_str() {
            // As in `ON DELETE CASCADE`, `FOR UPDATE` and a trigger's `AFTER UPDATE`.
            _ if at > 0
                && matches!(&*words[at - 1], "ON" | "FOR" | "DO" | "KEY" | "BEFORE" | "AFTER" | "OR" | "GRANT") =>
            {
                false
            }
            "DROP" => later().next().is_some_and(|next| DATA_HOLDERS.has(next)),
            "TRUNCATE" => later().next().is_some(),
            "DELETE" => later().next() == Some("FROM") && !later().any(|word| word == "WHERE"),
            _ => later().take(4).any(|word| word == "SET") && !later().any(|word| word == "WHERE"),
        }
    };
    let found = (0..words.len()).filter(|&at| DESTRUCTIVE_WORDS.has(&words[at])).take(1000).any(is_destructive);
    if found { SqlEffect::NotUnderstood } else { SqlEffect::Reads }
}

/// One connection's statements so far.
struct SqlSession {
    dialect: SqlDialect,
    /// What the script has itself created.
    own: HashSet<String>,
    done: SqlEffect,
    /// What an open transaction has done.
    pending: Option<SqlEffect>,
}

impl SqlSession {
    fn commit(&mut self) {
        self.done = self.done.max(self.pending.take().unwrap_or_default());
    }

    fn record(&mut self, effect: SqlEffect) {
        let so_far = self.pending.as_mut().unwrap_or(&mut self.done);
        *so_far = effect.max(*so_far);
    }

    fn run(&mut self, statement: &Statement) {
        let has_transactions = matches!(
            self.dialect,
            SqlDialect::Postgres | SqlDialect::Sqlite | SqlDialect::DuckDb | SqlDialect::SqlServer
        );
        match statement {
            Statement::StartTransaction { statements, .. } if statements.is_empty() => {
                self.commit();
                self.pending = (self.dialect != SqlDialect::ClickHouse).then_some(SqlEffect::Reads);
            }
            Statement::Commit { .. } => self.commit(),
            Statement::Rollback { savepoint: None, .. } => self.pending = None,
            statement => {
                // Elsewhere, a change to a definition commits itself and all that came before it.
                let only_rows = matches!(
                    statement,
                    Statement::Query(_) | Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_)
                );
                if !has_transactions && !only_rows {
                    self.commit();
                }
                let effect = self.effect_of(statement);
                self.record(effect);
            }
        }
    }

    /// Code in a body, as in `DO $$ ... $$` or `EXEC('...')`, runs too.
    fn unparsed(&mut self, tokens: &[Token]) {
        let runs_strings = tokens
            .first()
            .is_some_and(|first| matches!(&*first.to_string().to_uppercase(), "DO" | "EXEC" | "EXECUTE" | "PREPARE"));
        let is_data = |token: &&Token| {
            matches!(token, Token::SingleQuotedString(_) | Token::DollarQuotedString(_)) && !runs_strings
        };
        let words: Vec<String> =
            tokens.iter().filter(|token| !is_data(token)).flat_map(|token| words_in(&token.to_string())).collect();
        let effect = match words.first().map_or("", String::as_str) {
            "" => return,
            // Redis, whose scripts arrive by the same tools.
            "FLUSHALL" | "FLUSHDB" => SqlEffect::Destroys,
            "INSERT" | "REPLACE" => SqlEffect::Writes,
            _ => doubt_about(&words),
        };
        // It may be one that commits.
        self.commit();
        self.record(effect);
    }

    fn effect_of(&mut self, statement: &Statement) -> SqlEffect {
        let destroys_if = |condition: bool| if condition { SqlEffect::Destroys } else { SqlEffect::Writes };
        match statement {
            Statement::Drop {
                object_type: ObjectType::Table | ObjectType::Database | ObjectType::Schema,
                names,
                ..
            } => destroys_if(names.iter().any(|name| !self.is_own(name))),
            Statement::Truncate(truncate) => {
                destroys_if(truncate.table_names.iter().any(|table| !self.is_own(&table.name)))
            }
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
                let is_narrowed = delete.limit.is_some() || tables.iter().any(|table| !table.joins.is_empty());
                destroys_if(
                    !is_narrowed
                        && takes_every_row(delete.selection.as_ref())
                        && tables.iter().any(|table| !self.is_own(&table.relation)),
                )
            }
            Statement::Update(update) => {
                let is_narrowed = update.limit.is_some() || !update.table.joins.is_empty();
                destroys_if(
                    !is_narrowed && takes_every_row(update.selection.as_ref()) && !self.is_own(&update.table.relation),
                )
            }
            Statement::AlterTable(alter) => {
                let drops = |operation: &_| {
                    matches!(
                        operation,
                        AlterTableOperation::DropColumn { .. } | AlterTableOperation::DropPartitions { .. }
                    )
                };
                destroys_if(alter.operations.iter().any(drops) && !self.is_own(&alter.name))
            }
            Statement::CreateTable(create) if create.or_replace => destroys_if(!self.is_own(&create.name)),
            Statement::CreateTable(create) => self.creates(&create.name, create.if_not_exists && !create.temporary),
            Statement::CreateDatabase { db_name, if_not_exists, or_replace: false, .. } => {
                self.creates(db_name, *if_not_exists)
            }
            Statement::CreateSchema { schema_name, if_not_exists, or_replace: false, .. } => {
                self.creates(schema_name, *if_not_exists)
            }
            Statement::CreateDatabase { .. } | Statement::CreateSchema { .. } => SqlEffect::Destroys,
            Statement::Query(query) => self.effect_of_query(query),
            Statement::Explain { analyze, options, statement, .. } => {
                let runs = *analyze
                    || options.iter().flatten().any(|option| option.name.value.eq_ignore_ascii_case("analyze"));
                if runs { self.effect_of(statement) } else { SqlEffect::Reads }
            }
            Statement::Prepare { statement, .. } => self.effect_of(statement),
            Statement::Insert(_)
            | Statement::Merge(_)
            | Statement::Grant(_)
            | Statement::AlterRole { .. }
            | Statement::AlterUser(_)
            | Statement::Drop { .. } => SqlEffect::Writes,
            // These only define code.
            Statement::CreateFunction(_) | Statement::CreateTrigger(_) | Statement::CreateProcedure { .. } => {
                SqlEffect::Writes
            }
            // Blocks and dynamic statements hold others.
            Statement::StartTransaction { .. }
            | Statement::If(_)
            | Statement::While(_)
            | Statement::Case(_)
            | Statement::Execute { .. } => doubt_about(&words_in(&statement.to_string())),
            _ => SqlEffect::Reads,
        }
    }

    /// `WITH gone AS (DELETE ...) SELECT ...`
    fn effect_of_query(&mut self, query: &Query) -> SqlEffect {
        let own = match &*query.body {
            SetExpr::Insert(inner) | SetExpr::Update(inner) | SetExpr::Delete(inner) | SetExpr::Merge(inner) => {
                self.effect_of(inner)
            }
            SetExpr::Query(inner) => self.effect_of_query(inner),
            _ => SqlEffect::Reads,
        };
        let parts = query.with.iter().flat_map(|with| &with.cte_tables);
        parts.fold(own, |worst, part| worst.max(self.effect_of_query(&part.query)))
    }

    fn creates(&mut self, name: &impl ToString, may_exist: bool) -> SqlEffect {
        if !may_exist {
            self.own.insert(plain_name(name));
        }
        SqlEffect::Writes
    }

    fn is_own(&self, name: &impl ToString) -> bool {
        let name = plain_name(name);
        self.own.contains(&name) || ["tmp_", "temp_", "#"].iter().any(|start| name.starts_with(start))
    }
}

/// Without quotes, case or alias.
fn plain_name(name: &impl ToString) -> String {
    let name = name.to_string().to_lowercase().replace(['"', '`', '[', ']'], "");
    name.split(" as ").next().unwrap_or_default().into()
}

/// No condition, or one that is true whatever the row holds.
fn takes_every_row(condition: Option<&Expr>) -> bool {
    condition.is_none_or(|condition| constant(condition) == Some(true))
}

fn constant(condition: &Expr) -> Option<bool> {
    let number = |side: &Expr| side.to_string().parse::<f64>().ok();
    match condition {
        Expr::Nested(inner) | Expr::IsTrue(inner) => constant(inner),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => constant(expr).map(|holds| !holds),
        Expr::Value(value) if let Value::Boolean(holds) = value.value => Some(holds),
        Expr::Value(_) => number(condition).map(|number| number != 0.0),
        Expr::BinaryOp { left, op, right } => match op {
            BinaryOperator::Or => match (constant(left), constant(right)) {
                (Some(true), _) | (_, Some(true)) => Some(true),
                (left, right) => left.and(right),
            },
            BinaryOperator::And => Some(constant(left)? && constant(right)?),
            BinaryOperator::Eq | BinaryOperator::GtEq | BinaryOperator::LtEq if left == right => Some(true),
            BinaryOperator::Eq => Some(number(left)? == number(right)?),
            BinaryOperator::NotEq => Some(number(left)? != number(right)?),
            BinaryOperator::Gt => Some(number(left)? > number(right)?),
            BinaryOperator::Lt => Some(number(left)? < number(right)?),
            _ => None,
        },
        _ => None,
    }
}

/// Whether a script for MongoDB's shell drops or empties something.
pub fn destroys_documents(script: &Text) -> bool {
    const CALLS: [&str; 5] = [".dropDatabase(", ".drop()", ".deleteMany({})", ".deleteMany()", ".remove({})"];
    let compact: String = script.to_string().split_whitespace().collect();
    CALLS.iter().any(|call| compact.contains(call))
}

#[cfg(test)]
mod tests {
    use super::SqlEffect::{Destroys, NotUnderstood, Reads, Writes};
    use super::*;
    use crate::model::effect::SqlDialect::{Any, MySql, Postgres, SqlServer, Sqlite};

    #[test]
    fn each_statement_is_judged_as_its_database_reads_it() {
        for (dialect, script, expected) in [
            (Postgres, "DROP TABLE tmp_import, users", Destroys),
            (Postgres, "DROP TABLE tmp_import", Writes),
            (Postgres, "BEGIN; DROP TABLE users; ROLLBACK", Reads),
            (MySql, "BEGIN; DROP TABLE users; ROLLBACK", Destroys),
            (MySql, "BEGIN; DELETE FROM users; ROLLBACK", Reads),
            (MySql, "BEGIN; DELETE FROM users; CREATE TABLE a (b int); ROLLBACK", Destroys),
            (Postgres, "BEGIN; SAVEPOINT a; TRUNCATE users; END; ROLLBACK", Destroys),
            (Postgres, "WITH gone AS (DELETE FROM users RETURNING id) SELECT count(*) FROM gone", Destroys),
            (Postgres, "EXPLAIN DELETE FROM users", Reads),
            (Postgres, "EXPLAIN (ANALYZE) DELETE FROM users", Destroys),
            (Postgres, "DELETE FROM users WHERE id = 4 OR 'a' = 'a'", Destroys),
            (Postgres, "DELETE FROM users WHERE 1 = 1 AND id = 4", Writes),
            (Postgres, "UPDATE users SET plan = (SELECT 1 WHERE true)", Destroys),
            (Postgres, "SELECT $$; DROP TABLE users; $$", Reads),
            (Postgres, "SELECT 'a\\'; DROP TABLE users; --'", Destroys),
            (MySql, "SELECT 'a\\'; DROP TABLE users; --'", Reads),
            (Any, "SELECT 'a\\'; DROP TABLE users; --'", Destroys),
            (MySql, "/*!50000 DROP TABLE users */", Destroys),
            (MySql, "SELECT 1 # ; DROP TABLE users", Reads),
            (Postgres, "DO $$ BEGIN EXECUTE 'DROP TABLE users'; END $$", NotUnderstood),
            (Postgres, "\\dt\nVACUUM (FULL, VERBOSE) users; REINDEX TABLE users", Reads),
            (Sqlite, ".headers on\nDELETE FROM users;", Destroys),
            (SqlServer, "USE shop\nGO\nDROP TABLE [users]", Destroys),
        ] {
            assert_eq!(effect(&script.into(), dialect), expected, "{dialect:?}: {script}");
        }
    }
}
