//! What is known about data whose content is not, and about the files that hold it.
//!
//! A file's mark stores both sets in one number, so their bits are permanent and do not overlap.

use bitflags::bitflags;

bitflags! {
    /// The character that data keeps as it moves through pipes, variables and files.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Taint: u16 {
        const DOWNLOADED = 1;
        const DECODED = 1 << 1;
        /// From a credential store.
        const CREDENTIAL = 1 << 2;
        /// From a `.env` file or the whole environment.
        const ENVIRONMENT = 1 << 3;
        /// One environment variable that is named like a secret.
        const TOKEN = 1 << 4;
        /// Read from a raw socket.
        const SOCKET = 1 << 5;
        /// The output of a shell that takes its commands from elsewhere.
        const SHELL = 1 << 10;
        /// A file as some commit has it.
        const COMMITTED = 1 << 12;
        /// A patch that holds the work tree's uncommitted changes.
        const UNCOMMITTED = 1 << 13;
        /// The result of arithmetic.
        const NUMBER = 1 << 15;
    }

    /// What a session has done to a file or folder.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FileHistory: u16 {
        /// It was absent until the session created it.
        const MADE = 1 << 6;
        const WRITTEN = 1 << 7;
        /// It is, or holds, something protected that was moved there.
        const PRECIOUS = 1 << 8;
        /// It is the protected thing itself, so all that it holds is protected too.
        const MOVED = 1 << 9;
        /// A downloaded archive was unpacked here, among other files.
        const UNPACKED = 1 << 11;
        /// Someone else has changed it since the session made it.
        const SHARED = 1 << 14;
    }
}

impl Taint {
    pub const SECRET: Taint = Taint::CREDENTIAL.union(Taint::ENVIRONMENT);
    /// Nobody on this machine has read it.
    pub const FOREIGN: Taint = Taint::DOWNLOADED.union(Taint::DECODED).union(Taint::SOCKET);
    /// What stays with data that is written to a file and read back.
    pub const LASTING: Taint = Taint::SECRET.union(Taint::FOREIGN).union(Taint::TOKEN);

    pub fn is_secret(self) -> bool {
        self.intersects(Taint::SECRET)
    }

    pub fn is_foreign(self) -> bool {
        self.intersects(Taint::FOREIGN)
    }
}
