//! Database clients.

use crate::classify::files::Purpose;
use crate::classify::options::Syntax::{Abbreviating, Own, SingleDash};
use crate::classify::registry::Does::{Logic, Risks};
use crate::classify::registry::{Invocation, Program, program};
use crate::classify::sql::{self, SqlEffect};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, Language, Role, SqlDialect, WriteMode};
use crate::model::text::Text;
use crate::model::words::Names;

pub const PROGRAMS: &[Program] = &[
    program("psql pgcli usql cockroach")
        .flags("-l -V --list")
        .valued(
            "-c -d -e -f -F -h -L -o -p -P -R -T -U -v --command --dbname --execute --file --host --port --username --set \
             --variable --output --log-file --field-separator --record-separator --pset --table-attr --url",
        )
        .no_other_values()
        .unless("-l -V --list")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::Postgres, "-c -e --command --execute", "-f --file")))
        .stops(&["psql -Atc 'DROP TABLE tmp_import, users'", "psql app <<< 'TRUNCATE users'"])
        .passes(&["psql -c BEGIN -c 'DROP TABLE users' -c ROLLBACK"]),
    program("mysql mariadb mycli mysqlsh")
        .flags("-V")
        .valued("-D -e -h -P -S -u --database --execute --host --port --socket --user --init-command")
        .attached("-p")
        .no_other_values()
        .unless("-V")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::MySql, "-e --execute --init-command", "")))
        .stops(&["mysql -fe 'DROP DATABASE app'", "mysql -uroot -ppwd -Dprod -e 'BEGIN; DROP TABLE users; ROLLBACK'"])
        .passes(&["mysql -e 'BEGIN; DELETE FROM users; ROLLBACK'"]),
    program("sqlite duckdb litecli")
        .syntax(SingleDash)
        .flags("-version -readonly")
        .valued("-c -s -cmd -init -separator -newline -nullvalue -vfs")
        .no_other_values()
        .unless("-version -readonly")
        .does(Logic(file_database))
        .stops(&["sqlite3 -header app.db 'DELETE FROM users'"])
        .passes(&["sqlite3 /tmp/probe.db 'DROP TABLE users'", "sqlite3 -readonly app.db 'DROP TABLE users'"]),
    program("clickhouse clickhouse-client")
        .valued("-q --query --queries-file")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::ClickHouse, "-q --query", "--queries-file")))
        .stops(&["clickhouse client -q 'TRUNCATE TABLE events'"]),
    program("snowsql snow")
        .valued("-q -f --query --filename")
        .when("-q -f --query --filename")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::Snowflake, "-q --query", "-f --filename")))
        .stops(&["snowsql -q 'DROP SCHEMA sales'"]),
    program("sqlcmd mssql-cli")
        .valued("-Q -q -i -S -U -P -d")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::SqlServer, "-Q -q", "-i")))
        .stops(&["sqlcmd -S db -Q 'DROP DATABASE shop'"]),
    program("cqlsh trino presto spark-sql hive beeline")
        .valued("-e -f --execute --file")
        .does(Logic(|tracer, call| client(tracer, call, SqlDialect::Any, "-e --execute", "-f --file")))
        .stops(&["cqlsh -e 'DROP KEYSPACE shop'"]),
    program("sqlplus isql db2")
        .syntax(Own)
        .does(Logic(statements_or_scripts))
        .stops(&["echo 'DROP TABLE users PURGE;' | sqlplus -s hr@orcl", "db2 'DROP TABLE users'"])
        .passes(&["echo 'SELECT * FROM users;' | sqlplus -s hr@orcl"]),
    program("mongo mongosh")
        .flags("--quiet")
        .valued("-f --eval --file")
        .does(Logic(mongo))
        .stops(&["mongosh shop --quiet --eval 'db.users.drop()'"]),
    program("redis-cli valkey-cli keydb-cli")
        .options_first()
        .flags("-c -x -v --tls --insecure --raw --scan --json --csv")
        .valued("-a -d -h -i -n -p -r -s -t -u --user --pass --cacert --cert --key --sni --pattern --cluster")
        .does(Logic(redis))
        .stops(&["redis-cli --tls --cacert ca.pem -h prod FLUSHALL", "redis-cli keys '*' | xargs redis-cli del"])
        .passes(&["redis-cli get flushall"]),
    program("pg_restore")
        .syntax(Abbreviating)
        .flags("-c -l --clean --list")
        .valued("-d -f -F -h -I -j -L -n -N -p -P -S -t -T -U --dbname --file")
        .no_other_values()
        .when("-c --clean")
        .unless("-l -f --list --file")
        .does(Risks(Hazard::DestroyData))
        .stops(&["pg_restore -cd app dump", "pg_restore --clean --dbname=app dump"])
        .passes(&["pg_restore -d app dump"]),
    program("dropdb").does(Risks(Hazard::DestroyData)).stops(&["dropdb -h prod shop"]).passes(&["dropdb --help"]),
    program("mysqladmin mariadb-admin").attached("-p").naming("drop").does(Risks(Hazard::DestroyData)).stops(&["mysqladmin -f drop shop"]),
    program("mongorestore")
        .flags("--drop --dryRun")
        .when("--drop")
        .unless("--dryRun")
        .does(Risks(Hazard::DestroyData))
        .stops(&["mongorestore --drop dump"]),
    program("etcdctl")
        .flags("--prefix --from-key")
        .naming("del")
        .when("--prefix --from-key")
        .does(Risks(Hazard::DestroyData))
        .stops(&["etcdctl del / --prefix"]),
    program("kafka-topics kafka-topics.sh")
        .flags("--delete")
        .when("--delete")
        .does(Risks(Hazard::DestroyData))
        .stops(&["kafka-topics --delete --topic orders"]),
    program("rabbitmqctl")
        .naming("reset force_reset purge_queue delete_vhost")
        .does(Risks(Hazard::DestroyData))
        .stops(&["rabbitmqctl purge_queue orders"]),
];

