//! Reading, writing, copying and deleting: the effects that every tool and language comes down to.

mod archives;
mod catalogue;
mod change;
mod locate;
mod loss;
mod ownership;
mod read;
mod rebuilt;
mod roles;
mod unsaved;

use std::cell::{OnceCell, RefCell};

pub use catalogue::is_device;
pub use ownership::stamp;
pub use read::SAMPLE_SECRET;
pub use rebuilt::is_cache;
pub use roles::Purpose;
pub use unsaved::Sweep;

/// Answers that cost a look at the disk or the store, and that no path through the call changes.
#[derive(Default)]
pub struct Lookups {
    projects: OnceCell<Vec<String>>,
    own_places: OnceCell<Vec<roles::ProtectedPlace>>,
    linked_to_read: OnceCell<Vec<roles::ProtectedPlace>>,
    linked_to_change: OnceCell<Vec<roles::ProtectedPlace>>,
    calls: RefCell<Option<ownership::PastCalls>>,
    /// The paths that the latest `git diff` was about.
    pub diffed: Vec<crate::model::file_path::FilePath>,
}
