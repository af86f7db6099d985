//! The kernels without Python, on one thread: `cargo bench`.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use facecore_kernels::bank::fft::{Fft, Row};
use facecore_kernels::elastic::{Encoder, Index, Search, Strategy, Template};
use facecore_kernels::features::angles;
use facecore_kernels::features::gradient::Gradientface;
use facecore_kernels::features::magnitudes::{BlockStatistics, Magnitudes};
use facecore_kernels::features::patterns::{LogGaborBank, Olgbp};
use facecore_kernels::image::Stack;
use facecore_kernels::image::extract::Extractor;
use facecore_kernels::runtime::{parallel, simd};
use facecore_kernels::sparse::{AtomUpdate, Dictionary, Stop, ksvd_step};
use fearless_simd::dispatch;
use ndarray::{Array2, Array3};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

fn extraction<E: Extractor<Item: Default + Clone>>(c: &mut Criterion, name: &str, extractor: E) {
    let (height, width) = extractor.input_shape();
    fastrand::seed(0);
    let image = Array3::from_shape_simple_fn((1, height, width), || fastrand::u8(..));
    let mut out = vec![E::Item::default(); extractor.output_shape().iter().product()];
    c.bench_function(&format!("{name} {height}x{width}"), |b| {
        b.iter(|| extractor.extract_all(Stack::U8(black_box(image.view())), &mut out))
    });
}

fn features(c: &mut Criterion) {
    parallel::set_num_threads(1).unwrap();
    extraction(c, "olgbp", Olgbp::new((96, 84), LogGaborBank::PAPER).unwrap());
    extraction(c, "gabor", Magnitudes::gabor((192, 168), 5, 8, 8).unwrap());
    extraction(c, "csgt", BlockStatistics::new((112, 92), 5, 4).unwrap());
    extraction(c, "gradientface", Gradientface::bspline((112, 92), 3, 3).unwrap());
    extraction(c, "template", Encoder::new((96, 80)).unwrap());
}

/// Sixteen transforms, ours side by side and rustfft's one after another, each with its copy in.
fn transforms(c: &mut Criterion) {
    for len in [100, 112, 320] {
        let lanes = || std::array::from_fn(|_| fastrand::f32());
        let input: Vec<_> = (0..len).map(|_| Row { re: lanes(), im: lanes() }).collect();
        let (fft, mut rows) = (Fft::new(len), input.clone());
        c.bench_function(&format!("fft 16x{len}"), |b| {
            b.iter(|| {
                input.iter().zip(&fft.slots).for_each(|(row, &slot)| rows[slot] = *row);
                dispatch!(simd::level(), simd => fft.transform(simd, black_box(&mut rows)));
            })
        });
        let input: &[Complex32] = &vec![Complex32::new(fastrand::f32(), 1.0); 16 * len];
        let peer = FftPlanner::new().plan_fft_inverse(len);
        let mut scratch = vec![Complex32::ZERO; peer.get_immutable_scratch_len()];
        let mut out = input.to_vec();
        c.bench_function(&format!("rustfft 16x{len}"), |b| {
            b.iter(|| peer.process_immutable_with_scratch(black_box(input), &mut out, &mut scratch))
        });
    }
}

fn matching(c: &mut Criterion) {
    let bytes = |rows| Array2::from_shape_simple_fn((rows, 112 * 92), || fastrand::u8(..));
    let (probes, gallery, mut out) = (bytes(50), bytes(1000), Array2::zeros((50, 1000)));
    c.bench_function("angle distance 50x1000", |b| {
        b.iter(|| angles::distances(probes.view(), gallery.view(), out.view_mut()))
    });
    let samples = |_| std::array::from_fn(|_| std::array::from_fn(|_| fastrand::u16(..)));
    let templates: Vec<_> = (0..1000).map(|n| Template::from_samples(&samples(n))).collect();
    let (index, owners) = (Index::default().with(&templates), Vec::from_iter(0..1000));
    for (name, how) in [("quick", Strategy::Quick { top: 1 }), ("exhaustive", Strategy::Exhaustive)]
    {
        let search = Search::new(&index, &owners, 1000, (96, 80), how).unwrap();
        extraction(c, &format!("{name} among 1000"), search);
    }
}

fn sparse(c: &mut Criterion) {
    let matrix = |rows| Array2::from_shape_simple_fn((rows, 504), || fastrand::f32() - 0.5);
    let (signals, atoms, mut out) = (matrix(1200), matrix(570), Array2::zeros((1200, 570)));
    let dictionary = Dictionary::new(atoms.view()).unwrap();
    for n_nonzero in [1, 30] {
        let stop = Stop::at(n_nonzero);
        c.bench_function(&format!("omp 1200x504, 570 atoms, {n_nonzero} non-zero"), |b| {
            b.iter(|| dictionary.omp(signals.view(), stop, out.view_mut()))
        });
    }
    c.bench_function("matrixmultiply, the correlations alone", |b| {
        b.iter(|| signals.dot(&atoms.t()))
    });
    c.bench_function("ksvd step", |b| {
        b.iter(|| ksvd_step(signals.view(), atoms.view(), 30, AtomUpdate::Approximate, true))
    });
}

fn quick() -> Criterion {
    let second = Duration::from_secs(1);
    Criterion::default().warm_up_time(second / 4).measurement_time(second).sample_size(20)
}

criterion_group!(name = kernels; config = quick(); targets = features, transforms, matching, sparse);
criterion_main!(kernels);
