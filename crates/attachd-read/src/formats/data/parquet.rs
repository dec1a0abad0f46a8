//! Apache Parquet.

use attachd_core::{Error, Result, Sink};
use bytes::Bytes;
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit},
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::{Type, TypePtr},
};
use serde_json::Value;

use super::{Column, FIRST_ROWS, Table};

pub(crate) const TYPE: &str = "application/vnd.apache.parquet";

pub(crate) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<()> {
    let file = SerializedFileReader::new(Bytes::copy_from_slice(bytes));
    let file = file.map_err(|_| Error::unreadable("The Parquet file is damaged, cut off or encrypted."))?;
    let facts = file.metadata().file_metadata();
    let fields = facts.schema().get_fields();
    let rows = file.get_row_iter(None).into_iter().flatten().take(FIRST_ROWS).map_while(|row| row.ok());
    let cells = |row: parquet::record::Row| {
        row.get_column_iter().zip(fields).map(|((_, value), field)| shown(value, field)).collect()
    };
    let of_pandas = facts.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
    let of_pandas: Value = of_pandas.and_then(|it| serde_json::from_str(it.value.as_ref()?).ok()).unwrap_or_default();
    let column = |field: &Type| Column {
        name: field.name().to_owned(),
        kind: duration_kind(&of_pandas, field.name()).unwrap_or_else(|| kind(field)),
    };
    let table = Table {
        name: "Table".to_owned(),
        columns: fields.iter().map(|field| column(field)).collect(),
        row_count: facts.num_rows().unsigned_abs(),
        first_rows: rows.map(cells).collect(),
    };
    table.write(sink);
    Ok(())
}

fn kind(field: &Type) -> String {
    let logical = field.get_basic_info().logical_type_ref().map(|kind| format!("{kind:?}")).unwrap_or_default();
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

/// Parquet has no type for a duration, so only the notes of pandas tell one from a count.
fn duration_kind(of_pandas: &Value, name: &str) -> Option<String> {
    let column = of_pandas["columns"].as_array()?.iter().find(|column| column["field_name"] == name)?;
    let unit = column["numpy_type"].as_str()?.strip_prefix("timedelta64[")?.strip_suffix(']')?;
    Some(format!("duration in {unit}"))
}

/// The types within a list or a map, which may be wrapped in a group that repeats.
fn members(field: &Type) -> &[TypePtr] {
    match field {
        Type::GroupType { fields, .. } if fields.len() == 1 && fields[0].is_group() => fields[0].get_fields(),
        Type::GroupType { fields, .. } => fields,
        Type::PrimitiveType { .. } => &[],
    }
}

fn shown(value: &Field, field: &Type) -> String {
    if let Field::Str(text) = value { text.clone() } else { written(value, field).unwrap_or_default() }
}

fn nanoseconds(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    }
}

/// Nothing for a null.
fn written(value: &Field, field: &Type) -> Option<String> {
    let inner = |value: &Field, field: &Type| written(value, field).unwrap_or_else(|| "null".to_owned());
    let kind = field.get_basic_info().logical_type_ref();
    let stamp = if let Some(LogicalType::Timestamp(stamp)) = kind { Some(stamp) } else { None };
    let time = |nanoseconds: i128| {
        let time = jiff::Timestamp::from_nanosecond(nanoseconds).ok()?.to_string().replace('T', " ");
        Some(time.replace('Z', if stamp.is_some_and(|it| it.is_adjusted_to_u_t_c) { " UTC" } else { "" }))
    };
    let own = match value {
        Field::Null => return None,
        Field::Bytes(bytes) if kind == Some(&LogicalType::Uuid) => {
            Some(bytes.data().iter().map(|byte| format!("{byte:02x}")).collect())
        }
        Field::Bytes(bytes) => Some(format!("[{} bytes]", bytes.len())),
        Field::Decimal(_) => Some(value.to_string().trim_end_matches('.').to_owned()),
        Field::TimestampMillis(count) => time(i128::from(*count) * 1_000_000),
        Field::TimestampMicros(count) => time(i128::from(*count) * 1000),
        // pandas writes its times in nanoseconds, which the library leaves as numbers.
        Field::Long(count) if stamp.is_some() => stamp.and_then(|it| time(i128::from(*count) * nanoseconds(&it.unit))),
        Field::Long(count) if matches!(kind, Some(LogicalType::Time(time)) if time.unit == TimeUnit::NANOS) => {
            jiff::civil::Time::MIN.checked_add(jiff::SignedDuration::from_nanos(*count)).ok().map(|it| it.to_string())
        }
        Field::ListInternal(list) if members(field).len() == 1 => {
            let each: Vec<String> = list.elements().iter().map(|it| inner(it, &members(field)[0])).collect();
            Some(format!("[{}]", each.join(", ")))
        }
        Field::MapInternal(map) if members(field).len() == 2 => {
            let entry = |(key, value): &(Field, Field)| {
                format!("{} -> {}", inner(key, &members(field)[0]), inner(value, &members(field)[1]))
            };
            Some(format!("{{{}}}", map.entries().iter().map(entry).collect::<Vec<_>>().join(", ")))
        }
        Field::Group(row) if field.is_group() => {
            let each = row.get_column_iter().zip(field.get_fields());
            Some(format!(
                "{{{}}}",
                each.map(|((name, value), field)| format!("{name}: {}", inner(value, field)))
                    .collect::<Vec<_>>()
                    .join(", ")
            ))
        }
        _ => None,
    };
    Some(own.unwrap_or_else(|| value.to_string()))
}
