//! A project's page at an index (PEP 691 and PEP 700), as releases.

use std::{collections::BTreeMap, env::consts::ARCH, time::Duration};

use futures::TryStreamExt;
use pep440_rs::Version;
use reqwest::{Client, StatusCode, header::ACCEPT};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio_util::io::StreamReader;
use tooltrail_records::pypi_name;
use url::Url;

use crate::{Failure, Package, Reason, Release, Releases, Stage};

const LARGEST_PAGE: u64 = 64 << 20;
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(4)];

#[derive(Deserialize)]
struct Page {
    files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    filename: String,
    upload_time: Option<String>,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    /// True, or the reason.
    #[serde(default)]
    yanked: Value,
}

/// The releases at the first of `indexes` that has the package, which is the one that uv installs from.
pub async fn releases(client: &Client, indexes: &[Url], package: &Package) -> Result<Releases, Failure> {
    let failure = |reason, detail: &str| Failure::new(Stage::Index, reason, detail);
    for index in indexes {
        let url = format!("{}/{}/", index.as_str().trim_end_matches('/'), package.name());
        let mut page = fetch(client, &url).await;
        for pause in PAUSES {
            if page.is_err() {
                tokio::time::sleep(pause).await;
                page = fetch(client, &url).await;
            }
        }
        let Some(page) = page.map_err(|error| failure(Reason::IndexError, &error.detail))? else { continue };
        if page.trim_ascii_start().starts_with(b"<") {
            return Err(failure(Reason::NoReleaseTimes, "the index serves only HTML, which has no release times"));
        }
        return parse(&page, package).map_err(|error| failure(Reason::IndexError, &format!("a bad page: {error}")));
    }
    Err(failure(Reason::NotFound, "no index has this package"))
}

async fn fetch(client: &Client, url: &str) -> Result<Option<Vec<u8>>, tooltrail_protocol::Failure> {
    let response =
        client.get(url).header(ACCEPT, "application/vnd.pypi.simple.v1+json, text/html;q=0.1").send().await?;
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
        status if !status.is_success() => return Err(tooltrail_protocol::Failure::of_response(&response)),
        _ => {}
    }
    let (body, mut page) =
        (response.bytes_stream().map_err(|error| std::io::Error::other(error.without_url())), Vec::new());
    let read = StreamReader::new(body).take(LARGEST_PAGE).read_to_end(&mut page).await;
    read.map_err(|error| tooltrail_protocol::Failure::new(tooltrail_protocol::Outcome::ConnectionLost, error))?;
    Ok(Some(page))
}

fn parse(page: &[u8], package: &Package) -> serde_json::Result<Releases> {
    let mut versions = BTreeMap::<_, Vec<_>>::new();
    for file in serde_json::from_slice::<Page>(page)?.files {
        if let Some(version) = version_in(&file.filename, package.name()) {
            versions.entry(version).or_default().push(file);
        }
    }
    let mut releases = Releases::default();
    for (version, files) in versions {
        let Some(released_at) = files.iter().filter_map(|file| file.upload_time.as_ref()?.parse().ok()).min() else {
            releases.undated.push(version.to_string());
            continue;
        };
        let is_yanked = files.iter().all(|file| file.yanked == true || file.yanked.is_string());
        let likeliest = files.iter().min_by_key(|file| (unlikeliness(&file.filename), &file.filename));
        releases.published.push(Release {
            version: version.to_string(),
            released_at,
            prerelease: version.any_prerelease(),
            withdrawn: is_yanked.then_some("yanked"),
            checksum: likeliest.and_then(|file| file.hashes.get("sha256")).map(|digest| format!("sha256:{digest}")),
        });
    }
    Ok(releases)
}

/// How unlikely a file is to be the one that is installed here.
fn unlikeliness(filename: &str) -> u8 {
    match filename.strip_suffix(".whl") {
        Some(wheel) if wheel.contains("manylinux") && wheel.contains(ARCH) => 0,
        Some(wheel) if wheel.ends_with("-any") => 1,
        None => 2,
        Some(_) => 3,
    }
}

fn version_in(filename: &str, name: &str) -> Option<Version> {
    if let Some(wheel) = filename.strip_suffix(".whl") {
        return wheel.split('-').nth(1)?.parse().ok();
    }
    // In older source archives, both the name and the version can have dashes.
    let stem = [".tar.gz", ".zip"].iter().find_map(|suffix| filename.strip_suffix(suffix))?;
    let (dash, _) = stem.match_indices('-').find(|(dash, _)| pypi_name(&stem[..*dash]) == name)?;
    stem[dash + 1..].parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::Ecosystem;

    #[test]
    fn files_make_releases() {
        let page = json!({"files": [
            {"filename": "My-Tool-1.0.tar.gz", "upload-time": "2025-01-01T00:00:00Z", "hashes": {"sha256": "s"}},
            {"filename": "my_tool-1.0.0-py3-none-any.whl", "upload-time": "2025-01-02T00:00:00+00:00", "hashes": {"sha256": "w"}},
            {"filename": "my_tool-2.0rc1-py3-none-any.whl", "upload-time": "2025-02-01T00:00:00.5Z", "yanked": "broken"},
            {"filename": "my_tool-3.0-py3-none-any.whl", "upload-time": null},
            {"filename": "my_tool-0.1.win32.exe"},
        ]});
        let package = Package::new(Ecosystem::Pypi, "my-tool").unwrap();
        let Releases { published, undated, .. } = parse(page.to_string().as_bytes(), &package).unwrap();
        let [first, second] = &published[..] else { panic!("{published:?}") };
        assert_eq!(first.released_at.to_string(), "2025-01-01T00:00:00Z");
        assert_eq!((first.checksum.as_deref(), first.withdrawn, first.prerelease), (Some("sha256:w"), None, false));
        assert_eq!((second.version.as_str(), second.withdrawn, second.prerelease), ("2.0rc1", Some("yanked"), true));
        assert_eq!(undated, ["3.0"]);
    }

    proptest! {
        #[test]
        fn a_version_is_found_whatever_the_name(name in "[a-z]([-_.]?[a-zA-Z0-9]){0,6}", version in r"[1-9](\.[0-9]){0,2}(rc1|-1)?") {
            let found = version_in(&format!("{name}-{version}.tar.gz"), &pypi_name(&name));
            prop_assert_eq!(found, version.parse().ok());
        }
    }
}
