//! The two estimates of a search against their plain definitions, which no caller can see.

use fearless_simd::dispatch;

use super::coarse::{CoarseProbe, Sweep};
use super::probe::{Effort, Padded, Probe};
use super::template::{CROP, SMOOTHNESS};
use super::{Index, Template};
use crate::runtime::simd;

/// The distance of one nibble of a template's sample from the probe's under a shift.
fn distance(
    (template, probe): (&Template, &Padded),
    (y, x): (usize, usize),
    (down, across): (i32, i32),
    nibble: usize,
) -> u32 {
    let theirs =
        probe.row(2 * y as isize + down as isize, 16)[(2 * x as i32 + 16 + across) as usize];
    ((u16::from_le_bytes(template.samples[y][x]) ^ theirs) >> (4 * nibble) & 15).count_ones().min(3)
}

fn sample_cost(pair: (&Template, &Padded), cell: usize, shift: (i32, i32)) -> u32 {
    let places = (0..32).map(|at| (cell / 10 * 8 + at / 4, cell % 10 * 4 + at % 4));
    let both = |(y, x)| [x % 2, 2 + x % 2].map(|nibble| distance(pair, (y, x), shift, nibble));
    places.flat_map(both).sum::<u32>()
        + (0.256 * (shift.0 as f32).hypot(shift.1 as f32)).round() as u32
}

fn coarse_score(pair: (&Template, &Padded), nibbles: &[usize], reach: i32) -> f32 {
    let waves = nibbles.len() as i32 / 2;
    let fit = |cell: usize| {
        let cost = |down: i32, across: i32| {
            let places = (0..16).map(|at| (cell / 5 * 8 + at / 4 * 2, cell % 5 * 8 + at % 4 * 2));
            let all =
                |at| nibbles.iter().map(move |&n| distance(pair, at, (2 * down, 2 * across), n));
            places.flat_map(all).sum::<u32>() as i32 + (down.abs() + across.abs()) * waves / 4
        };
        // Of equal costs the last one tried wins, and each half of a row tries its even steps first.
        let row = [-8, -6, -4, -2, -7, -5, -3, -1, 0, 2, 4, 6, 1, 3, 5, 7];
        let fits = (-reach..=reach).flat_map(|y| row.map(|x| (cost(y, x), y, x)));
        fits.rev().min_by_key(|fit| fit.0).unwrap()
    };
    let fits: Vec<_> = (0..30).map(fit).collect();
    let squared_gain = |cell: i32| {
        let inside = |at: i32, len: i32| len - 1 - (len - 1 - at.abs()).abs();
        let (cost, y, x) = fits[cell as usize];
        let strains = [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|(down, across)| {
            let other =
                fits[(5 * inside(cell / 5 + down, 6) + inside(cell % 5 + across, 5)) as usize];
            ((y - other.1).abs() + (x - other.2).abs()).min(2)
        });
        (waves * (62 - strains.iter().sum::<i32>()) - cost).clamp(0, 46).pow(2) as f32
    };
    let smoothness = pair.0.traits[SMOOTHNESS].map(f32::from).iter().sum::<f32>() / 60.0 / 255.0;
    ((0..30).map(squared_gain).sum::<f32>() / 30.0).sqrt() / (62 * waves) as f32 - smoothness / 4.0
}

#[test]
fn estimates_follow_their_definitions_at_every_level() {
    let mut random = fastrand::Rng::with_seed(0);
    let codes: Vec<[u16; CROP.1]> = (0..CROP.0).map(|_| [0; _].map(|_| random.u16(..))).collect();
    let sides = [false, true].map(|mirrored| Padded::new(|y| codes[y], mirrored));
    // Each is one side of the probe, moved by up to the whole reach, with a quarter of its bits wrong.
    let moved = |n: usize| {
        let (down, left) = (random.isize(-10..=10), random.usize(0..=16));
        let mut row = |y: usize| {
            let row = sides[n % 2].row(2 * y as isize + down, left);
            std::array::from_fn(|x| row[2 * x] ^ random.u16(..) & random.u16(..))
        };
        Template::from_samples(&std::array::from_fn(&mut row))
    };
    let templates: Vec<_> = (0..40).map(moved).collect();
    let block = &Index::default().with(&templates).blocks[0].coarse;
    for level in simd::available() {
        simd::choose(level).unwrap();
        let probe = CoarseProbe::new(sides.each_ref());
        for (n, side) in [(0, 0), (0, 1), (17, 1), (39, 0), (39, 1)] {
            let pair = (&templates[n], &sides[side]);
            for (sweep, nibbles, reach) in
                [(Sweep::Quick, &[1, 3][..], 2), (Sweep::Close, &[0, 1, 2, 3], 5)]
            {
                let found = dispatch!(simd::level(), simd => probe.score(simd, block, 40, sweep));
                assert!(
                    (found[side][n] - coarse_score(pair, nibbles, reach)).abs() < 1e-5,
                    "{level}"
                );
            }
            let found = Probe::new(pair.1, Effort::Sample).align(pair.0);
            for cell in 0..60 {
                let shifts = (-10..10).flat_map(|y| (-15..=15).map(move |x| (y, x)));
                let costs =
                    shifts.filter(|(y, x)| (y + x) % 2 == 0).map(|at| sample_cost(pair, cell, at));
                let least = costs.min().unwrap();
                assert_eq!(sample_cost(pair, cell, found.shifts[cell]), least, "{level}");
                assert_eq!(u32::from(found.bits[cell]), (2 * least + 2).min(255), "{level}");
            }
        }
    }
}
