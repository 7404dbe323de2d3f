//! Minisign keys and signatures.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Cursor, Write},
    path::Path,
    str::FromStr,
};

use minisign::{KeyAlgorithm, KeyPair, SecretKey, SignatureBox};

use crate::{Error, Result, error::OnFile};

/// The key that checks a publisher's signatures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicKey(minisign::PublicKey);

/// The secret that signs snapshots.
#[derive(Clone)]
pub struct SigningKey {
    secret: SecretKey,
    public: PublicKey,
}

/// The key in a key file, or in a variable that holds the file or only its second line.
fn key_line(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').split_whitespace().next_back().unwrap_or_default()
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |_| Error::Key("this is not a minisign public key, which is 56 characters from `RW`".into());
        minisign::PublicKey::from_base64(key_line(text)).map(Self).map_err(invalid)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.to_base64())
    }
}

impl PublicKey {
    /// The text of a `minisign.pub`.
    pub(crate) fn file(&self) -> String {
        format!("untrusted comment: the key that signed this snapshot\n{self}\n")
    }

    /// The trusted comment of `signature`, if this key made it for `content`.
    pub(crate) fn check(&self, content: &[u8], signature: &[u8]) -> Option<String> {
        let signature = SignatureBox::from_string(str::from_utf8(signature).ok()?).ok()?;
        minisign::verify(&self.0, &signature, Cursor::new(content), true, false, false).ok()?;
        signature.trusted_comment().ok()
    }
}

impl SigningKey {
    /// A new Ed25519 key, which every release of minisign can check.
    pub fn generate() -> Result<Self> {
        let pair = KeyPair::generate_unencrypted_keypair(KeyAlgorithm::Ed25519).map_err(unusable)?;
        Ok(Self { secret: pair.sk, public: PublicKey(pair.pk) })
    }

    /// Reads a secret key as `minisign -G` writes it. The password is used only if the key has one.
    pub fn parse(text: &str, password: Option<String>) -> Result<Self> {
        let boxed = || format!("untrusted comment:\n{}\n", key_line(text)).into();
        let secret = match (SecretKey::from_unencrypted_box(boxed()), password) {
            (Ok(secret), _) => secret,
            (Err(_), Some(password)) => SecretKey::from_box(boxed(), Some(password)).map_err(unusable)?,
            (Err(_), None) => {
                return Err(Error::Key(
                    "it is not a minisign secret key, or it has a password that was not given".into(),
                ));
            }
        };
        let public = PublicKey(minisign::PublicKey::from_secret_key(&secret).map_err(unusable)?);
        Ok(Self { secret, public })
    }

    /// Writes the key to a file that only its owner can read. Tells whether it did: a file that is there is kept.
    pub fn save(&self, path: &Path) -> Result<bool> {
        let text = self.secret.to_box(Some("tooltrail signing key: keep it secret")).map_err(unusable)?.into_string();
        let folder = path.parent().unwrap_or(Path::new("."));
        let save = || {
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            File::open(folder)?.sync_all()
        };
        match save() {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            saved => saved.map(|()| true).writing(path),
        }
    }

    /// The key to give to readers.
    pub fn public(&self) -> &PublicKey {
        &self.public
    }

    pub(crate) fn sign(&self, content: &[u8], trusted_comment: &str) -> Result<String> {
        let comment = Some("check with: minisign -Vm SHA256SUMS -P KEY");
        let signature = minisign::sign(Some(&self.public.0), &self.secret, content, Some(trusted_comment), comment);
        Ok(signature.map_err(unusable)?.into_string())
    }
}

fn unusable(error: minisign::PError) -> Error {
    Error::Key(error.to_string())
}
