//! S3-compatible storage, set up by the usual `AWS_*` variables.

use std::{sync::Arc, time::Duration};

use object_store::{
    ClientConfigKey, ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Key},
    path::Path,
};
use url::Url;

use crate::{Error, Location, Result};

/// Each names a source of credentials. With none of them, object_store would ask the cloud's metadata address.
const SOURCES_OF_CREDENTIALS: [&[Key]; 6] = [
    &[Key::AccessKeyId],
    &[Key::SecretAccessKey],
    &[Key::WebIdentityTokenFile, Key::RoleArn],
    &[Key::ContainerCredentialsRelativeUri],
    &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
    &[Key::MetadataEndpoint],
];

#[derive(Debug, Clone)]
pub(crate) struct Bucket {
    pub(crate) store: Arc<dyn ObjectStore>,
    /// Requests go unsigned, which serves only to read a public bucket.
    pub(crate) anonymous: bool,
}

impl Bucket {
    pub(crate) fn new(url: &Url) -> Result<Self> {
        Self::configured(AmazonS3Builder::from_env(), url)
    }

    fn configured(mut builder: AmazonS3Builder, url: &Url) -> Result<Self> {
        let is_set = |key: &Key| builder.get_config_value(key).is_some();
        let anonymous = !SOURCES_OF_CREDENTIALS.iter().any(|keys| keys.iter().all(is_set));
        let endpoint = builder.get_config_value(&Key::S3Endpoint).or_else(|| builder.get_config_value(&Key::Endpoint));
        if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
            builder = builder.with_allow_http(true);
        }
        if anonymous {
            // Fixed credentials, which are never used, leave no path on which others are looked for.
            builder = builder.with_skip_signature(true).with_access_key_id("").with_secret_access_key("");
        }
        let store = builder
            .with_bucket_name(url.host_str().unwrap_or_default())
            .with_config(Key::Client(ClientConfigKey::Timeout), "10m")
            .with_retry(RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(120), ..Default::default() })
            .build();
        Ok(Self {
            store: Arc::new(store.map_err(|error| Error::read(Location::Bucket(url.clone()), error))?),
            anonymous,
        })
    }
}

/// The key of the object at an `s3://` URL.
pub(crate) fn key(url: &Url) -> Path {
    Path::from_url_path(url.path()).unwrap_or_else(|_| url.path().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The description of the client, which names where it would get credentials. Nothing is sent.
    fn client(settings: &[Key]) -> String {
        let builder = settings
            .iter()
            .fold(AmazonS3Builder::new(), |builder, key| builder.with_config(*key, "http://127.0.0.1:1"));
        format!("{:?}", Bucket::configured(builder, &"s3://example".parse().unwrap()).unwrap())
    }

    #[test]
    fn the_metadata_address_is_asked_only_when_it_is_set() {
        for settings in [&[][..], &[Key::Endpoint], &[Key::RoleArn], &[Key::Token], &[Key::ContainerCredentialsFullUri]]
        {
            assert!(client(settings).contains("StaticCredentialProvider"), "{settings:?}");
        }
        assert!(client(&[Key::MetadataEndpoint]).contains("InstanceCredentialProvider"));
    }
}
