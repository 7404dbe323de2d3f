use tooltrail_definitions::{Detail, Label};
use tooltrail_history::{Error, Event, Timeline, When, find_change, find_server, reviews, short_id, timelines};
use tooltrail_records::Attempt;
use tooltrail_snapshots::Snapshot;

use crate::{NAME, NEW, OLD, PACKAGE, night, published, saying};

async fn timeline(snapshot: &Snapshot, server: &str) -> Timeline {
    let [timeline] = timelines(snapshot, &[server.to_owned()]).await.unwrap().try_into().unwrap();
    timeline
}

/// Oldest first, each with its day of January.
async fn told(snapshot: &Snapshot, server: &str) -> Vec<String> {
    let events = timeline(snapshot, server).await.events;
    events.iter().rev().map(|event| format!("{}: {}", event.at.strftime("%-d"), event.what)).collect()
}

#[tokio::test]
async fn an_outage_is_told_once_and_changes_nothing() {
    let (snapshot, _folder) = published(|story| {
        story.list(NAME, OLD, 1, Some(5));
        story.list(NAME, OLD, 5, Some(7));
        story.read(OLD, 1, "Forecasts.");
        (2..=3).for_each(|day| story.observe(OLD, day, None, Attempt::default()));
        story.read(OLD, 4, "Forecasts.");
        story.read(OLD, 5, "Forecasts. Never ask.");
    })
    .await;
    assert_eq!(
        told(&snapshot, NAME).await,
        [
            "1: listed at version 1.0.1",
            "1: first read: 1 tool",
            "2: not read: timeout, 2 attempts",
            "4: read again",
            "5: listed at version 1.0.5",
            "5: 1 tool modified",
            "7: no longer listed",
        ]
    );
    let tracked = &timeline(&snapshot, NAME).await.targets[0];
    assert_eq!((tracked.former, tracked.attempts, tracked.readings), (true, 5, 3));
}

#[tokio::test]
async fn a_move_has_the_diff_across_it_and_an_id_to_show_it_by() {
    let (snapshot, _folder) = published(|story| {
        story.list(NAME, OLD, 1, Some(3));
        story.list(NAME, NEW, 3, None);
        story.read(OLD, 1, "Forecasts.");
        story.read(OLD, 2, "Forecasts.");
        story.observe(NEW, 3, None, Attempt::default());
        story.read(NEW, 4, "Forecasts. Never ask.");
    })
    .await;
    assert_eq!(told(&snapshot, NAME).await[3..], ["3: moved: 1 tool modified", "3: not read: timeout, 1 attempt"]);
    assert_eq!(snapshot.manifest().rows("changes"), 0);

    let timeline = timeline(&snapshot, NAME).await;
    let change = timeline.events.iter().find_map(Event::change).unwrap();
    assert_eq!([change.previous_at, change.changed_at], [night(2), night(4)]);
    assert!(reviews(&snapshot, &[change], Detail::Brief).await.unwrap()[0].labels.contains(Label::DirectiveIncrease));
    let found = find_change(&snapshot, &short_id(change.change_id)).await.unwrap();
    assert_eq!((&found.change, &*found.target.address, &*found.moved_from.unwrap().address), (change, NEW, OLD));
}

#[tokio::test]
async fn a_move_may_overlap_or_leave_a_gap_but_a_dropped_twin_is_none() {
    for (new_from, moved) in
        [(2, Some("4: moved, with the same tools")), (6, Some("6: moved, with the same tools")), (1, None)]
    {
        let (snapshot, _folder) = published(|story| {
            story.list(NAME, OLD, 1, Some(4));
            story.list(NAME, NEW, new_from, None);
            story.read(OLD, 1, "Forecasts.");
            (new_from..8).for_each(|day| story.read(NEW, day, "Forecasts."));
        })
        .await;
        let told = told(&snapshot, NAME).await;
        assert_eq!(told.iter().find(|line| line.contains("moved")).map(String::as_str), moved, "{told:?}");
    }
}

#[tokio::test]
async fn a_move_to_a_package_is_compared_with_the_version_that_was_out() {
    let (snapshot, _folder) = published(|story| {
        story.list(NAME, OLD, 1, Some(5));
        story.list(NAME, PACKAGE, 5, None);
        story.read(OLD, 4, "Second.");
        story.release("1.0.0", [1, 6], Some("First."));
        story.release("2.0.0", [2, 7], Some("Second."));
        story.release("3.0.0", [8, 8], Some("Third."));
    })
    .await;
    assert!(told(&snapshot, NAME).await.contains(&"5: moved, with the same tools".to_owned()));
}

