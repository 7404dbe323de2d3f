use jiff::civil::Date;
use tooltrail_definitions::{Detail, Label};
use tooltrail_history::{Error, find_change, recent_changes, reviews, short_id};
use tooltrail_records::{Change, utc_date};

use crate::{NEW, OLD, night, published};

#[tokio::test]
async fn a_change_is_found_by_the_start_of_its_id_and_keeps_its_own_labels() {
    let (snapshot, _folder) = published(|story| {
        (1..=3).for_each(|day| story.read(OLD, day, if day == 2 { "Sends." } else { "Asks." }));
    })
    .await;
    let changes = snapshot.all::<Change>().await.unwrap();
    for change in &changes {
        for id in [change.change_id.to_string(), short_id(change.change_id).to_uppercase()] {
            assert_eq!(&find_change(&snapshot, &id).await.unwrap().change, change);
        }
    }
    let reviews = reviews(&snapshot, &Vec::from_iter(&changes), Detail::Brief).await.unwrap();
    assert_eq!(Vec::from_iter(reviews.iter().map(|review| review.labels.contains(Label::Revert))), [false, true]);
    assert!(matches!(find_change(&snapshot, "000000").await, Err(Error::UnknownChange(_))));
    for text in ["3fa9", "weather", "3fa9c1é"] {
        assert!(matches!(find_change(&snapshot, text).await, Err(Error::NotAnId(_))), "{text}");
    }
}

#[tokio::test]
async fn the_start_of_two_ids_is_refused() {
    let (snapshot, _folder) = published(|story| (1..=100).for_each(|day| story.read(OLD, day, &day.to_string()))).await;
    let ids = snapshot.all::<Change>().await.unwrap().into_iter().map(|change| format!("{:.6}", change.change_id));
    let twice = itertools::Itertools::duplicates(ids).next().unwrap();
    assert!(matches!(find_change(&snapshot, &twice).await, Err(Error::Ambiguous { count: 2.., .. })));
}

#[tokio::test]
async fn the_newest_changes_come_from_as_many_parts_as_it_takes() {
    let (snapshot, _folder) = published(|story| {
        [1, 10, 100, 300].into_iter().for_each(|day| story.read(OLD, day, &format!("{day} days")));
        [1, 200].into_iter().for_each(|day| story.read(NEW, day, &"word ".repeat(day.into())));
    })
    .await;
    let newest = async |last: Date, source, limit, label: Label| {
        let found = recent_changes(&snapshot, Date::MIN..=last, source, limit, |change| change.labels.contains(label));
        Vec::from_iter(found.await.unwrap().iter().map(|found| found.change.changed_on.day_of_year()))
    };
    assert_eq!(newest(Date::MAX, None, 3, Label::Core).await, [300, 200, 100]);
    assert_eq!(newest(Date::MAX, None, 2, Label::NumbersOnly).await, [300, 100]);
    assert_eq!(newest(utc_date(night(100)), Some("tooltrail"), 9, Label::Core).await, [100, 10]);
    assert!(newest(Date::MAX, Some("histor"), 9, Label::Core).await.is_empty());
}