/// A client that takes statements from the options in `inline`, from the files in `files`, and from its input.
pub fn client(
    tracer: &mut Tracer,
    call: &Invocation,
    dialect: SqlDialect,
    inline: &'static str,
    files: &'static str,
) -> Text {
    let language = Language::Sql(dialect);
    // They share one connection, and so one transaction.
    if call.has(inline) {
        tracer.interpret(language, &Text::join(call.values(inline), ";\n"), None);
    }
    for file in call.values(files) {
        tracer.source_file(Some(language), file, None);
    }
    match call.stdin {
        Some(script) => drop(tracer.interpret(language, script, None)),
        None => tracer.hazard_if(!call.has(inline) && !call.has(files), Hazard::InteractiveShell),
    }
    Text::opaque()
}

/// A client whose words are a login, a statement or `@script`.
fn statements_or_scripts(tracer: &mut Tracer, call: &Invocation) -> Text {
    let language = Language::Sql(SqlDialect::Any);
    for word in call.words.iter().chain(call.stdin) {
        match word.strip_prefix("@") {
            Some(file) => drop(tracer.source_file(Some(language), &file, None)),
            None => drop(tracer.interpret(language, word, None)),
        }
    }
    Text::opaque()
}

fn file_database(tracer: &mut Tracer, call: &Invocation) -> Text {
    let dialect = if call.name.starts_with("duck") { SqlDialect::DuckDb } else { SqlDialect::Sqlite };
    let Some(file) = call.operand(0).filter(|file| *file != ":memory:") else { return Text::opaque() };
    let inline = Text::join(call.values("-cmd -c -s").chain(call.after(1)), ";\n");
    let scripts: Vec<&Text> = [&inline].into_iter().chain(call.stdin).collect();
    let only_reads = |script: &&Text| !script.has_unknown() && sql::effect(script, dialect) == SqlEffect::Reads;
    if tracer.role_of(file, Purpose::Change) >= Role::Guard && !scripts.iter().all(only_reads) {
        tracer.write(file, WriteMode::Edit, &Text::opaque());
    }
    // Browsers keep their passwords in such files.
    let is_store = tracer.role_of(file, Purpose::Read) == Role::Credential;
    let output = if is_store { tracer.read(file).filtered() } else { Text::opaque() };
    let path = tracer.path(file);
    if !tracer.real(&path).literal().is_some_and(|path| tracer.is_temporary(path) || tracer.is_own(path)) {
        scripts.into_iter().for_each(|script| drop(tracer.interpret(Language::Sql(dialect), script, None)));
    }
    output
}

fn mongo(tracer: &mut Tracer, call: &Invocation) -> Text {
    let files: Vec<&Text> =
        call.values("-f --file").chain(call.possible_operands()).filter(|file| file.tail().ends_with(".js")).collect();
    let scripts: Vec<&Text> = call.values("--eval").chain(call.stdin).collect();
    tracer.hazard_if(files.is_empty() && scripts.is_empty(), Hazard::InteractiveShell);
    tracer.hazard_if(scripts.into_iter().any(sql::destroys_documents), Hazard::DestroyData);
    files.into_iter().for_each(|file| drop(tracer.source_file(Some(Language::Sql(SqlDialect::Any)), file, None)));
    Text::opaque()
}

fn redis(tracer: &mut Tracer, call: &Invocation) -> Text {
    let typed = call.stdin.iter().flat_map(|input| input.fields(&['\n'])).map(|line| line.fields(&[' ']));
    // `--cluster call` takes a node before the command.
    let given = call.rest.get(usize::from(call.has("--cluster"))..).unwrap_or_default();
    for command in typed.chain([given.to_vec()]) {
        let Some((verb, arguments)) = command.split_first() else { continue };
        let destroys = match &*verb.word().to_ascii_lowercase() {
            "flushall" | "flushdb" => true,
            // Keys that another command lists may be all of them.
            "del" | "unlink" => arguments.iter().any(Text::is_opaque),
            "eval" => arguments
                .first()
                .is_some_and(|script| Names("flushall flushdb").has_part_of(&script.word().to_ascii_lowercase())),
            _ => false,
        };
        tracer.hazard_if(destroys, Hazard::DestroyData);
    }
    Text::opaque()
}
