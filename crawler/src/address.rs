//! Which addresses a stranger may send us to.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

/// Where clouds hand out a machine's credentials.
static METADATA: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = [
        "100.100.100.200/32",
        "168.63.129.16/32",
        "169.254.0.0/16",
        "192.0.0.192/32",
        "fd00:ec2::/32",
        "fd20:ce::254/128",
    ];
    ranges.map(|range| range.parse().expect("the range is valid")).into()
});

static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = [
        "0.0.0.0/8",       // this network
        "10.0.0.0/8",      // private
        "100.64.0.0/10",   // carrier-grade NAT
        "127.0.0.0/8",     // loopback
        "169.254.0.0/16",  // link-local
        "172.16.0.0/12",   // private
        "192.0.0.0/24",    // protocol assignments
        "192.0.2.0/24",    // documentation
        "192.88.99.0/24",  // 6to4 relays
        "192.168.0.0/16",  // private
        "198.18.0.0/15",   // benchmarking
        "198.51.100.0/24", // documentation
        "203.0.113.0/24",  // documentation
        "224.0.0.0/3",     // multicast, reserved and broadcast
        "::/3",            // below global unicast: loopback, unspecified, local NAT64
        "2001::/23",       // protocol assignments, with Teredo
        "2001:db8::/32",   // documentation
        "3fff::/20",       // documentation
        "4000::/2",        // unassigned
        "8000::/1",        // above global unicast: unique local, link-local, multicast
    ];
    ranges.map(|range| range.parse().expect("the range is valid")).into()
});

/// Whether `address` is on the public internet. An IPv6 address that stands for an IPv4 one is judged as that.
pub fn is_public(address: IpAddr) -> bool {
    is_not_metadata(address) && !is_in(&NOT_PUBLIC, address)
}

/// Whether `address` is anything but a cloud's metadata service, which is never an MCP server.
pub fn is_not_metadata(address: IpAddr) -> bool {
    !is_in(&METADATA, address)
}

fn is_in(ranges: &[IpNet], address: IpAddr) -> bool {
    let address = match address {
        IpAddr::V6(six) => embedded(six).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    };
    ranges.iter().any(|range| range.contains(&address))
}

/// The IPv4 address in a mapped, NAT64 or 6to4 one.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

/// Whether `url` names this machine outright.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn special_ranges_are_refused_and_their_neighbours_are_not() {
        let refused = "0.0.0.0 10.255.255.255 100.100.100.200 127.8.8.8 169.254.169.254 168.63.129.16 172.31.0.1 \
            192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:0:10.0.0.1 \
            64:ff9b:1::8.8.8.8 100::1 2001::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        let public = "1.1.1.1 11.0.0.0 100.128.0.0 169.255.0.0 172.32.0.0 192.169.0.0 223.255.255.255 2606:4700::1";
        for (addresses, expected) in [(refused, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn metadata_services_are_told_from_other_private_addresses() {
        let addresses = ["169.254.169.254", "::ffff:169.254.170.2", "fd00:ec2::254", "10.0.0.1", "fd00::1"];
        assert_eq!(addresses.map(|text| is_not_metadata(text.parse().unwrap())), [false, false, false, true, true]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn an_ipv4_address_is_judged_the_same_inside_ipv6(bits: u32) {
            let forms = [0xffff << 32 | u128::from(bits), 0x64_ff9b << 96 | u128::from(bits), 0x2002 << 112 | u128::from(bits) << 80];
            for form in forms {
                prop_assert_eq!(is_public(Ipv6Addr::from(form).into()), is_public(Ipv4Addr::from(bits).into()));
            }
        }
    }
}
