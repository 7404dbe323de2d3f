//! Reading and writing the guard's files.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The format of pins, lock files and receipts.
const FORMAT: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 20;

/// A file that could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    /// Which.
    pub path: PathBuf,
    /// Why.
    pub problem: Problem,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is past the limit of size.
    #[error("larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// It is not what it should be.
    #[error("{0}")]
    Invalid(String),
    /// A later release wrote it.
    #[error("it has format {0}, and this tooltrail reads only format {FORMAT}; upgrade tooltrail")]
    Newer(u32),
}

impl FileError {
    pub(crate) fn new(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn invalid(path: &Path, why: impl ToString) -> Self {
        Self::new(path, Problem::Invalid(why.to_string()))
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(&self.problem, Problem::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

/// None in place of the error for a file that is not there.
pub(crate) fn if_present<T>(read: Result<T, FileError>) -> Result<Option<T>, FileError> {
    match read {
        Err(error) if error.is_absent() => Ok(None),
        read => read.map(Some),
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    let read = || {
        let mut text = String::new();
        let mut file = File::open(path)?.take(MAX_FILE_BYTES + 1);
        DecodeReaderBytesBuilder::new().strip_bom(true).build(&mut file).read_to_string(&mut text)?;
        if file.limit() == 0 { Err(Problem::TooLarge) } else { Ok(text) }
    };
    read().map_err(|problem| FileError::new(path, problem))
}

/// Reads a file that [`write_versioned`] wrote. `what` is its kind, such as "a pin".
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, FileError> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let text = read_text(path)?;
    let invalid = |error| FileError::invalid(path, format_args!("not {what}: {error}"));
    match serde_json::from_str::<Head>(&text).map_err(invalid)?.format {
        ..=FORMAT => serde_json::from_str(&text).map_err(invalid),
        newer => Err(FileError::new(path, Problem::Newer(newer))),
    }
}

/// Who may read a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readers {
    Owner = 0o600,
    Anyone = 0o644,
}

/// Replaces the file in one step, so that a reader never meets half of it.
pub(crate) fn write_versioned(path: &Path, content: &impl Serialize, readers: Readers) -> Result<(), FileError> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        content: T,
    }
    let write = || -> io::Result<()> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(readers as u32)).tempfile_in(folder)?;
        let text = serde_json::to_string_pretty(&Versioned { format: FORMAT, content })? + "\n";
        file.write_all(text.as_bytes())?;
        // An approval has to outlast a crash. A receipt is rewritten between a client's calls, which must not wait.
        if readers == Readers::Owner {
            file.as_file().sync_data()?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| FileError::new(path, error))
}

/// The JSON files in a folder, by name. A folder that is not there has none.
pub(crate) fn json_files(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        if_present(listed.map_err(|error| FileError::new(folder, error)))?.unwrap_or_default();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}
