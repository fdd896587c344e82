use std::io::{Cursor, Write};

use ::zip::write::SimpleFileOptions;
use ::zip::{CompressionMethod, ZipWriter};

use super::*;
use crate::model::Limit;

type Files<'a> = &'a [(&'a str, &'a [u8])];
type Pack = fn(&[u8]) -> Vec<u8>;

/// Each file's path, bytes and trouble. A sound archive is left out.
#[derive(Debug, Default, PartialEq)]
struct Seen(Vec<(String, Vec<u8>, Option<String>)>);

impl Visitor for Seen {
    fn file(&mut self, file: File<'_>, content: Content<'_>) -> Result<()> {
        let mut bytes = Vec::new();
        let trouble = match content {
            Content::Bytes(reader) => reader.read_to_end(&mut bytes).err().map(|error| {
                assert!(reader.read(&mut [0]).is_err(), "a failure must last");
                error.to_string()
            }),
            Content::Note { note, .. } => Some(note),
        };
        self.0.push((file.path.into(), bytes, trouble));
        Ok(())
    }

    fn archive(&mut self, file: File<'_>, _: u64, damage: Option<String>) -> Result<()> {
        self.0.extend(damage.map(|damage| (file.path.into(), Vec::new(), Some(damage))));
        Ok(())
    }
}

/// Gives its bytes in pieces of this size, as a network may.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let length = out.len().min(self.1);
        self.0.read(&mut out[..length])
    }
}

fn see_with(reader: impl Read + Send, allowance: Allowance) -> Seen {
    let mut seen = Seen::default();
    walk(File { path: "", modified: 0, offset: None }, Box::new(reader), allowance, &mut seen).unwrap();
    seen
}

fn see(bytes: &[u8]) -> Seen {
    see_with(bytes, Allowance::new(0))
}

fn whole(files: Files<'_>) -> Seen {
    Seen(files.iter().map(|(name, bytes)| ((*name).into(), bytes.to_vec(), None)).collect())
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    read_all(flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()))
}

const CODECS: [Pack; 4] = [
    gzip,
    |bytes| zstd::encode_all(bytes, 1).unwrap(),
    |bytes| liblzma::encode_all(bytes, 0).unwrap(),
    |bytes| read_all(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())),
];

