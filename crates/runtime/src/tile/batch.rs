//! Tasks as the control stage hands them over, and as a cache stores them.

const WORD: usize = size_of::<u64>();

/// Encoded tasks. A header word holds a task's kernel, dependency count and argument size; the dependencies and
/// the arguments follow it.
#[derive(Default)]
pub struct Batch {
    pub words: Vec<u64>,
}

pub struct Entry<'a> {
    pub kernel: usize,
    pub dependencies: &'a [u64],
    pub arguments: &'a [u8],
    /// The offset of the next task.
    end: usize,
}

impl Batch {
    pub const MAX_ARGUMENT_BYTES: usize = u16::MAX as usize;
    pub const MAX_DEPENDENCIES: usize = u32::MAX as usize;

    pub fn push(&mut self, kernel: u16, dependencies: impl Iterator<Item = u64>, arguments: &[u8]) {
        let head = self.words.len();
        self.words.push(0);
        self.words.extend(dependencies);
        let start = self.words.len();
        self.words[head] = ((start - head - 1) as u64) << 32 | (arguments.len() as u64) << 16 | u64::from(kernel);
        let (whole, rest) = arguments.as_chunks();
        self.words.extend(whole.iter().copied().map(u64::from_ne_bytes));
        if !rest.is_empty() {
            let mut last = [0; WORD];
            last[..rest.len()].copy_from_slice(rest);
            self.words.push(u64::from_ne_bytes(last));
        }
    }

    #[inline]
    pub fn entry(&self, offset: usize) -> Entry<'_> {
        let head = self.words[offset];
        let (count, bytes) = ((head >> 32) as usize, usize::from((head >> 16) as u16));
        let (dependencies, rest) = self.words[offset + 1..].split_at(count);
        let end = offset + 1 + count + bytes.div_ceil(WORD);
        Entry { kernel: usize::from(head as u16), dependencies, arguments: &bytemuck::cast_slice(rest)[..bytes], end }
    }

    /// The offset of each task.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        let inside = |offset| Some(offset).filter(|&offset| offset < self.words.len());
        std::iter::successors(inside(0), move |&offset| inside(self.entry(offset).end))
    }
}
