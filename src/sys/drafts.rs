//! Files that belong together, and so are replaced all or not at all.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempPath};

use super::file::folder_of;

/// Finished files under temporary names, each beside the path that it is for. Dropping them deletes them.
#[derive(Default)]
pub struct Drafts(Vec<(TempPath, PathBuf)>);

/// What was at a path before its draft.
enum Earlier {
    Nothing,
    Kept(TempPath),
    /// The file system has no hard links.
    Lost,
}

impl Drafts {
    pub fn write(&mut self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let draft = Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path))?;
        let mut out = BufWriter::new(draft.as_file());
        fill(&mut out)?;
        out.into_inner()?.sync_data()?;
        self.0.push((draft.into_temp_path(), path.to_owned()));
        Ok(())
    }

    /// A symbolic link, which takes the place of whatever is at `path`.
    pub fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        self.0.push((beside(path, |draft| symlink(target, draft))?, path.to_owned()));
        Ok(())
    }

    /// Renames the drafts in order. If one cannot be renamed, what those before it replaced is put back.
    pub fn commit(self) -> io::Result<()> {
        let count = self.0.len();
        let mut replaced: Vec<(Earlier, PathBuf)> = Vec::new();
        for (position, (draft, path)) in self.0.into_iter().enumerate() {
            // Nothing can fail after the last.
            let earlier = (position + 1 < count).then(|| Earlier::at(&path));
            if let Err(failure) = draft.persist(&path) {
                replaced.into_iter().rev().for_each(|(earlier, path)| earlier.restore(&path));
                return Err(failure.error);
            }
            replaced.extend(earlier.map(|earlier| (earlier, path)));
        }
        Ok(())
    }
}

impl Earlier {
    fn at(path: &Path) -> Self {
        match beside(path, |spare| fs::hard_link(path, spare)) {
            Ok(spare) => Self::Kept(spare),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Nothing,
            Err(_) => Self::Lost,
        }
    }

    /// The failure that led here is the one to report.
    fn restore(self, path: &Path) {
        match self {
            Self::Nothing => _ = fs::remove_file(path),
            Self::Kept(spare) => _ = spare.persist(path),
            Self::Lost => {}
        }
    }
}

/// Lets `make` create something under a free name in the folder of `path`.
fn beside(path: &Path, make: impl FnMut(&Path) -> io::Result<()>) -> io::Result<TempPath> {
    Builder::new().make_in(folder_of(path), make).map(NamedTempFile::into_temp_path)
}
