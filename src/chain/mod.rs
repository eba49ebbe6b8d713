//! Records, their signatures and their verification. `docs/records.md` specifies the format.

pub mod checkpoint;
pub mod file;
pub mod json;
pub mod record;
pub mod subject;
mod typed;
pub mod verify;
