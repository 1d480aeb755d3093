//! The master key, what is derived from it, and each session's key.

use std::{fmt, str::FromStr};

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::{Error, Principal, Result};

pub(crate) type Digest = [u8; 32];

/// The key that every other key is derived from or wrapped by. It parses from 64 hex digits.
#[derive(Clone)]
pub struct MasterKey([u8; 32]);

impl From<[u8; 32]> for MasterKey {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for MasterKey {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map_err(|_| "the secret key must be 64 hex digits")?;
        Ok(Self(bytes))
    }
}

impl fmt::Debug for MasterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MasterKey(..)")
    }
}

/// One key for each use of the master key.
pub(crate) struct Keys {
    pub chain: [u8; 32],
    check: Digest,
    marks: [u8; 32],
    principals: [u8; 32],
    wrapping: [u8; 32],
}

impl Keys {
    pub fn derive(master: &MasterKey) -> Self {
        Self {
            chain: blake3::derive_key("sluicegate 1 audit chain", &master.0),
            check: blake3::derive_key("sluicegate 1 key check", &master.0),
            marks: blake3::derive_key("sluicegate 1 mark index", &master.0),
            principals: blake3::derive_key("sluicegate 1 principal index", &master.0),
            wrapping: blake3::derive_key("sluicegate 1 key wrapping", &master.0),
        }
    }

    /// Tells master keys apart without revealing them.
    pub fn check(&self) -> Vec<u8> {
        self.check.to_vec()
    }

    pub fn mark(&self, owner: &str, mark: sluicegate_api::ids::Digest) -> Vec<u8> {
        digest(&self.marks, &[owner.as_bytes(), &mark.to_bytes()]).to_vec()
    }

    pub fn principal(&self, principal: &Principal) -> Vec<u8> {
        digest(&self.principals, &[principal.tenant_id.as_bytes(), principal.user_id.as_bytes()]).to_vec()
    }

    pub fn wrap(&self, session: &str, key: &SessionKey) -> Vec<u8> {
        self.wrapper(session).encrypt(Place::Key, &key.0)
    }

    pub fn unwrap(&self, session: &str, wrapped: Vec<u8>) -> Result<SessionKey> {
        let key = self.wrapper(session).decrypt(Place::Key, wrapped)?;
        key.try_into().map(SessionKey).map_err(|_| Error::Damaged("a session key has the wrong length"))
    }

    /// A wrapping key for each session ties its key, and so all its ciphertexts, to its id.
    fn wrapper(&self, session: &str) -> Cipher {
        Cipher::new(&digest(&self.wrapping, &[session.as_bytes()]))
    }
}

pub(crate) struct SessionKey([u8; 32]);

impl SessionKey {
    pub fn generate() -> Self {
        Self(random())
    }

    pub fn digest_key(&self) -> [u8; 32] {
        digest(&self.0, &[b"digests"])
    }

    pub fn cipher(&self) -> Cipher {
        Cipher::new(&digest(&self.0, &[b"content"]))
    }
}

/// Where a ciphertext belongs. One that is moved anywhere else does not decrypt.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Key,
    Event { seq: i64 },
    Snapshot { chain: &'a Digest },
    VariableMeta { id: &'a str },
    Variable { id: &'a str },
    Approval { id: &'a str },
    Part { upload: i64, part: i64 },
}

impl Place<'_> {
    fn aad(self) -> Aad<Vec<u8>> {
        Aad::from(match self {
            Self::Key => b"k".to_vec(),
            Self::Event { seq } => [b"e".as_slice(), &seq.to_le_bytes()].concat(),
            Self::Snapshot { chain } => [b"s".as_slice(), chain].concat(),
            Self::VariableMeta { id } => [b"m", id.as_bytes()].concat(),
            Self::Variable { id } => [b"v", id.as_bytes()].concat(),
            Self::Approval { id } => [b"a", id.as_bytes()].concat(),
            Self::Part { upload, part } => [b"p".as_slice(), &upload.to_le_bytes(), &part.to_le_bytes()].concat(),
        })
    }
}

/// AES-256-GCM. The stored form is the ciphertext, its tag, then a random nonce.
pub(crate) struct Cipher(LessSafeKey);

impl Cipher {
    fn new(key: &[u8; 32]) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("AES-256 takes 32 bytes")))
    }

    pub fn encrypt(&self, place: Place<'_>, plain: &[u8]) -> Vec<u8> {
        let nonce = random();
        let mut stored = Vec::with_capacity(plain.len() + AES_256_GCM.tag_len() + NONCE_LEN + 1);
        stored.extend_from_slice(plain);
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), place.aad(), &mut stored)
            .expect("AES-GCM takes up to 64 GiB");
        stored.extend_from_slice(&nonce);
        stored
    }

    pub fn decrypt(&self, place: Place<'_>, mut stored: Vec<u8>) -> Result<Vec<u8>> {
        const DAMAGED: Error = Error::Damaged("a ciphertext does not decrypt");
        let (body, nonce) = stored.split_last_chunk_mut().ok_or(DAMAGED)?;
        let plain = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), place.aad(), body);
        let length = plain.map_err(|_| DAMAGED)?.len();
        stored.truncate(length);
        Ok(stored)
    }
}

/// A keyed hash of fields, each behind its length so that no two lists hash alike.
pub(crate) fn digest(key: &[u8; 32], fields: &[&[u8]]) -> Digest {
    let mut hasher = blake3::Hasher::new_keyed(key);
    for field in fields {
        hasher.update(&(field.len() as u64).to_le_bytes()).update(field);
    }
    hasher.finalize().into()
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}
