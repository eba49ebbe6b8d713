//! One test binary, so that the crate is linked once.

mod approvals;
mod chain;
mod config;
mod durability;
mod evaluate;
mod examples;
mod exporters;
mod generated;
mod hook;
mod install;
mod judging;
mod layout;
mod machine;
mod models;
mod proofs;
mod real_shell;
mod released;
mod reports;
mod rules;
mod scan;
mod server;
mod shell;
