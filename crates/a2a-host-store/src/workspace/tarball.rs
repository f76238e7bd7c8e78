//! A directory as gzipped tar, streamed in both directions. These functions block.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use tar::{Archive, Builder, EntryType, Header};

/// Counts files against the limit. Each costs a disk block at least, which also bounds how many there are.
struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        self.spent = self.spent.saturating_add(bytes.max(4096));
        if self.spent > self.limit {
            return Err(io::Error::new(
                io::ErrorKind::QuotaExceeded,
                format!("it is larger than the limit of {} bytes", self.limit),
            ));
        }
        Ok(())
    }
}

/// Links are kept as links, never followed. Sockets, pipes and devices are left out.
pub(super) fn pack<W: Write>(folder: &Path, out: W, limit: u64) -> io::Result<W> {
    let (mut tar, mut budget) = (Builder::new(GzEncoder::new(out, Compression::fast())), Budget { limit, spent: 0 });
    tar.follow_symlinks(false);
    for entry in walkdir::WalkDir::new(folder).min_depth(1).follow_root_links(false) {
        let entry = entry?;
        let (kind, name) = (entry.file_type(), entry.path().strip_prefix(folder).map_err(io::Error::other)?);
        if kind.is_file() {
            let (file, mut header) = (fs::File::open(entry.path())?, Header::new_gnu());
            header.set_metadata(&file.metadata()?);
            let size = header.size()?;
            budget.spend(size)?;
            // A file that something still writes to must have the size that its header says.
            tar.append_data(&mut header, name, file.chain(io::repeat(0)).take(size))?;
        } else if kind.is_dir() || kind.is_symlink() {
            budget.spend(0)?;
            tar.append_path_with_name(entry.path(), name)?;
        }
    }
    tar.into_inner()?.finish()
}

/// Writes only inside `folder`, which must be new: `unpack_in` skips names with `..`, and refuses to go through a link.
pub(super) fn unpack(from: impl Read, folder: &Path, limit: u64) -> io::Result<()> {
    // The names of entries are read before their sizes can be counted, so the stream has a bound too.
    let mut tar = Archive::new(GzDecoder::new(from).take(limit.saturating_mul(2)));
    let (mut budget, mut folders) = (Budget { limit, spent: 0 }, Vec::new());
    for entry in tar.entries()? {
        let mut entry = entry?;
        budget.spend(entry.size())?;
        match entry.header().entry_type() {
            // Last, since a read-only folder cannot be filled.
            EntryType::Directory => folders.push(entry),
            _ => drop(entry.unpack_in(folder)?),
        }
    }
    folders.into_iter().rev().try_for_each(|mut entry| entry.unpack_in(folder).map(drop))
}

/// Removes a directory if it is there, read-only folders too.
pub(super) fn remove(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    for entry in walkdir::WalkDir::new(folder)
        .follow_root_links(false)
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_dir())
    {
        let _ = fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_directory_comes_back_as_it_was_and_links_are_not_followed() {
        let [from, to, outside] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let long = format!("{}/é script", "d".repeat(200));
        fs::create_dir_all(from.path().join(&long).with_file_name("empty")).unwrap();
        fs::write(from.path().join(&long), "text").unwrap();
        fs::set_permissions(from.path().join(&long), fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(outside.path().join("secret"), vec![1; 100_000]).unwrap();
        symlink(outside.path(), from.path().join("link")).unwrap();
        let _socket = std::os::unix::net::UnixListener::bind(from.path().join("socket")).unwrap();

        unpack(&pack(from.path(), Vec::new(), 50_000).unwrap()[..], to.path(), 50_000).unwrap();
        let file = to.path().join(&long);
        assert_eq!(
            (fs::read(&file).unwrap(), file.metadata().unwrap().permissions().mode() & 0o777),
            (b"text".into(), 0o755)
        );
        assert!(file.with_file_name("empty").is_dir() && !to.path().join("socket").exists());
        assert_eq!(fs::read_link(to.path().join("link")).unwrap(), outside.path());
    }

    /// An archive of entries that `Builder` would refuse to name.
    fn hostile(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
        let mut tar = Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (name, kind, target) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o777);
            header.set_size(0);
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn restoring_never_writes_outside_the_directory() {
        use EntryType::{Directory, Link, Regular, Symlink};
        let root = tempfile::tempdir().unwrap();
        let (inside, victim) = (root.path().join("inside"), root.path().join("victim"));
        let absolute = victim.to_str().unwrap();
        fs::write(&victim, "whole").unwrap();
        let modes = || [root.path(), &victim].map(|path| path.metadata().unwrap().permissions().mode());
        let before = modes();
        for entries in [
            &[("../victim", Regular, "")][..],
            &[(absolute, Regular, "")],
            &[("up", Symlink, ".."), ("up/victim", Regular, ""), ("up/new", Regular, "")],
            &[("up", Symlink, ".."), ("up", Directory, ""), ("up/new", Directory, "")],
            &[("same", Symlink, absolute), ("same", Regular, "")],
            &[("same", Link, "../victim"), ("same", Regular, "")],
        ] {
            fs::create_dir(&inside).unwrap();
            let _ = unpack(&hostile(entries)[..], &inside, 1 << 20);
            remove(&inside).unwrap();
            assert_eq!(
                (fs::read(&victim).unwrap(), root.path().read_dir().unwrap().count()),
                (b"whole".into(), 1),
                "{entries:?}"
            );
            assert_eq!(modes(), before, "{entries:?}");
        }
    }

    #[test]
    fn the_limit_holds_in_both_directions() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::write(from.path().join("zeros"), vec![0; 100_000]).unwrap();
        assert!(pack(from.path(), Vec::new(), 99_999).unwrap_err().to_string().contains("limit of 99999 bytes"));
        let packed = pack(from.path(), Vec::new(), 100_000).unwrap();
        assert!(unpack(&packed[..], to.path(), 99_999).is_err() && to.path().read_dir().unwrap().count() == 0);
        unpack(&packed[..], to.path(), 100_000).unwrap();
    }
}
