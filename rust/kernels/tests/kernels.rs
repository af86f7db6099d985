//! Each kernel against a slow, obvious reference, at every SIMD level that this CPU has.
//! The filters' formulas are checked from Python, against `tests/references.py`.

use std::f64::consts::TAU;
use std::sync::Mutex;

use facecore_kernels::Error;
use facecore_kernels::bank::fft::{Fft, Row};
use facecore_kernels::elastic::{Encoder, Index, Search, Strategy, Template};
use facecore_kernels::features::angles;
use facecore_kernels::features::magnitudes::Magnitudes;
use facecore_kernels::features::patterns::{LogGaborBank, Olgbp};
use facecore_kernels::image::Stack;
use facecore_kernels::image::extract::Extractor;
use facecore_kernels::runtime::{parallel, simd};
use facecore_kernels::sparse::{Stop, omp};
use fearless_simd::dispatch;
use ndarray::{Array2, Array3};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

/// The level is the process's, so tests take turns.
fn at_every_level(mut test: impl FnMut()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    for name in simd::available() {
        simd::choose(name).unwrap();
        test();
    }
}

fn noise(shape: (usize, usize, usize), seed: u64) -> Array3<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array3::from_shape_simple_fn(shape, || random.u8(..))
}

fn run<E: Extractor<Item: Default + Clone>>(extractor: &E, images: &Array3<u8>) -> Vec<E::Item> {
    let len = images.dim().0 * extractor.output_shape().iter().product::<usize>();
    let mut out = vec![E::Item::default(); len];
    extractor.extract_all(Stack::U8(images.view()), &mut out).unwrap();
    out
}

#[test]
fn the_transform_agrees_with_rustfft_at_every_fast_length() {
    let is_fast = |len: &usize| {
        let strip = |mut len: usize, prime| {
            while len.is_multiple_of(prime) {
                len /= prime;
            }
            len
        };
        [2, 3, 5, 7].into_iter().fold(*len, strip) == 1
    };
    at_every_level(|| {
        let mut random = fastrand::Rng::with_seed(0);
        for len in (1..=360).filter(is_fast) {
            let mut lanes = || std::array::from_fn(|_| random.f32() - 0.5);
            let input: Vec<_> = (0..len).map(|_| Row { re: lanes(), im: lanes() }).collect();
            let (fft, mut rows) = (Fft::new(len), input.clone());
            input.iter().zip(&fft.slots).for_each(|(row, &slot)| rows[slot] = *row);
            dispatch!(simd::level(), simd => fft.transform(simd, &mut rows));
            let reference = FftPlanner::new().plan_fft_inverse(len);
            for lane in 0..simd::LANES {
                let value = |row: &Row| Complex64::new(row.re[lane].into(), row.im[lane].into());
                let mut expected: Vec<_> = input.iter().map(value).collect();
                reference.process(&mut expected);
                let close = |(row, expected)| (value(row) - expected as Complex64).norm() < 2e-5;
                assert!(
                    fft.places.iter().map(|&place| &rows[place]).zip(expected).all(close),
                    "length {len}"
                );
            }
        }
    });
}

#[test]
fn a_bad_image_is_named_whichever_thread_meets_it() {
    let mut images = noise((40, 96, 84), 0).mapv(f32::from);
    images[(31, 5, 5)] = f32::NAN;
    let olgbp = Olgbp::new((96, 84), LogGaborBank::PAPER).unwrap();
    parallel::set_num_threads(3).unwrap();
    let result = olgbp.extract_all(Stack::F32(images.view()), &mut vec![0; 40 * 6 * 96 * 84]);
    assert_eq!(result, Err(Error::NotFinite { what: "image", index: 31 }));
}

#[test]
fn removing_an_owner_leaves_the_others_scores_as_they_were() {
    let images = noise((150, 96, 80), 1);
    let bytes = run(&Encoder::new((96, 80)).unwrap(), &images);
    let index = Index::default().with(bytemuck::cast_slice::<_, Template>(&bytes));
    let probe = images.select(ndarray::Axis(0), &[149]);
    let scores = |index: &Index, positions: &[u32], how| {
        let owners: Vec<_> = positions.iter().map(|position| position / 2).collect();
        run(&Search::new(index, &owners, 75, (96, 80), how).unwrap(), &probe)
    };
    let mut kept: Vec<_> = (0..150).collect();
    let mut expected = scores(&index, &kept, Strategy::Exhaustive);
    kept.swap_remove(6);
    kept.swap_remove(7);
    expected[3] = f32::NEG_INFINITY;
    let fewer = index.take(&kept).unwrap();
    assert_eq!(scores(&fewer, &kept, Strategy::Exhaustive), expected);
    let quick = scores(&fewer, &kept, Strategy::Quick { top: 1 });
    assert_eq!(quick[74], expected[74], "the moved template is still found");
    assert_eq!(index.len(), 150, "the old index is as it was");
}

proptest! {
    #![proptest_config(Config {
        cases: 24, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn folding_equals_sampling(height in 13..50usize, width in 13..50usize, step in 2..14usize) {
        let image = noise((1, height, width), 2);
        let magnitudes = |step| run(&Magnitudes::circular((height, width), 2, step).unwrap(), &image);
        at_every_level(|| {
            let full = Array3::from_shape_vec((2, height, width), magnitudes(1)).unwrap();
            let sampled = Array3::from_shape_vec((2, height / step, width / step), magnitudes(step));
            for ((scale, y, x), value) in sampled.unwrap().indexed_iter() {
                assert!((value - full[(scale, y * step, x * step)]).abs() < 1e-2);
            }
        });
    }

    #[test]
    fn angle_distances_are_exact(n in 1..40usize, m in 1..40usize, len in 1..300usize) {
        let rows = |count, seed| noise((1, count, len), seed).remove_axis(ndarray::Axis(0));
        let (a, b) = (rows(n, 3), rows(m, 4));
        let expected = Array2::from_shape_fn((n, m), |(i, j)| {
            let gap = |x: usize| u32::from(a[(i, x)].abs_diff(b[(j, x)]));
            f64::from((0..len).map(|x| gap(x).min(256 - gap(x))).sum::<u32>()) * (TAU / 256.0)
        });
        at_every_level(|| {
            let mut found = Array2::zeros((n, m));
            angles::distances(a.view(), b.view(), found.view_mut()).unwrap();
            assert_eq!(found, expected);
        });
    }

    #[test]
    fn omp_leaves_a_residual_orthogonal_to_its_picks(
        count in 1..150usize, features in 1..90usize, n_nonzero in 1..12usize, n in 1..10usize
    ) {
        let mut random = fastrand::Rng::with_seed(5);
        let mut matrix = |rows| Array2::from_shape_simple_fn((rows, features), || random.f64() - 0.5);
        let (atoms, signals) = (matrix(count), matrix(n));
        at_every_level(|| {
            let mut codes = Array2::zeros((n, count));
            omp(signals.view(), atoms.view(), Stop::at(n_nonzero), codes.view_mut()).unwrap();
            let overlaps = (&signals - codes.dot(&atoms)).dot(&atoms.t());
            assert!(codes.iter().zip(&overlaps).all(|(code, dot)| *code == 0.0 || dot.abs() < 1e-9));
            let used = codes.iter().filter(|code| **code != 0.0).count();
            assert_eq!(used, n * n_nonzero.min(count).min(features));
        });
    }
}
