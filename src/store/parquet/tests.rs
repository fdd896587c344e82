//! Whatever is encoded here, the `parquet` crate's own reader reads back.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type, TimestampMicrosecondType};
use bytes::Bytes;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::writer::SerializedFileWriter;
use proptest::collection::{btree_map, vec};
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::schema::Table;

/// The values that vary in a row of `test_results`, which has a column of every kind.
#[derive(Clone, Debug, Default, PartialEq)]
struct Sample {
    name: String,
    line: i64,
    start: Option<i64>,
    inferred: bool,
    seconds: Option<f64>,
    output: Option<String>,
    attrs: Vec<(String, String)>,
}

impl Sample {
    fn fill(&self, row: &mut Row<'_>) {
        row.text("run").text("source").integer(self.line).text("go").text("").text("").text(self.name.as_str());
        row.text("passed").integer(1).integer(self.start).integer(None).boolean(self.inferred).double(self.seconds);
        row.text(self.output.as_deref()).text(None).text(self.output.as_deref());
        row.map(self.attrs.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    }

    fn read(batch: &RecordBatch, row: usize) -> Sample {
        let valid = |name: &str| Some(&batch[name]).filter(|column| column.is_valid(row));
        let text = |column: &dyn Array, row| column.as_string::<i32>().value(row).to_owned();
        let pairs = batch["attrs"].as_map().value(row);
        Sample {
            name: text(&batch["name"], row),
            line: batch["line"].as_primitive::<Int64Type>().value(row),
            start: valid("start_ts").map(|column| column.as_primitive::<TimestampMicrosecondType>().value(row)),
            inferred: batch["ts_inferred"].as_boolean().value(row),
            seconds: valid("duration_s").map(|column| column.as_primitive::<Float64Type>().value(row)),
            output: valid("output").map(|column| text(column, row)),
            attrs: (0..pairs.len()).map(|pair| (text(pairs.column(0), pair), text(pairs.column(1), pair))).collect(),
        }
    }
}

/// Writes the rows as two equal groups, the second from the reused buffer, and reads that one.
fn round_trip(count: usize, fill: impl Fn(&mut Row<'_>, usize)) -> (RecordBatch, ParquetMetaData) {
    let (table, file) = (Table::TestResults, tempfile::tempfile().unwrap());
    let mut writer = SerializedFileWriter::new(&file, parquet_schema(table).root_schema_ptr(), Arc::default()).unwrap();
    let mut rows = Rows::new(table);
    for _ in 0..2 {
        (0..count).for_each(|index| rows.push(|row| fill(row, index)));
        encode(&mut rows).unwrap().append_to(&mut writer).unwrap();
    }
    let footer = writer.close().unwrap();
    (PartReader::open(file, table).unwrap().rows(1).unwrap(), footer)
}

fn check(samples: &[Sample]) -> ParquetMetaData {
    let (batch, footer) = round_trip(samples.len(), |row, index| samples[index].fill(row));
    assert_eq!((0..batch.num_rows()).map(|row| Sample::read(&batch, row)).collect::<Vec<_>>(), samples);
    assert_eq!(round_trip(samples.len(), |row, index| row.copy(&batch, index)).0, batch);
    footer
}

fn sample() -> impl Strategy<Value = Sample> {
    let integer = || (any::<i64>(), 0..64).prop_map(|(value, shift)| value >> shift);
    let text = "[aé]{0,3}";
    (text, integer(), of(integer()), any::<bool>(), of(-1e9..1e9), of(text), btree_map(text, text, 0..4)).prop_map(
        |(name, line, start, inferred, seconds, output, attrs)| {
            let attrs = attrs.into_iter().collect();
            Sample { name, line, start, inferred, seconds, output, attrs }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn open_frames_give_their_texts_and_no_filter_hides_one(
        repeats in vec((of("[a-cA é]{0,40}"), prop_oneof![1..3_usize, 1..70_usize]), 10..400),
        every in 1..4_usize,
    ) {
        let outputs: Vec<_> = repeats.into_iter().flat_map(|(output, count)| vec![output; count]).collect();
        let mut rows = Rows::new(Table::TestResults);
        for output in &outputs {
            rows.push(|row| Sample { output: output.clone(), ..Sample::default() }.fill(row));
        }
        let mut group = encode(&mut rows).unwrap();
        let (index, mut file) = (std::mem::take(&mut group.index), Vec::new());
        prop_assume!(!index.is_empty());
        let schema = parquet_schema(Table::TestResults).root_schema_ptr();
        let mut writer = SerializedFileWriter::new(&mut file, schema, Arc::default()).unwrap();
        group.append_to(&mut writer).unwrap();
        let footer = writer.close().unwrap();
        let column = footer.row_group(0).columns().iter().find(|it| it.column_descr().name() == "failure_message");
        let chunk = FramedChunk::new(column.unwrap(), index.into()).unwrap();
        let read = |range: Range<u64>| Bytes::copy_from_slice(&file[range.start as usize..range.end as usize]);

        let open: Vec<&Frame> = chunk.frames.iter().step_by(every).collect();
        let compressed: Vec<_> = open.iter().map(|frame| read(frame.bytes.clone())).collect();
        let excerpt = chunk.read(&open, &compressed, &Wanted::default()).unwrap();
        let entries = chunk.entries_of_rows(read(chunk.data_page())).unwrap();
        let texts = cast(&excerpt.of_rows(&entries).unwrap(), &DataType::Utf8View).unwrap();
        for ((text, entry), output) in texts.as_string_view().iter().zip(&entries).zip(&outputs) {
            let frame = entry.and_then(|entry| open.iter().find(|frame| frame.entries.contains(&(entry as usize))));
            let expected = output.as_deref().map(|text| if frame.is_some() { text } else { "" });
            prop_assert_eq!(text, expected);
            if let (Some(frame), Some(text)) = (frame, expected) {
                prop_assert!(text.as_bytes().windows(7).filter_map(Grams::of).all(|grams| frame.grams.may_hold(&grams)));
            }
        }
    }

    #[test]
    fn any_rows_come_back(repeats in vec((sample(), prop_oneof![1..3_usize, 1..70_usize]), 1..40)) {
        check(&repeats.into_iter().flat_map(|(sample, count)| vec![sample; count]).collect::<Vec<_>>());
    }
}

#[test]
fn lengths_around_every_block_size_come_back() {
    for count in [1, 2, 7, 8, 9, 31, 32, 33, 34, 127, 128, 129, 130, 257] {
        let sample = |line: i64| Sample { name: line.to_string(), line: line * line, ..Sample::default() };
        check(&(0..count).map(sample).collect::<Vec<_>>());
    }
}

#[test]
fn the_widest_deltas_and_indices_come_back() {
    let sample = |n: usize| Sample {
        line: [i64::MIN, i64::MAX, 0, -1, i64::MAX][n % 5],
        attrs: (0..100).map(|pair| (pair.to_string(), (n * 100 + pair).to_string())).collect(),
        ..Sample::default()
    };
    check(&(0..700).map(sample).collect::<Vec<_>>());
}

#[test]
fn statistics_bound_the_values() {
    let sample = |name: &str, start, output: &str| Sample {
        name: name.into(),
        start,
        output: Some(output.repeat(1000)),
        ..Sample::default()
    };
    let footer = check(&[sample("é", Some(5), "a"), sample("z", None, "b"), sample("a", Some(-7), "c")]);
    let statistics = |name: &str| {
        let chunk = footer.row_group(0).columns().iter().find(|chunk| chunk.column_descr().name() == name).unwrap();
        let found = chunk.statistics().unwrap();
        (found.min_bytes_opt().zip(found.max_bytes_opt()), found.null_count_opt().unwrap())
    };
    assert_eq!(statistics("name"), (Some(("a".as_bytes(), "é".as_bytes())), 0));
    assert_eq!(statistics("start_ts"), (Some((&(-7_i64).to_le_bytes()[..], &5_i64.to_le_bytes()[..])), 1));
    assert_eq!(statistics("end_ts"), (None, 3));
    assert_eq!(statistics("output"), (None, 0));
}