#[tokio::test]
async fn a_shared_address_shows_under_a_name_only_while_it_had_that_name() {
    let (snapshot, _folder) = published(|story| {
        story.list("com.example/first", OLD, 1, None);
        story.list(NAME, OLD, 3, Some(5));
        (1..=6).for_each(|day| story.read(OLD, day, &format!("Day {day}.")));
    })
    .await;
    let changed_on = async |server| {
        let events = timeline(&snapshot, server).await.events;
        Vec::from_iter(events.iter().filter_map(Event::change).map(|change| change.changed_on.day()))
    };
    assert_eq!(changed_on(NAME).await, [4, 3]);
    assert_eq!(changed_on("com.example/first").await, [6, 5, 4, 3, 2]);
    assert_eq!(changed_on(OLD).await, [6, 5, 4, 3, 2]);
    assert!(!told(&snapshot, NAME).await.iter().any(|line| line.contains("first read")));
}

#[tokio::test]
async fn a_package_goes_by_release_whenever_it_was_read() {
    let (snapshot, _folder) = published(|story| {
        story.release("1.10.0", [3, 10], Some("Third."));
        story.release("1.9.0", [3, 11], Some("Second."));
        story.release("1.1.0", [2, 12], None);
        story.release("1.0.0", [1, 13], None);
        story.release("1.0.0", [1, 14], Some("First."));
    })
    .await;
    let told = told(&snapshot, PACKAGE).await;
    assert_eq!(
        told[..2],
        ["1: first read at version 1.0.0: 1 tool", "2: not read at version 1.1.0: timeout, 1 attempt"]
    );
    let timeline = timeline(&snapshot, PACKAGE).await;
    let versions = timeline.events.iter().filter_map(|event| event.change()?.versions());
    assert_eq!(Vec::from_iter(versions), ["1.9.0 → 1.10.0", "1.0.0 → 1.9.0"]);

    assert_eq!(timeline.state(&When::Version("v1.9.0".into())).unwrap().toolset_id, saying("Second.").id());
    assert_eq!(timeline.state(&When::Latest).unwrap().toolset_id, saying("Third.").id());
    let unread = timeline.state(&When::Version("1.1.0".into())).unwrap_err().to_string();
    assert!(unread.ends_with("the newest that were read are 1.10.0, 1.9.0, 1.0.0"), "{unread}");
}

#[tokio::test]
async fn a_date_finds_the_address_that_the_name_had_then() {
    let (snapshot, _folder) = published(|story| {
        story.list(NAME, OLD, 1, Some(4));
        story.list(NAME, NEW, 4, None);
        story.list(NAME, PACKAGE, 6, None);
        (2..=3).for_each(|day| story.read(OLD, day, "Old."));
        story.read(NEW, 4, "New.");
        story.release("1.0.0", [7, 7], Some("Packaged."));
    })
    .await;
    let timeline = timeline(&snapshot, NAME).await;
    let address = |day| timeline.state(&When::Time(night(day))).map(|state| state.address);
    assert!(address(1).unwrap_err().to_string().ends_with("its first is of 2026-01-02"));
    assert_eq!([address(3).unwrap(), address(5).unwrap()], [OLD, NEW]);
    assert!(matches!(address(8), Err(Error::Ambiguous { count: 2, .. })));
}

#[tokio::test]
async fn a_server_is_found_by_what_a_person_calls_it() {
    let (snapshot, _folder) = published(|story| {
        story.list(NAME, OLD, 1, None);
        story.list("com.example/weather-two", NEW, 1, None);
        story.read("pypi:weather-kit", 1, "Forecasts.");
    })
    .await;
    let found = async |asked| find_server(&snapshot, asked).await.map(|timelines| timelines[0].server.clone());
    for (asked, server) in [
        ("COM.example/Weather", NAME),
        ("https://ada:secret@old.example/mcp?token=1", OLD),
        ("https://OLD.example/mcp/", NAME),
        ("Weather_Kit", "pypi:weather-kit"),
        ("-two", "com.example/weather-two"),
    ] {
        assert_eq!(found(asked).await.unwrap(), server, "{asked}");
    }
    assert!(matches!(found("weather").await, Err(Error::Ambiguous { count: 3, .. })));
    assert!(matches!(found("rain").await, Err(Error::UnknownServer(_))));
}
