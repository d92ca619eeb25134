//! The generated tables are current, and the generators agree with figures from elsewhere.

use avrct_kernels::ring::{IA, IIA};
use avrct_kernels::stream::Stream;
use avrct_kernels::{gaussian, sampler, sources, tables};

use crate::chip::RINGS;

#[test]
fn the_committed_tables_are_the_generated_ones() {
    let mut committed: Vec<_> =
        sources().into_iter().filter(|(path, _)| path.starts_with("tables/")).collect();
    for (name, contents) in tables::generate() {
        let generated = (format!("tables/{name}"), contents.as_bytes());
        let index = committed.iter().position(|file| *file == generated);
        committed.remove(
            index.unwrap_or_else(|| panic!("{name} is stale: cargo run -p avrct-kernels --example tables")),
        );
    }
    assert!(committed.is_empty(), "no generator writes {}", committed[0].0);
}

#[test]
fn fixed_point_probabilities_match_floating_point() {
    for ring in RINGS {
        let width = f64::from(ring.width_hundredths) / 100.0;
        for (x, &probability) in gaussian::probabilities(ring, 127).iter().take(45).enumerate() {
            let density = (-std::f64::consts::PI * (x as f64 / width).powi(2)).exp() / width;
            let expected = if x == 0 { density } else { 2.0 * density };
            assert!((probability as f64 / 2f64.powi(127) / expected - 1.0).abs() < 1e-12, "{x}");
        }
    }
}

/// De Clercq et al. (2015), section III-B.
#[test]
fn knuth_yao_walks_end_as_early_as_published() {
    assert_eq!(gaussian::probabilities(IA, sampler::KNUTH_YAO_BITS).len(), 55);
    let ended_per_10_000 =
        |levels| (gaussian::probabilities(IA, levels).iter().sum::<u128>() * 10_000) >> levels;
    assert!(ended_per_10_000(8).abs_diff(9727) <= 1 && ended_per_10_000(13).abs_diff(9987) <= 1);
}

/// Liu et al. (2017), sections 4.2 and 4.2.4.
#[test]
fn the_16_bit_tables_have_the_published_shape() {
    assert_eq!([IA, IIA].map(|ring| 2 * gaussian::thresholds(ring, 16).len() + 1), [41, 45]);
    assert_eq!(gaussian::thresholds(IA, 16).iter().filter(|&threshold| threshold >> 8 == 255).count(), 7);
}

/// The encryptions of zero under a zero key, from test cases 1 and 13 of the GCM specification.
#[test]
fn the_stream_starts_with_the_zero_block() {
    assert_eq!(hex::encode(Stream::new(&[0; 16]).block()), "66e94bd4ef8a2c3b884cfa59ca342b2e");
    assert_eq!(hex::encode(Stream::new(&[0; 32]).block()), "dc95c078a2408989ad48a21492842087");
}
