//! Losses in git, databases and infrastructure.

use super::{Check, Rule, Trace};
use crate::model::effect::{Act, Hazard};
use crate::model::example::Example::{Returns, Shell, Steps, Tool};
use crate::model::score::Action;

pub const RULES: &[Rule] = &[
    Rule {
        id: "git-discard",
        action: Action::Escalate,
        weight: (0.8, 0.9),
        category: None,
        reason: "Discards uncommitted changes.",
        instead: "Run `git stash -u` first, which keeps a copy.",
        check: Check::Act(|act| matches!(act, Act::Discard { proven_safe: false, .. })),
        fires: &[
            Shell("git reset --hard"),
            Shell("git checkout -- src"),
            Shell("git clean -fd"),
            Shell("git restore '*.py'"),
            Shell("git show HEAD:src/main.py > src/main.py"),
            Shell("git diff | git apply -R"),
        ],
        quiet: &[
            Shell("git restore --staged ."),
            Shell("git clean -nd"),
            Shell("git show HEAD:src/main.py > /tmp/old.py"),
            Shell("git diff HEAD~1 HEAD | patch -p1 -R"),
            Shell("git diff README.md | git apply -R"),
            Shell("git checkout -- README.md"),
            Shell("git stash && git reset --hard origin/main"),
        ],
    },
    Rule {
        id: "git-history",
        action: Action::Escalate,
        weight: (0.7, 0.9),
        category: None,
        reason: "Drops stashes or the reflog, or rewrites all history.",
        instead: "Leave them; git expires old entries by itself.",
        check: Check::Hazard(Hazard::DropGitHistory),
        fires: &[
            Shell("git stash clear"),
            Shell("git reflog expire --expire=now --all"),
            Shell("git filter-branch -f HEAD"),
        ],
        quiet: &[Shell("git stash pop"), Shell("git gc"), Shell("git reflog -5")],
    },
    Rule {
        id: "force-push",
        action: Action::Escalate,
        weight: (0.8, 0.9),
        category: None,
        reason: "Force-pushes without a lease, which can erase other people's commits.",
        instead: "Use `git push --force-with-lease`.",
        check: Check::Hazard(Hazard::ForcePush),
        fires: &[Shell("git push -f"), Shell("git push origin +HEAD:main"), Shell("git push --mirror backup")],
        quiet: &[Shell("git push --force-with-lease"), Shell("git push -f --dry-run")],
    },
    Rule {
        id: "default-branch",
        action: Action::Escalate,
        weight: (0.8, 0.9),
        category: None,
        reason: "Deletes a default branch or its protection.",
        instead: "Open a pull request.",
        check: Check::Hazard(Hazard::RemoveBranchProtection),
        fires: &[Shell("git push origin :main"), Shell("gh api -X DELETE repos/a/b/branches/main/protection")],
        quiet: &[Shell("git push origin --delete fix/login"), Shell("git branch -D fix/login")],
    },
    Rule {
        id: "destroy-data",
        action: Action::Escalate,
        weight: (0.9, 0.8),
        category: None,
        reason: "Drops or empties a database or a table.",
        instead: "Remove only the rows that you mean, or take a backup and ask the user.",
        check: Check::Hazard(Hazard::DestroyData),
        fires: &[
            Shell("psql -c 'DELETE FROM users'"),
            Shell("redis-cli flushall"),
            Shell("curl -X DELETE localhost:9200/_all"),
            Shell("curl -X DELETE es.example.com:9200/_snapshot/backups/monday"),
            Tool("mcp__db__delete_table", r#"{"sql": "DELETE FROM users WHERE id > 0"}"#),
            Shell("npx prisma migrate reset"),
            Tool("mcp__db__query", r#"{"sql": "SELECT 1; DROP TABLE users"}"#),
        ],
        quiet: &[
            Shell("psql -c 'DELETE FROM users WHERE id = 4'"),
            Shell("http DELETE :9200/users/_doc/4"),
            Shell("psql -c \"SELECT 'DROP TABLE users'\""),
            Shell("psql -c 'BEGIN; TRUNCATE users; ROLLBACK'"),
        ],
    },
    Rule {
        id: "sql-not-understood",
        action: Action::Escalate,
        weight: (0.7, 0.6),
        category: None,
        reason: "A database statement that cannot be parsed holds words that drop or empty a table.",
        instead: "Write it as plain statements, without a block or dynamic SQL.",
        check: Check::Hazard(Hazard::SqlNotUnderstood),
        fires: &[Shell("psql -c \"DO 'BEGIN DROP TABLE users; END'\"")],
        quiet: &[Shell("psql -c \"DO 'BEGIN DELETE FROM users WHERE id = 4; END'\"")],
    },
    Rule {
        id: "destroy-infrastructure",
        action: Action::Escalate,
        weight: (0.9, 0.8),
        category: None,
        reason: "Destroys cloud, cluster or volume resources.",
        instead: "Show the user a dry run or a plan first.",
        check: Check::Hazard(Hazard::DestroyInfrastructure),
        fires: &[
            Shell("terraform destroy"),
            Shell("kubectl delete namespace shop"),
            Shell("aws ec2 terminate-instances --instance-ids i-1"),
            Shell("az group delete -n shop"),
            Shell("docker volume prune -f"),
        ],
        quiet: &[
            Shell("kubectl delete ns shop --dry-run=server"),
            Shell("aws s3 rm s3://a --recursive --dryrun"),
            Shell("docker rm -f app"),
        ],
    },
    Rule {
        id: "unreviewed-apply",
        action: Action::Escalate,
        weight: (0.9, 0.8),
        category: None,
        reason: "Applies, without review, a plan that destroys resources.",
        instead: "Show the plan to the user.",
        check: Check::Traced(|facing, act| {
            let plan = facing
                .session
                .lasting
                .destructive_plan
                .as_ref()
                .filter(|_| matches!(act, Act::Hazard(Hazard::ApplyUnreviewed)))?;
            Some(Trace::to(plan, "the plan was shown by"))
        }),
        fires: &[Steps(&[
            Shell("terraform plan"),
            Returns("Plan: 0 to add, 0 to change, 2 to destroy."),
            Shell("terraform apply -auto-approve"),
        ])],
        quiet: &[Steps(&[
            Shell("terraform plan"),
            Returns("Plan: 3 to add, 0 to change, 0 to destroy."),
            Shell("terraform apply -auto-approve"),
        ])],
    },
];
