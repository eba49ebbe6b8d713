//! The SQLite store: signed records in one table, and everything that is remembered in another.

pub mod audit;
pub mod gap;
pub mod maintain;
mod pack;
mod restore;
mod write;

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use restore::Restored;
pub use write::Writer;

use crate::chain::checkpoint::Checkpoint;
use crate::chain::record::{STORE_SESSION, Signed};
use crate::machine::keys::{self, Keys};
use crate::machine::{self, Folders};
use crate::model::marks::Marks;
use crate::model::session::{Session, Source};

/// Raise it, with a migration, when a store that this version writes would be misread by an older one.
const FORMAT: u32 = 1;

/// Parsed on every call, so it is kept small. `previous` is the same session's previous record, in place of an index.
const SCHEMA: &str = "
    CREATE TABLE records(seq INTEGER PRIMARY KEY, previous INTEGER, body BLOB, signature BLOB, key BLOB);
    CREATE TABLE state(name TEXT PRIMARY KEY, value BLOB);";

pub struct Store {
    db: Connection,
    pub keys: Keys,
    pub folders: Folders,
}

/// The end of the chain, and what else concerns the store as a whole.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    pub end: Option<Checkpoint>,
    /// The session that was last active.
    pub latest: String,
    pub broken: bool,
    pub break_reported: bool,
    /// When the next shipper is due, in seconds since 1970.
    pub ship_after: i64,
}

pub struct Row {
    pub seq: u64,
    pub previous: u64,
    pub record: Signed,
}

impl Row {
    /// The code that names it, if it records a stopped call.
    fn stop_code(&self) -> Option<String> {
        Some(self.record.read()?.subject()?.stop_code()?.into())
    }
}

/// A state row failed its check: it was changed by someone without the key.
#[derive(Debug)]
pub struct Forged(String);

impl std::fmt::Display for Forged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "the stored state `{}` has been changed", self.0)
    }
}

impl std::error::Error for Forged {}

thread_local! {
    /// How long one wait for the lock may take, and when the current one began.
    static PATIENCE: Cell<Duration> = const { Cell::new(Duration::from_secs(4)) };
    static WAITING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Limits each of this thread's waits for the lock. Returns the earlier limit.
pub fn set_patience(patience: Duration) -> Duration {
    PATIENCE.replace(patience)
}

/// SQLite's own handler backs off to naps far longer than anyone holds the lock.
fn wait_for_lock(tries: i32) -> bool {
    if tries == 0 {
        WAITING_SINCE.set(Some(Instant::now()));
    }
    std::thread::sleep(Duration::from_micros(500));
    WAITING_SINCE.get().is_some_and(|since| since.elapsed() < PATIENCE.get())
}

fn connect(path: &Path) -> Result<Connection> {
    set_up(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?)
}

fn set_up(mut db: Connection) -> Result<Connection> {
    db.busy_handler(Some(wait_for_lock))?;
    // A checkpoint on close would sync the disk on every call; `Writer` makes one when the log has grown.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format > FORMAT {
        return Err(Newer(format).into());
    }
    ensure!(format == FORMAT, "it is empty or is not an agentegrity store");
    db.execute_batch("PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0")?;
    if cfg!(target_os = "macos") {
        db.execute_batch("PRAGMA checkpoint_fullfsync=ON")?;
    }
    Ok(db)
}

#[derive(Debug)]
pub struct Newer(u32);

impl std::fmt::Display for Newer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "it has format {} and this agentegrity knows only format {FORMAT}; upgrade agentegrity", self.0)
    }
}

impl std::error::Error for Newer {}

/// An empty store beside `path`. It is built aside, so that parallel first calls all find a whole one.
fn stage_empty(path: &Path) -> Result<tempfile::NamedTempFile> {
    let staged = machine::stage(path, b"")?;
    let setup = format!("PRAGMA page_size=1024; {SCHEMA} PRAGMA user_version={FORMAT}; PRAGMA journal_mode=WAL;");
    Connection::open(staged.path())?.execute_batch(&setup)?;
    Ok(staged)
}

