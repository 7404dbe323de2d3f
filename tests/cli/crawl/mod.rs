//! `tooltrail crawl`, against the fleet.

mod network;
mod nights;
mod odd;
mod politeness;
mod registry;
mod sdk;
