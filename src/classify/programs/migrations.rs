//! The commands with which frameworks and migration tools drop a database.

use super::databases::client;
use crate::classify::registry::Does::{self, Logic};
use crate::classify::registry::{Invocation, Program, program, sub};
use crate::classify::tracer::Tracer;
use crate::model::effect::{Hazard, SqlDialect};
use crate::model::text::Text;
use crate::model::words::Names;

/// What projects usually call the task that does it.
pub const DROPPING_TASKS: Names = Names("db:reset db:drop db:wipe db-reset db-drop");

const DROPS: Does = Logic(drops_database);

pub const PROGRAMS: &[Program] = &[
    program("make just task")
        .flags("-n --dry-run")
        .attached("-j")
        .naming(DROPPING_TASKS.0)
        .unless("-n --dry-run")
        .does(DROPS)
        .stops(&["make db-reset"]),
    program("prisma")
        .flags("-h")
        .unless("-h")
        .subcommands(&[
            sub("migrate reset", DROPS),
            sub("db push", DROPS).flags("--force-reset --accept-data-loss").when("--force-reset --accept-data-loss"),
            sub("db execute", Logic(|tracer, call| client(tracer, call, SqlDialect::Any, "", "--file")))
                .valued("--file"),
        ])
        .stops(&["prisma --schema a.prisma migrate reset -f", "prisma db push --force-reset"])
        .passes(&["prisma db push", "prisma migrate dev --name reset"]),
    program("drizzle-kit")
        .flags("--force")
        .naming("push")
        .when("--force")
        .does(DROPS)
        .stops(&["drizzle-kit push --force"]),
    program("artisan sail")
        .flags("--pretend")
        .valued("--env")
        .naming("migrate:fresh migrate:refresh migrate:reset db:wipe")
        .unless("--pretend")
        .does(DROPS)
        .stops(&["sail artisan migrate:fresh --seed"])
        .passes(&["php artisan migrate:fresh --env testing"]),
    program("rails rake")
        .naming("db:drop db:drop:all db:reset db:purge db:schema:load db:truncate_all db:migrate:reset db:seed:replant")
        .does(DROPS)
        .stops(&["bin/rails db:drop db:create"])
        .passes(&["RAILS_ENV=test rails db:reset", "rake db:drop RAILS_ENV=test"]),
    program("manage.py django-admin django")
        .subcommands(&[
            sub("flush|reset_db", DROPS),
            sub("dbshell", Logic(|tracer, call| client(tracer, call, SqlDialect::Any, "", ""))),
            sub("migrate", DROPS).flags("--plan").naming("zero").unless("--plan"),
        ])
        .stops(&["./manage.py migrate shop zero", "python manage.py dbshell <<< 'DROP TABLE users'"]),
    program("alembic flask")
        .flags("--sql")
        .unless("--sql")
        .subcommands(&[sub("downgrade", DROPS).naming("base"), sub("db downgrade", DROPS).naming("base")])
        .stops(&["alembic -c a.ini downgrade base"])
        .passes(&["alembic downgrade -1"]),
    program("mix").naming("ecto.drop ecto.reset").does(DROPS).stops(&["mix ecto.reset"]),
    program("sequelize sequelize-cli")
        .valued("--env")
        .naming("db:drop db:migrate:undo:all")
        .does(DROPS)
        .stops(&["sequelize db:drop"]),
    program("typeorm mikro-orm typeorm-ts-node-commonjs")
        .naming("schema:drop schema:fresh migration:fresh")
        .does(DROPS)
        .stops(&["typeorm schema:drop -d src/db.ts"]),
    program("knex")
        .flags("--all")
        .valued("--env")
        .naming("migrate:rollback")
        .when("--all")
        .does(DROPS)
        .stops(&["knex migrate:rollback --all"]),
    program("console symfony")
        .valued("--env")
        .naming("doctrine:database:drop doctrine:schema:drop")
        .does(DROPS)
        .stops(&["php bin/console doctrine:database:drop --force"]),
    program("dotnet")
        .flags("--dry-run")
        .unless("--dry-run")
        .subcommands(&[sub("ef database drop", DROPS)])
        .stops(&["dotnet ef database drop -f"]),
    program("diesel sqlx").subcommands(&[sub("database|db reset|drop", DROPS)]).stops(&["sqlx database reset -y"]),
    program("flyway").naming("clean").does(DROPS).stops(&["flyway clean"]),
    program("liquibase").naming("dropAll drop-all").does(DROPS).stops(&["liquibase drop-all"]),
    program("dbmate migrate goose").naming("drop reset").does(DROPS).stops(&["dbmate drop"]),
    program("atlas")
        .flags("--dry-run")
        .unless("--dry-run")
        .subcommands(&[sub("schema clean", DROPS)])
        .stops(&["atlas schema clean -u $URL"]),
];

/// A test database exists to be dropped.
pub fn drops_database(tracer: &mut Tracer, call: &Invocation) -> Text {
    const STAGE_VARIABLES: Names = Names("RAILS_ENV MIX_ENV APP_ENV");
    let by_option = call.all_values().filter(|(name, _)| *name == "--env").map(|(_, stage)| stage.clone());
    let settings = call.words.iter().filter_map(|word| word.split_once("="));
    let by_operand = settings.filter(|(name, _)| STAGE_VARIABLES.has(name.word())).map(|(_, stage)| stage);
    let by_variable = STAGE_VARIABLES.iter().filter_map(|name| tracer.assigned(name));
    let stage = by_option.chain(by_operand).chain(by_variable).next();
    tracer.hazard_if(!stage.is_some_and(|stage| matches!(stage.word(), "test" | "testing")), Hazard::DestroyData);
    Text::opaque()
}
