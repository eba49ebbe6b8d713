//! Follows a shell script.

mod braces;
mod command;
mod conditions;
mod expand;
mod flow;
mod output;
mod process;
mod variables;

pub use flow::{Jump, Jumps};
pub use output::{Printed, Sink};
pub use variables::{Hidden, inherited};
