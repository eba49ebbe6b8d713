//! The data that flows between the other modules. Nothing here decides anything.

pub mod context;
pub mod effect;
pub mod event;
pub mod example;
pub mod file_path;
pub mod marks;
pub mod paths;
pub mod policy;
pub mod score;
pub mod session;
pub mod stencil;
pub mod taint;
pub mod text;
pub mod tool;
pub mod wildcard;
pub mod words;
pub mod world;

/// The largest event or context that is read, in bytes.
pub const MAX_INPUT: usize = 64 << 20;
/// The largest shell command or script that is parsed, in bytes.
pub const MAX_COMMAND: usize = 4 << 20;
/// How deeply commands may nest.
pub const MAX_NESTING: usize = 64;
/// How many entries a session keeps in each channel.
pub const CHANNEL_LIMIT: usize = 1000;
