//! Watched servers' changes, sent once each.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering::Relaxed},
};

use serde_json::{Value, json};

use super::World;
use crate::fleet::{Host, Mcp, Reply, Speaks};

fn messages(hook: &Host) -> Vec<Value> {
    hook.calls().into_iter().map(|call| call.message).collect()
}

#[test]
fn only_news_of_watched_servers_is_sent_and_only_once() {
    let world = World::new(2);
    let hook = world.fleet.host(|_| Reply::status(204));
    let watching = ["--webhook", &hook.url("/hook"), "--watch", "s1,other/*"];
    world.run(0, &[]);
    world.set_day(1);
    world.run(0, &[]);
    let now = jiff::Timestamp::now();
    let line = |at: jiff::Timestamp, tool| json!({"server": "s1", "observed_at": at, "tools": [{"name": tool}]});
    world.tracker.import(&[line(now, "a"), line(now + jiff::SignedDuration::from_hours(1), "b")]);
    world.run(0, &watching);
    assert_eq!(messages(&hook), [""; 0], "history was sent");

    world.set_day(2);
    world.run(0, &watching);
    world.tracker.ok(&["rebuild"]);
    world.run(0, &watching);
    let [message] = &messages(&hook)[..] else { panic!("{:?}", messages(&hook)) };
    assert_eq!((&message["server"], &message["tools_added"]), (&json!("s1"), &json!(1)));
    assert!(message["diff"].as_str().unwrap().contains("day_2"));
    assert_eq!(hook.calls()[0].header("idempotency-key"), message["change_id"].as_str());
}

#[test]
fn what_could_not_be_delivered_waits_and_the_address_stays_secret() {
    let world = World::new(1);
    let status = Arc::new(AtomicU16::new(503));
    let hook = world.fleet.host({
        let status = status.clone();
        move |_| if status.load(Relaxed) == 0 { Reply::hang_up() } else { Reply::status(status.load(Relaxed)) }
    });
    let watching = ["--webhook", &hook.url("/secret"), "--watch", "*"];
    world.run(0, &watching);
    for (day, fault) in [(1, 503), (2, 0)] {
        status.store(fault, Relaxed);
        world.set_day(day);
        let (_, errors) = world.run(3, &watching);
        assert!(errors.contains(&format!("wait for the next run: {day}")) && !errors.contains("secret"), "{errors}");
    }
    hook.take_names();
    status.store(200, Relaxed);
    world.run(0, &watching);
    let sent: Vec<_> =
        messages(&hook).iter().map(|message| message["change_id"].as_str().unwrap().to_owned()).collect();
    assert_eq!(sent, world.tracker.rows("select change_id from changes order by changed_at"));
}

#[test]
fn a_name_cannot_mention_a_chat_room() {
    let world = World::new(0);
    let server = Mcp::new(Speaks::Json, &["a"]);
    world.fleet.add("`<!channel>` @everyone", server.handler());
    let hook = world.fleet.host(|_| Reply::status(200));
    let watching = ["--webhook", &hook.url("/"), "--watch", "*"];
    world.run(0, &watching);
    server.set_tools(&["b"]);
    world.run(0, &watching);
    assert!(messages(&hook)[0]["text"].as_str().unwrap().starts_with("`__!channel__ @everyone` changed"));
}