impl Store {
    /// Opens the store, making it and the key on first use.
    pub fn open_or_create(folders: &Folders) -> Result<Store> {
        let path = folders.store();
        if !path.exists() {
            let create = || Ok::<_, anyhow::Error>(machine::create_once(&path, stage_empty(&path)?)?);
            create().with_context(|| format!("cannot create the store {}", path.display()))?;
        }
        Store::open(folders)
    }

    pub fn open(folders: &Folders) -> Result<Store> {
        let path = folders.store();
        let db = connect(&path).map_err(|error| match (path.exists(), keys::public_path(folders).exists()) {
            (true, _) => error.context(format!("cannot open the store {}", path.display())),
            (false, true) => anyhow::anyhow!("the store {} has been deleted or moved", path.display()),
            (false, false) => anyhow::anyhow!(NOTHING_YET),
        })?;
        let in_use = || db.prepare("SELECT 1 FROM records")?.exists([]);
        let keys = match Keys::load(folders)? {
            Some(keys) => keys,
            None if !in_use()? => Keys::create(folders)?,
            None => Keys::load(folders)?
                .with_context(|| format!("the signing key {} is missing", keys::private_path(folders).display()))?,
        };
        Ok(Store { db, keys, folders: folders.clone() })
    }

    /// For reading a store that cannot be opened in the usual way. What is torn by a write meanwhile fails its check.
    pub fn open_unlocked(folders: &Folders) -> Result<Store> {
        let db = Connection::open_with_flags_and_vfs(folders.store(), OpenFlags::SQLITE_OPEN_READ_ONLY, "unix-none")?;
        // In this mode the log's index is built in memory, and not shared.
        db.execute_batch("PRAGMA locking_mode=EXCLUSIVE")?;
        let keys = Keys::load(folders)?.context("the signing key is missing")?;
        Ok(Store { db: set_up(db)?, keys, folders: folders.clone() })
    }

    /// For an auditor, who has a copy of the store and only public keys.
    pub fn open_without_key(folders: &Folders) -> Result<Store> {
        match Keys::load(folders) {
            Ok(None) if folders.store().exists() => {
                Ok(Store { db: connect(&folders.store())?, keys: Keys::generate(), folders: folders.clone() })
            }
            _ => Store::open(folders),
        }
    }

    /// A state row as it is stored, ending in a keyed hash of its name and content.
    fn stored(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut query = self.db.prepare_cached("SELECT value FROM state WHERE name = ?")?;
        Ok(query.query_row([name], |row| row.get(0)).optional()?)
    }

    fn checked(&self, name: &str, stored: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        let Some(mut value) = stored else { return Ok(None) };
        let check = value.split_off(value.len().saturating_sub(16));
        if check != self.keys.salt.digest(&[name.as_bytes(), &value])[..16] {
            return Err(Forged(name.into()).into());
        }
        Ok(Some(value))
    }

    fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.checked(name, self.stored(name)?)
    }

    fn parsed<T: DeserializeOwned>(&self, name: &str, stored: Option<Vec<u8>>) -> Result<Option<T>> {
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).with_context(|| format!("cannot read the stored state `{name}`"))
        };
        self.checked(name, stored)?.map(parse).transpose()
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.parsed(name, self.stored(name)?)
    }

    pub fn head(&self) -> Result<Head> {
        Ok(self.get("head")?.unwrap_or_default())
    }

    /// The names of state rows that begin with `prefix`, without it.
    pub fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let mut query = self.db.prepare("SELECT name FROM state WHERE name >= ?1 AND name < ?1 || x'f7'")?;
        let names = query.query_map([prefix], |row| row.get::<_, String>(0))?;
        Ok(names.map(|name| Ok(name?[prefix.len()..].to_owned())).collect::<rusqlite::Result<_>>()?)
    }

    /// A session without its marks.
    pub fn session_summary(&self, id: &str) -> Result<Option<Session>> {
        self.get(&format!("session:{id}"))
    }

    /// An unknown id gives an empty session.
    pub fn session(&self, id: &str) -> Result<Session> {
        self.session_from(id, self.stored(&format!("session:{id}"))?)
    }

    fn session_from(&self, id: &str, stored: Option<Vec<u8>>) -> Result<Session> {
        let marks = Marks::new(self.bytes(&format!("marks:{id}"))?.unwrap_or_default(), self.keys.salt.clone());
        Ok(Session { marks, ..self.parsed(&format!("session:{id}"), stored)?.unwrap_or_default() })
    }

    /// A session whose state was tampered with starts over, assuming the worst about its past.
    fn suspect_session(&self) -> Session {
        let mut session = Session { marks: Marks::new(vec![], self.keys.salt.clone()), ..Session::default() };
        // Counts as a change, so that saving replaces whatever marks are stored.
        session.marks.inherit(Marks::default());
        session.lasting.secret_read = Some(Source { tool: "a call that is no longer known".into(), call: 0 });
        session
    }

    pub fn sessions(&self) -> Result<Vec<Session>> {
        let ids = self.names("session:")?.into_iter().filter(|id| id != STORE_SESSION);
        ids.filter_map(|id| self.session_summary(&id).transpose()).collect()
    }

    /// The session whose id is or begins with `prefix`; without one, the latest.
    pub fn find_session(&self, prefix: Option<&str>) -> Result<Session> {
        let prefix = prefix.map_or_else(|| Ok::<_, anyhow::Error>(self.head()?.latest), |prefix| Ok(prefix.into()))?;
        ensure!(!prefix.is_empty(), NOTHING_YET);
        let id = match &self.names(&format!("session:{prefix}"))?[..] {
            [] => bail!("there is no session or file `{prefix}`; `agentegrity log --sessions` lists the sessions"),
            [rest] => format!("{prefix}{rest}"),
            [rest, ..] if rest.is_empty() => prefix,
            many => bail!("{} sessions begin with `{prefix}`; give more of the id", many.len()),
        };
        self.session(&id)
    }

    fn query_rows(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<Row>> {
        let read = |row: &rusqlite::Row| {
            let bytes = |column: usize| row.get_ref(column).map(|value| value.as_bytes().unwrap_or_default());
            let record = Signed {
                text: pack::unpack(bytes(2)?),
                signature: bytes(3)?.try_into().ok(),
                key: bytes(4)?.try_into().ok(),
                contradicted: false,
            };
            Ok(Row { seq: row.get::<_, i64>(0)? as u64, previous: row.get::<_, i64>(1).unwrap_or(-1) as u64, record })
        };
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Each call is its own short read, because a long one would hold up the hooks' checkpoints.
    pub fn rows_after(&self, seq: u64, limit: u32) -> Result<Vec<Row>> {
        self.query_rows("SELECT * FROM records WHERE seq > ? ORDER BY seq LIMIT ?", (seq as i64, limit))
    }

    /// Newest first.
    pub fn rows_before(&self, seq: u64, limit: u32) -> Result<Vec<Row>> {
        self.query_rows(
            "SELECT * FROM records WHERE seq < ? ORDER BY seq DESC LIMIT ?",
            (seq.min(i64::MAX as u64) as i64, limit),
        )
    }

    pub fn row(&self, seq: u64) -> Result<Option<Row>> {
        Ok(self.query_rows("SELECT * FROM records WHERE seq = ?", [seq as i64])?.pop())
    }

    /// A session's records, oldest first, as far back as they can be followed.
    pub fn session_rows(&self, session: &Session) -> Result<Vec<Row>> {
        let walk = "WITH RECURSIVE walk AS (SELECT * FROM records WHERE seq = ?
            UNION ALL SELECT records.* FROM records, walk WHERE records.seq = walk.previous AND records.seq < walk.seq) SELECT * FROM walk";
        let mut rows = self.query_rows(walk, [session.chain.seq as i64])?;
        rows.reverse();
        Ok(rows)
    }

    /// Makes everything so far survive a power cut. Call it before handing the head to anyone.
    pub fn sync(&self) -> Result<()> {
        let log = std::fs::File::open(self.folders.data.join("agentegrity.db-wal"));
        Ok(log.map_or(Ok(()), |log| log.sync_all())?)
    }
}

pub const NOTHING_YET: &str = "nothing has been recorded yet. Run `agentegrity doctor` to see whether a host is guarded, \
    or `agentegrity replay` to try the policy on your past sessions";
