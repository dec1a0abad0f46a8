//! Apache Parquet.

use attachd_core::{Error, Result, Sink};
use bytes::Bytes;
use parquet::{
    basic::ConvertedType,
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::Type,
};

use super::{Column, FIRST_ROWS, Table};

pub(in super::super) const TYPE: &str = "application/vnd.apache.parquet";

pub(in super::super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let file = SerializedFileReader::new(Bytes::copy_from_slice(bytes));
    let file = file.map_err(|_| Error::unreadable("The Parquet file is damaged, cut off or encrypted."))?;
    let facts = file.metadata().file_metadata();
    let fields = facts.schema().get_fields();
    let rows = file.get_row_iter(None).into_iter().flatten().take(FIRST_ROWS).map_while(|row| row.ok());
    let cells = |row: parquet::record::Row| {
        row.get_column_iter().zip(fields).map(|((_, value), field)| shown(value, field)).collect()
    };
    let table = Table {
        name: "Table".to_owned(),
        columns: fields.iter().map(|field| Column { name: field.name().to_owned(), kind: kind(field) }).collect(),
        row_count: facts.num_rows().unsigned_abs(),
        first_rows: rows.map(cells).collect(),
    };
    table.write(sink);
    Ok(())
}

fn logical_kind(field: &Type) -> String {
    field.get_basic_info().logical_type_ref().map(|kind| format!("{kind:?}")).unwrap_or_default()
}

fn kind(field: &Type) -> String {
    let logical = logical_kind(field);
    let name = match field.get_basic_info().converted_type() {
        ConvertedType::UTF8 => "string".to_owned(),
        ConvertedType::DECIMAL => format!("decimal({}, {})", field.get_precision(), field.get_scale()),
        ConvertedType::NONE if !logical.is_empty() => logical.split([' ', '(']).next().unwrap_or_default().to_owned(),
        ConvertedType::NONE if field.is_group() => "struct".to_owned(),
        ConvertedType::NONE => field.get_physical_type().to_string(),
        other => other.to_string(),
    };
    name.to_lowercase()
}

fn shown(value: &Field, field: &Type) -> String {
    match value {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::Bytes(bytes) => format!("[{} bytes]", bytes.len()),
        // pandas writes its times in nanoseconds, which the library leaves as numbers.
        Field::Long(count) if logical_kind(field).starts_with("Timestamp") => {
            let nanoseconds =
                [("NANOS", 1), ("MICROS", 1000)].into_iter().find(|(unit, _)| logical_kind(field).contains(unit));
            let time =
                jiff::Timestamp::from_nanosecond(i128::from(*count) * nanoseconds.map_or(1_000_000, |(_, it)| it));
            time.map_or_else(|_| count.to_string(), |time| time.to_string().trim_end_matches('Z').replace('T', " "))
        }
        other => other.to_string(),
    }
}
