//! Commands that fetch a package and run it, such as `npx` and `uvx`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Plan, refusal};
use crate::{Ecosystem, Failure, Package, Spec, installed::Order, package::split_version};

const RUNNERS: [(&[&str], Ecosystem); 11] = [
    (&["npx"], Ecosystem::Npm),
    (&["bunx"], Ecosystem::Npm),
    (&["pnpx"], Ecosystem::Npm),
    (&["npm", "exec"], Ecosystem::Npm),
    (&["npm", "x"], Ecosystem::Npm),
    (&["bun", "x"], Ecosystem::Npm),
    (&["pnpm", "dlx"], Ecosystem::Npm),
    (&["yarn", "dlx"], Ecosystem::Npm),
    (&["uvx"], Ecosystem::Pypi),
    (&["uv", "tool", "run"], Ecosystem::Pypi),
    (&["pipx", "run"], Ecosystem::Pypi),
];

/// Options that change nothing of what is run. Any other may, as `--registry` does, and is refused.
const HARMLESS: [&str; 15] = [
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "-s",
    "--silent",
    "--bun",
    "--prefer-online",
    "--prefer-offline",
    "--ignore-scripts",
    "--no-cache",
    "--refresh",
    "--isolated",
    "--native-tls",
    "--no-progress",
];

static PYTHON_REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([\w.-]+)(\[[\w., -]*\])?(?:@([\w.!+-]+)| *([=<>~!][\w.,*+=<>~! -]+))?$").expect("it is valid")
});

/// What a runner is told to do.
pub struct Call {
    pub spec: Spec,
    pub plan: Plan,
}

/// Nothing, if `words` do not start with a runner.
pub fn parse(words: &[&str]) -> Option<Result<Call, Failure>> {
    let (runner, ecosystem) = RUNNERS.into_iter().find(|(runner, _)| words.starts_with(runner))?;
    Some(call(ecosystem, &words[runner.len()..], runner[0] == "npm"))
}

fn call(ecosystem: Ecosystem, words: &[&str], takes_dashes: bool) -> Result<Call, Failure> {
    let (mut words, mut packages, mut companions) = (words.iter().copied(), Vec::new(), Vec::new());
    let first = loop {
        let word = words.next().ok_or_else(|| refusal("it names no package"))?;
        let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
        match (option, ecosystem) {
            _ if !word.starts_with('-') => break word,
            ("-p" | "--package", Ecosystem::Npm) | ("--from" | "--spec", Ecosystem::Pypi) => packages.push(value()),
            ("-w" | "--with", Ecosystem::Pypi) => companions.push(value()),
            ("-p" | "--python" | "--loglevel", _) => _ = value(),
            _ if option == "--" || HARMLESS.contains(&option) => {}
            _ => return Err(refusal(format_args!("the sandbox cannot follow the option {option}"))),
        }
    };
    let program = (!packages.is_empty()).then(|| first.to_owned());
    let wanted = if packages.is_empty() { vec![first] } else { packages };
    let parsed = wanted.into_iter().chain(companions).map(|text| requirement(ecosystem, text));
    let parsed: Option<Vec<_>> = parsed.collect();
    let parsed = parsed.ok_or_else(|| refusal("it runs a URL, a repository or a folder, not a package of an index"))?;
    let (specs, requirements): (Vec<_>, Vec<_>) = parsed.into_iter().unzip();
    let mut args: Vec<_> = words.map(str::to_owned).collect();
    if takes_dashes && args.first().is_some_and(|first| first == "--") {
        args.remove(0);
    }
    let order = Order { package: specs[0].package.clone(), requirements, cutoff: None };
    Ok(Call { spec: specs[0].clone(), plan: Plan::Package { order, program, args } })
}

/// The package and its version if that is exact, and the same in the installer's notation.
fn requirement(ecosystem: Ecosystem, text: &str) -> Option<(Spec, String)> {
    if ecosystem == Ecosystem::Npm {
        let (name, range) = split_version(text);
        let package =
            Package::new(ecosystem, name).ok().filter(|_| !range.is_some_and(|range| range.contains([':', '/'])))?;
        let version =
            range.map(|range| range.trim_start_matches('v')).filter(|range| semver::Version::parse(range).is_ok());
        return Some((Spec { package, version: version.map(str::to_owned) }, text.to_owned()));
    }
    let parts = PYTHON_REQUIREMENT.captures(text)?;
    let part = |number| parts.get(number).map(|part| part.as_str());
    let pinned = part(3).filter(|version| *version != "latest").map(|version| format!("=={version}"));
    let range = pinned.as_deref().or(part(4)).unwrap_or_default();
    let version = range.strip_prefix("==").filter(|version| version.parse::<pep440_rs::Version>().is_ok());
    let spec = Spec { package: Package::new(ecosystem, &parts[1]).ok()?, version: version.map(str::to_owned) };
    Some((spec, format!("{}{}{range}", &parts[1], part(2).unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn summary(line: &str) -> Option<Result<String, String>> {
        let described = |Call { spec, plan }| {
            let Plan::Package { order, program, args } = plan else { unreachable!() };
            let (version, program) = (spec.version.unwrap_or_default(), program.unwrap_or_default());
            format!("{}|{version}|{}|{program}|{}", spec.package, order.requirements.join(" "), args.join(" "))
        };
        Some(parse(&line.split(' ').collect::<Vec<_>>())?.map(described).map_err(|failure| failure.detail))
    }

    #[test]
    fn runners_as_people_configure_them() {
        for (line, wanted) in [
            ("npx -y @a/b@latest --port=1 /x", "npm:@a/b||@a/b@latest||--port=1 /x"),
            ("npx --package=a@1.2.3 -y serve -y", "npm:a|1.2.3|a@1.2.3|serve|-y"),
            ("npm exec --yes a@^1 -- -x", "npm:a||a@^1||-x"),
            ("uvx --python 3.12 My_Tool@1.0 x", "pypi:my-tool|1.0|My_Tool==1.0||x"),
            ("uv tool run --with b>=2 --from a[cli]==1 go", "pypi:a|1|a[cli]==1 b>=2|go|"),
            ("pipx run a@latest", "pypi:a||a||"),
        ] {
            assert_eq!(summary(line), Some(Ok(wanted.to_owned())));
        }
        assert_eq!(summary("node npx"), None);
    }

    #[test]
    fn what_would_run_something_else_is_refused() {
        for line in [
            "npx -y",
            "npx --registry http://a.test a",
            "npx user/repo",
            "npx a@github:b/c",
            "npx ./a",
            "uvx --from git+https://a.test a",
        ] {
            assert!(matches!(summary(line), Some(Err(_))), "{line}");
        }
    }

    proptest! {
        #[test]
        fn no_requirement_is_an_option_or_an_address(line in "(npx|uvx)( (-p|--from|--with|--|[a@/:=.-]{1,6})){0,4}") {
            if let Some(Ok(Call { plan: Plan::Package { order, .. }, .. })) = parse(&line.split(' ').collect::<Vec<_>>()) {
                prop_assert!(order.requirements.iter().all(|text| !text.starts_with(['-', '.', '/']) && !text.contains(':')));
            }
        }
    }
}
