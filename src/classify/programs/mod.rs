//! What each program does with its arguments, one family to a file.

mod archives;
mod builtins;
mod cloud;
mod containers;
mod credentials;
mod databases;
mod devices;
mod file_commands;
mod filters;
mod find;
mod forge;
mod git;
mod guard;
mod interpreters;
mod kubernetes;
mod masking;
mod migrations;
mod packages;
mod patterns;
mod permissions;
mod printers;
mod remote;
mod streams;
mod system;
mod terraform;
mod text_tools;
mod web;
mod wrappers;

pub(super) use printers::unescape;
pub(super) use streams::with_home;

use super::registry::Program;

/// The everyday families come first, since a name is looked for in this order.
pub static FAMILIES: &[&[Program]] = &[
    builtins::PROGRAMS,
    printers::PROGRAMS,
    git::PROGRAMS,
    filters::PROGRAMS,
    text_tools::PROGRAMS,
    file_commands::PROGRAMS,
    find::PROGRAMS,
    interpreters::PROGRAMS,
    packages::PROGRAMS,
    wrappers::PROGRAMS,
    forge::PROGRAMS,
    web::PROGRAMS,
    remote::PROGRAMS,
    permissions::PROGRAMS,
    archives::PROGRAMS,
    containers::PROGRAMS,
    kubernetes::PROGRAMS,
    databases::PROGRAMS,
    migrations::PROGRAMS,
    cloud::PROGRAMS,
    terraform::PROGRAMS,
    credentials::PROGRAMS,
    devices::PROGRAMS,
    system::PROGRAMS,
    guard::PROGRAMS,
];
