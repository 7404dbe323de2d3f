//! The jobs of `deploy/kubernetes.yaml`, as local processes on empty disks.

use std::{collections::BTreeMap, fs, process::Command};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use super::World;
use crate::{
    bucket::{Bucket, without_cloud},
    support::Tracker,
};

type Variables = BTreeMap<String, String>;

fn manifests() -> Vec<Value> {
    let to_json = "import json, sys, yaml; json.dump(list(yaml.safe_load_all(open(sys.argv[1]))), sys.stdout)";
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/kubernetes.yaml");
    serde_json::from_slice(&Command::new("python3").args(["-c", to_json, file]).assert().success().get_output().stdout)
        .unwrap()
}

/// Does what the kubelet does for one pod of a CronJob, on a disk that is thrown away afterwards.
fn run_pod(job: &Value, index: u64, shared: &Variables) {
    let (container, disk) = (&job["template"]["spec"]["containers"][0], Tracker::new());
    let mut variables = shared.clone();
    for variable in container["env"].as_array().into_iter().flatten() {
        let field = &variable["valueFrom"]["fieldRef"]["fieldPath"];
        assert_eq!(field, "metadata.annotations['batch.kubernetes.io/job-completion-index']");
        variables.insert(variable["name"].as_str().unwrap().to_owned(), index.to_string());
    }
    let mount = container["volumeMounts"][0]["mountPath"].as_str().unwrap();
    for value in variables.values_mut().filter(|value| value.starts_with(mount)) {
        *value = disk.path(&value[1..]).display().to_string();
    }
    let words = ["command", "args"].into_iter().flat_map(|key| container[key].as_array().unwrap());
    let expand = |word: &Value| {
        let word = word.as_str().unwrap().to_owned();
        variables.iter().fold(word, |word, (name, value)| word.replace(&format!("$({name})"), value))
    };
    let words: Vec<_> = words.map(expand).collect();
    assert_eq!(words[0], "tooltrail");
    without_cloud(&mut disk.command(&[])).args(&words[1..]).envs(&variables).assert().success().stdout("").stderr("");
}

#[test]
#[ignore = "needs seaweedfs and PyYAML"]
fn shards_on_empty_disks_merge_into_one_history_under_one_key() {
    let (world, bucket, manifests) = (World::new(9), Bucket::start(), manifests());
    let key = world.tracker.json(&["publish"])["public_key"].as_str().unwrap().to_owned();
    let mut variables: Variables = serde_json::from_value(manifests[0]["data"].clone()).unwrap();
    let of_this_site = [
        ("BUCKET", bucket.url("cluster")),
        ("TOOLTRAIL_REGISTRY", world.fleet.url()),
        ("TOOLTRAIL_ALLOW_PRIVATE", "true".to_owned()),
        ("TOOLTRAIL_SIGNING_KEY", fs::read_to_string(world.tracker.path("data/signing.key")).unwrap()),
    ];
    variables.extend(of_this_site.into_iter().chain(bucket.envs()).map(|(name, value)| (name.to_owned(), value)));

    for day in 0..3 {
        world.set_day(day);
        for job in manifests[1..].iter().map(|cron_job| &cron_job["spec"]["jobTemplate"]["spec"]) {
            (0..job["completions"].as_u64().unwrap_or(1)).for_each(|index| run_pod(job, index, &variables));
        }
    }

    let public = bucket.web_url("cluster/public");
    world.tracker.ok(&["verify", &public, "--key", &key]);
    world.tracker.ok(&["import", &public, "--key", &key]);
    world.tracker.publish();
    world.assert_whole(2);
    assert_eq!(world.tracker.rows("select count(*), sum(read) from runs"), ["9,27"]);
    assert!(bucket.list("cluster/public").contains(&"cluster/public/index.html".to_owned()));
}