fn tar_of(files: Files<'_>) -> Vec<u8> {
    let mut builder = ::tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = ::tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, *bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

fn fill_zip<W: Write + std::io::Seek>(mut writer: ZipWriter<W>, files: Files<'_>, options: SimpleFileOptions) {
    for (name, bytes) in files {
        writer.start_file(*name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap();
}

/// A tar, and a zip in each way that one is written: sizes before or after the data, deflated or not, 32 or 64 bits.
fn archives_of(files: Files<'_>) -> Vec<Vec<u8>> {
    let mut archives = vec![tar_of(files)];
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        for is_large in [false, true] {
            let options = SimpleFileOptions::default().compression_method(method).large_file(is_large);
            let (mut sized, mut streamed) = (Vec::new(), Vec::new());
            fill_zip(ZipWriter::new(Cursor::new(&mut sized)), files, options);
            fill_zip(ZipWriter::new_stream(&mut streamed), files, options);
            archives.extend([sized, streamed]);
        }
    }
    archives
}

fn text(lines: usize) -> Vec<u8> {
    (0..lines).flat_map(|line| format!("loaf {} is baked\n", line * 7919 % 10_007).into_bytes()).collect()
}

#[test]
fn joined_members_read_as_one() {
    for pack in CODECS {
        assert_eq!(see(&[pack(b"one\n"), pack(b""), pack(b"two\n")].concat()), whole(&[("", b"one\ntwo\n")]));
    }
    assert_eq!(see(&[gzip(b"padded\n"), vec![0; 700]].concat()), whole(&[("", b"padded\n")]));
    assert_eq!(see(&[tar_of(&[("a", b"1")]), tar_of(&[("a", b"2")])].concat()), whole(&[("a", b"1"), ("a", b"2")]));
}

#[test]
fn text_that_only_looks_packed_is_text() {
    for bytes in [&b"BZh9 is a postcode"[..], b"PK", b"\x1f", b"", &[0; 1024], &[b'0'; 1024]] {
        assert_eq!(see(bytes), whole(&[("", bytes)]));
    }
}

#[test]
fn every_archive_gives_its_files_however_it_arrives() {
    let (long_name, large) = ("folder/".repeat(30) + "é.log", text(6_000));
    let files: Files<'_> =
        &[("a.log", b"PK\x07\x08 in text\n"), ("empty", b""), (&long_name, &large), ("z", b"PK\x07")];
    for archive in archives_of(files) {
        for piece in [1, 7, usize::MAX] {
            assert_eq!(see_with(Trickle(&archive, piece), Allowance::new(0)), whole(files));
        }
        assert_eq!(see(&gzip(&archive)), whole(files));
    }
}

#[test]
fn archives_nest() {
    for inner in archives_of(&[("a.gz", &gzip(b"deep\n"))]) {
        for outer in archives_of(&[("inner", &inner), ("b", b"after\n")]) {
            assert_eq!(see(&outer), whole(&[("inner/a.gz", b"deep\n"), ("b", b"after\n")]));
        }
    }
}

#[test]
fn a_cut_anywhere_is_reported_and_invents_nothing() {
    let (first, second) = (text(40), text(90));
    let files: Files<'_> = &[("first", &first), ("second", &second)];
    let mut archives = archives_of(files);
    archives.extend(CODECS.map(|pack| pack(&tar_of(files))));
    for archive in archives {
        for length in (513..archive.len()).step_by(13) {
            let seen = see(&archive[..length]);
            let is_reported =
                seen.0.iter().any(|(_, _, trouble)| trouble.as_ref().is_some_and(|it| it.contains("cut off")));
            assert!(is_reported || seen == whole(files), "cut at {length}: {seen:?}");
            for (name, bytes, trouble) in seen.0.iter().filter(|(name, ..)| !name.is_empty()) {
                let original = if name == "first" { &first } else { &second };
                assert!(if trouble.is_some() { original.starts_with(bytes) } else { original == bytes });
            }
        }
    }
}

#[test]
fn a_flipped_byte_never_passes_for_sound_content() {
    let content = text(30);
    let mut packed: Vec<_> = archives_of(&[("a", &content)]).split_off(1);
    packed.push(gzip(&tar_of(&[("a", &content)])));
    for archive in packed {
        for at in (4..archive.len()).step_by(3) {
            let mut damaged = archive.clone();
            damaged[at] ^= 0x55;
            let seen = see(&damaged).0;
            assert!(seen.iter().any(|file| file.2.is_some()) || seen.iter().all(|file| file.1 == content), "byte {at}");
        }
    }
}

#[test]
fn packing_has_a_depth_limit() {
    let nested = |layers| (0..layers).fold(b"deep\n".to_vec(), |bytes, _| gzip(&bytes));
    assert_eq!(see(&nested(8)), whole(&[("", b"deep\n")]));
    let seen = see(&tar_of(&[("deep", &nested(8)), ("good", b"fine\n")])).0;
    assert_eq!(seen[0].2, Some(Limit::ArchiveDepth.to_string()));
    assert_eq!(seen[1], ("good".into(), b"fine\n".to_vec(), None));
}

#[test]
fn a_bomb_costs_only_itself_and_many_bombs_no_more_than_a_few() {
    const LIMIT: u64 = 100_000;
    let bomb = gzip(&vec![b'x'; 1 << 20]);
    let seen = see_with(&tar_of(&[("bomb", &bomb), ("good", &gzip(b"fine\n"))])[..], Allowance::of_bytes(LIMIT)).0;
    assert_eq!(seen[0].2, Some(Limit::Expansion.to_string()));
    assert_eq!(seen[1], ("good".into(), b"fine\n".to_vec(), None));

    let seen = see_with(&tar_of(&[("bomb", &bomb[..]); 50])[..], Allowance::of_bytes(LIMIT)).0;
    assert_eq!(seen.len(), 50);
    assert!(seen.iter().map(|file| file.1.len() as u64).sum::<u64>() <= 4 * LIMIT);
}

#[test]
fn links_are_noted_and_macos_attributes_dropped() {
    let mut builder = ::tar::Builder::new(Vec::new());
    let mut header = ::tar::Header::new_gnu();
    header.set_entry_type(::tar::EntryType::Symlink);
    header.set_size(0);
    builder.append_link(&mut header, "latest", "a.log").unwrap();
    let archive = [builder.into_inner().unwrap(), tar_of(&[("._a.log", b"\0\x05\x16\x07Mac OS X")])].concat();
    assert_eq!(see(&archive).0, [("latest".into(), Vec::new(), Some("a link to a.log".into()))]);
}
