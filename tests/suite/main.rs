//! One test binary, so that the crate is linked once.

mod approvals;
mod chain;
mod config;
mod durability;
mod evaluate;
mod examples;
mod exporters;
mod hook;
mod install;
mod layout;
mod machine;
mod models;
mod released;
mod reports;
mod rules;
mod scan;
mod server;
mod shell;
