//! The instruction set in use, and memory shaped for it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, prelude::*};

use crate::{Error, Result};

/// Data is laid out in runs of this many 32-bit values on every CPU; narrower vectors take
/// several steps over a run.
pub const LANES: usize = 16;

static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let vector = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let vector = [("neon", cfg!(target_arch = "aarch64").then_some(best))];
    let present = vector.into_iter().filter_map(|(name, level)| Some((name, level?)));
    present.chain([("portable", Level::baseline())]).collect()
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The instruction sets this CPU has, fastest first.
pub fn available() -> Vec<&'static str> {
    LEVELS.iter().map(|level| level.0).collect()
}

/// Holds every kernel in the process to one of [`available`].
pub fn choose(name: &str) -> Result<()> {
    let names = available();
    let index = names.iter().position(|known| *known == name).ok_or_else(|| {
        Error::Invalid(format!("this CPU has no SIMD level {name:?}; it has {names:?}"))
    })?;
    CHOSEN.store(index, Relaxed);
    Ok(())
}

pub fn chosen() -> &'static str {
    LEVELS[CHOSEN.load(Relaxed)].0
}

pub fn level() -> Level {
    LEVELS[CHOSEN.load(Relaxed)].1
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A buffer that starts on a cache line, so that no vector load straddles two.
/// Its length is rounded up to whole lines.
#[derive(Clone)]
pub(crate) struct Aligned<T>(Vec<CacheLine>, PhantomData<T>);

impl<T: Pod> Aligned<T> {
    pub fn zeros(len: usize) -> Self {
        let mut buffer = Self(Vec::new(), PhantomData);
        buffer.resize(len);
        buffer
    }

    /// For buffers that grow with the input, where running out of memory must not abort.
    pub fn try_zeros(len: usize) -> Result<Self> {
        let (mut buffer, bytes) = (Self::zeros(0), len.saturating_mul(size_of::<T>()));
        buffer.0.try_reserve_exact(bytes.div_ceil(64)).map_err(|_| Error::OutOfMemory(bytes))?;
        buffer.resize(len);
        Ok(buffer)
    }

    pub fn resize(&mut self, len: usize) {
        self.0.resize((len * size_of::<T>()).div_ceil(64), CacheLine::zeroed());
    }
}

impl Aligned<f32> {
    /// Replaces the values with those of `source`, converted. A new buffer is never cleared first.
    #[inline(always)]
    pub fn refill<P: Copy>(&mut self, source: &[P], convert: impl Fn(P) -> f32) {
        let line = |run: &[P]| {
            let mut line = [0.0; LANES];
            line.iter_mut().zip(run).for_each(|(to, &from)| *to = convert(from));
            bytemuck::cast::<_, CacheLine>(line)
        };
        let (runs, rest) = source.as_chunks::<LANES>();
        self.0.clear();
        self.0.reserve(runs.len() + 4);
        for run in runs {
            self.0.push(line(run));
        }
        self.0.push(line(rest));
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Writes a run at `at`, cut short at the end of `out`. A run that overhangs its row spills
/// into the next one, which must be written later.
#[inline(always)]
pub(crate) fn write_run<T: Copy>(out: &mut [T], at: usize, run: [T; LANES]) {
    match out[at..].first_chunk_mut() {
        Some(whole) => *whole = run,
        None => write_tail(&mut out[at..], run),
    }
}

/// Kept out of line, or the compiler merges both cases into one slow call to `memcpy`.
#[cold]
#[inline(never)]
fn write_tail<T: Copy>(out: &mut [T], run: [T; LANES]) {
    out.copy_from_slice(&run[..out.len()]);
}

/// The low byte of each word.
#[inline(always)]
pub(crate) fn low_bytes(words: [u32; LANES]) -> [u8; LANES] {
    let mut bytes = [0; LANES];
    for (byte, word) in bytes.iter_mut().zip(words) {
        *byte = word as u8;
    }
    bytes
}

/// Transposes the square made of the first `V::LEN` vectors, by perfect shuffles.
#[inline(always)]
pub(crate) fn transpose<S: Simd, V: SimdBase<S>>(tile: [V; LANES]) -> [V; LANES] {
    match V::LEN {
        2 => shuffle(tile),
        4 => shuffle(shuffle(tile)),
        8 => shuffle(shuffle(shuffle(tile))),
        _ => shuffle(shuffle(shuffle(shuffle(tile)))),
    }
}

#[inline(always)]
fn shuffle<S: Simd, V: SimdBase<S>>(tile: [V; LANES]) -> [V; LANES] {
    let mut out = tile;
    for row in 0..V::LEN / 2 {
        (out[2 * row], out[2 * row + 1]) = tile[row].interleave(tile[row + V::LEN / 2]);
    }
    out
}
