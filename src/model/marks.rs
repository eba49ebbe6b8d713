//! A session's memory of files, secrets and addresses, as keyed fingerprints.

use std::hash::Hasher;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use siphasher::sip::SipHasher13;

use super::CHANNEL_LIMIT;
use super::taint::{FileHistory, Taint};

/// The secret that makes fingerprints useless to anyone who has only the store.
#[derive(Clone, Default)]
pub struct Salt(pub [u8; 32]);

impl Salt {
    pub fn digest(&self, parts: &[&[u8]]) -> [u8; 32] {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes keys of any length");
        for part in parts {
            mac.update(&(part.len() as u64).to_le_bytes());
            mac.update(part);
        }
        mac.finalize().into_bytes().into()
    }

    pub fn hex_digest(&self, parts: &[&[u8]]) -> String {
        hex::encode(self.digest(parts))
    }

    /// A short fingerprint, quick enough to take of every window of a text.
    pub fn short(&self, bytes: &[u8]) -> u64 {
        let mut hasher = SipHasher13::new_with_key(&self.0.as_chunks::<16>().0[0]);
        hasher.write(bytes);
        hasher.finish()
    }
}

/// The numbers are stored, so they are permanent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// `detail` is the file's taint and history; `origin` is the tag of a rule that running it would break.
    File = 0,
    /// `origin` is the tag of the service that issued it.
    Secret = 1,
    /// Named by the user.
    Named = 2,
    /// An address from outside text. `detail` indexes the session's sources.
    Outside = 3,
    /// A word from suspect text. `detail` indexes the session's sources.
    Suspect = 4,
    /// A host that the user approved, or that a `.env` file names beside its secrets.
    Cleared = 5,
    /// A file that the session made. `origin` is a fingerprint of its state when the session last wrote it.
    Stamp = 6,
}

impl Channel {
    pub fn name(self) -> &'static str {
        match self {
            Channel::File => "files",
            Channel::Secret => "secrets",
            Channel::Named => "named_targets",
            Channel::Outside => "outside_targets",
            Channel::Suspect => "suspect_targets",
            Channel::Cleared => "cleared_hosts",
            Channel::Stamp => "file_stamps",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// The number of the call that made it.
    pub call: u32,
    pub detail: u16,
    pub origin: u32,
}

/// For marks in [`Channel::File`].
impl Mark {
    pub fn of_file(call: u32, taint: Taint, history: FileHistory, rule: u32) -> Mark {
        Mark { call, detail: taint.bits() | history.bits(), origin: rule }
    }

    pub fn taint(self) -> Taint {
        Taint::from_bits_truncate(self.detail)
    }

    pub fn history(self) -> FileHistory {
        FileHistory::from_bits_truncate(self.detail)
    }
}

const ENTRY: usize = 18;

/// Fixed-size entries sorted by key, so the stored bytes are searched without being parsed.
/// The first byte of a key is its channel.
#[derive(Clone, Default)]
pub struct Marks {
    bytes: Vec<u8>,
    salt: Salt,
    changed: bool,
    overflowed: Vec<Channel>,
}

impl Marks {
    pub fn new(bytes: Vec<u8>, salt: Salt) -> Self {
        Marks { bytes, salt, changed: false, overflowed: vec![] }
    }

    pub fn salt(&self) -> &Salt {
        &self.salt
    }

    /// The bytes to store, if they have changed.
    pub fn to_store(&self) -> Option<&[u8]> {
        self.changed.then_some(&self.bytes)
    }

    pub fn inherit(&mut self, parent: Marks) {
        self.bytes = parent.bytes;
        self.changed = true;
    }

    /// The entries that `earlier` lacks or holds otherwise, in their stored form.
    pub fn changes_since(&self, earlier: &Marks) -> Vec<u8> {
        let is_new = |entry: &&[u8; ENTRY]| earlier.entries().binary_search(entry).is_err();
        self.entries().iter().filter(is_new).flatten().copied().collect()
    }

