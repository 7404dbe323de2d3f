//! What a user can choose.

use std::{path::PathBuf, time::Duration};

/// What makes the containers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Backend {
    /// The first of the others that works.
    Auto,
    /// Namespaces around the machine's own Node.js and Python. It needs no daemon and no image.
    Bubblewrap,
    /// podman, with an image.
    Podman,
    /// Docker, with an image.
    Docker,
}

impl Backend {
    /// The back ends that this choice allows, best first.
    pub(crate) fn candidates(self) -> Vec<Self> {
        if self == Self::Auto { vec![Self::Bubblewrap, Self::Podman, Self::Docker] } else { vec![self] }
    }
}

/// How to set up a [`Sandbox`](crate::Sandbox).
#[derive(Debug, Clone)]
pub struct Settings {
    /// The folder for downloads and installed versions. It is made if need be, and processes may share it.
    pub cache: PathBuf,
    /// The size in bytes past which the downloads are thrown away.
    pub cache_size: u64,
    /// What makes the containers.
    pub backend: Backend,
    /// The image for podman or Docker. It is never pulled.
    pub image: String,
    /// The OCI runtime for the run stage. Without one: gVisor if it works, else the engine's own, else runc.
    pub oci_runtime: Option<String>,
    /// The memory of one running server, in bytes.
    pub memory: u64,
    /// The time that one launch has to list its tools.
    pub timeout: Duration,
}

impl Settings {
    /// The image that the project's Containerfile is built as.
    pub const IMAGE: &str = "localhost/tooltrail-sandbox";

    /// The defaults, with `cache` as the folder.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            cache_size: 4 << 30,
            backend: Backend::Auto,
            image: Self::IMAGE.to_owned(),
            oci_runtime: None,
            memory: 1 << 30,
            timeout: Duration::from_secs(30),
        }
    }
}
