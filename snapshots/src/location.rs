//! Where snapshots are.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Serialize, Serializer};
use url::Url;

use crate::{Error, MANIFEST, Result, index::LATEST};

/// A folder, an `http(s)://` URL or an `s3://` prefix.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    /// On this machine.
    Folder(PathBuf),
    /// On any web host.
    Web(Url),
    /// In S3-compatible storage.
    Bucket(Url),
}

impl Location {
    /// Its path, if it is on this machine.
    pub fn as_folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(path) => Some(path),
            Self::Web(_) | Self::Bucket(_) => None,
        }
    }

    /// What is at a relative path below it.
    pub fn join(&self, relative: &str) -> Self {
        self.edit(|path| path.join(relative), |segments| _ = segments.extend(relative.split('/')))
    }

    pub(crate) fn parent(&self) -> Self {
        self.edit(|path| path.join(".."), |segments| _ = segments.pop())
    }

    pub(crate) fn last_segment(&self) -> Option<&str> {
        match self {
            Self::Folder(path) => path.file_name()?.to_str(),
            Self::Web(url) | Self::Bucket(url) => url.path_segments()?.rfind(|segment| !segment.is_empty()),
        }
    }

    fn edit(&self, of_path: impl Fn(&Path) -> PathBuf, of_url: impl Fn(&mut url::PathSegmentsMut<'_>)) -> Self {
        let mut edited = self.clone();
        match &mut edited {
            Self::Folder(path) => *path = of_path(path),
            Self::Web(url) | Self::Bucket(url) => {
                of_url(url.path_segments_mut().expect("the URL has a host").pop_if_empty());
            }
        }
        edited
    }
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self::Folder(path)
    }
}

impl FromStr for Location {
    type Err = Error;

    /// The address of a `manifest.json` or `latest.json` stands for the folder that it is in.
    fn from_str(text: &str) -> Result<Self> {
        let invalid = |why: &str| Error::Location(format!("{why}; give a folder, or an https:// or s3:// address"));
        let location = if text.is_empty() {
            return Err(invalid("the location is empty"));
        } else if text.contains("://") {
            let url = Url::parse(text.trim()).map_err(|error| invalid(&error.to_string()))?;
            match url.scheme() {
                "file" => Self::Folder(url.to_file_path().map_err(|()| invalid("the file is on another host"))?),
                _ if !url.has_host() => return Err(invalid("the address has no host or bucket")),
                "http" | "https" => Self::Web(url),
                "s3" => Self::Bucket(url),
                other => return Err(invalid(&format!("`{other}://` is not supported"))),
            }
        } else {
            Self::Folder(text.into())
        };
        Ok(match location.last_segment() {
            Some(MANIFEST | LATEST) => {
                let folder =
                    |path: &Path| path.parent().filter(|folder| *folder != "").unwrap_or(Path::new(".")).to_owned();
                location.edit(folder, |segments| _ = segments.pop())
            }
            _ => location,
        })
    }
}

/// Without any credentials that a URL has.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Web(url) | Self::Bucket(url) => tooltrail_records::without_credentials(url).fmt(formatter),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_pointer_stands_for_its_folder() {
        for (text, file) in [
            ("https://example.org/a/latest.json", "https://example.org/a/x/y"),
            ("https://example.org", "https://example.org/x/y"),
            ("s3://bucket", "s3://bucket/x/y"),
            ("S3://bucket/a/", "s3://bucket/a/x/y"),
            ("file:///my%20data", "/my data/x/y"),
            ("data/manifest.json", "data/x/y"),
            ("manifest.json", "./x/y"),
        ] {
            assert_eq!(text.parse::<Location>().unwrap().join("x/y").to_string(), file);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_refused_or_can_be_joined(text in "(https?://|s3://|file://|s3:|x://)?[a-c/:@.%?# é]{0,12}(/latest.json)?") {
            if let Ok(location) = text.parse::<Location>() {
                let file = location.parent().join("parts/x");
                prop_assert_eq!(file.last_segment(), Some("x"));
            }
        }
    }
}