    /// Takes on [changes](Marks::changes_since) that nothing vouches for, so only what makes the guard more careful.
    pub fn absorb(&mut self, changes: &[u8]) {
        for entry in changes.as_chunks::<ENTRY>().0 {
            let cautious = [Channel::File, Channel::Secret, Channel::Outside, Channel::Suspect];
            let Some(channel) = cautious.into_iter().find(|channel| *channel as u8 == entry[0]) else { continue };
            let key = entry.as_chunks::<8>().0[0];
            let known = self.find(&key).ok().map(|index| decode(&self.entries()[index]));
            let mut mark = decode(entry);
            if channel == Channel::File {
                mark.detail = (mark.detail & !FileHistory::MADE.bits()) | known.map_or(0, |known| known.detail);
            }
            if channel == Channel::File || known.is_none() {
                self.put(channel, key, mark);
            }
        }
    }

    /// The channels that have dropped an entry since this was last asked.
    pub fn take_overflows(&mut self) -> Vec<Channel> {
        std::mem::take(&mut self.overflowed)
    }

    /// A name as a number that fits in [`Mark::origin`]; never zero.
    pub fn tag(&self, name: &str) -> u32 {
        self.salt.short(name.as_bytes()) as u32 | 1
    }

    pub fn is_empty(&self, channel: Channel) -> bool {
        self.range(channel).is_empty()
    }

    pub fn get(&self, channel: Channel, name: impl AsRef<[u8]>) -> Option<Mark> {
        let index = self.find(&self.key(channel, name.as_ref())).ok()?;
        Some(decode(&self.entries()[index]))
    }

    pub fn set(&mut self, channel: Channel, name: impl AsRef<[u8]>, mark: Mark) {
        self.put(channel, self.key(channel, name.as_ref()), mark);
    }

    fn put(&mut self, channel: Channel, key: [u8; 8], mark: Mark) {
        let entry =
            [&key[..], &mark.call.to_le_bytes(), &mark.detail.to_le_bytes(), &mark.origin.to_le_bytes()].concat();
        if self.find(&key).is_err() {
            self.make_room(channel);
        }
        let replaced = self.find(&key).map_or_else(|index| index..index, |index| index..index + 1);
        self.bytes.splice(replaced.start * ENTRY..replaced.end * ENTRY, entry);
        self.changed = true;
    }

    /// Keeps the first sighting.
    pub fn add(&mut self, channel: Channel, name: impl AsRef<[u8]>, mark: Mark) {
        if self.get(channel, &name).is_none() {
            self.set(channel, name, mark);
        }
    }

    fn make_room(&mut self, channel: Channel) {
        let range = self.range(channel);
        if range.len() < CHANNEL_LIMIT {
            return;
        }
        if let Some(oldest) = range.min_by_key(|&index| decode(&self.entries()[index]).call) {
            self.bytes.drain(oldest * ENTRY..(oldest + 1) * ENTRY);
        }
        if !self.overflowed.contains(&channel) {
            self.overflowed.push(channel);
        }
    }

    fn entries(&self) -> &[[u8; ENTRY]] {
        self.bytes.as_chunks().0
    }

    fn range(&self, channel: Channel) -> std::ops::Range<usize> {
        let start = |channel: u8| self.entries().partition_point(|entry| entry[0] < channel);
        start(channel as u8)..start(channel as u8 + 1)
    }

    fn key(&self, channel: Channel, name: &[u8]) -> [u8; 8] {
        let mut key = self.salt.short(name).to_be_bytes();
        key[0] = channel as u8;
        key
    }

    fn find(&self, key: &[u8; 8]) -> Result<usize, usize> {
        self.entries().binary_search_by(|entry| entry[..8].cmp(key))
    }
}

fn decode(&[.., c0, c1, c2, c3, d0, d1, o0, o1, o2, o3]: &[u8; ENTRY]) -> Mark {
    Mark {
        call: u32::from_le_bytes([c0, c1, c2, c3]),
        detail: u16::from_le_bytes([d0, d1]),
        origin: u32::from_le_bytes([o0, o1, o2, o3]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_channel_drops_its_oldest_entry_and_no_other_channels() {
        let mut marks = Marks::default();
        marks.set(Channel::Secret, "first", Mark::default());
        for call in 0..=CHANNEL_LIMIT as u32 {
            marks.set(Channel::File, call.to_string(), Mark { call, detail: 7, origin: 9 });
        }
        assert_eq!(marks.get(Channel::File, "0"), None);
        assert_eq!(marks.get(Channel::File, "1000"), Some(Mark { call: 1000, detail: 7, origin: 9 }));
        assert!(marks.get(Channel::Secret, "first").is_some());
        assert_eq!(marks.take_overflows(), [Channel::File]);
    }
}
