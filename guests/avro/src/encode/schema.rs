//! From Arrow fields to an Avro schema, and the plan that writes their values.

use super::names;
use super::plan::{Kind, Plan};
use crate::annotation;
use crate::json::Json;
use fletch_sdk::{DataType, Error, Field, Level, Result, TimeUnit, log};

/// The schema of a table's rows, and each column's plan.
pub fn compile(columns: &[Field]) -> Result<(Json, Vec<Plan>)> {
    let mut compiler = Compiler::default();
    let compiled = compiler.record(columns, "column")?;
    if let Some((from, to)) = compiler.renamed.first() {
        let (count, key) = (compiler.renamed.len(), annotation::NAME);
        let message = format!(
            "Avro does not allow {count} of the names, so \"{from}\" is written as {to}, for one; \
             fletch restores them from the attribute {key}"
        );
        log(Level::Warn, &message);
    }
    Ok(compiled)
}

#[derive(Default)]
struct Compiler {
    named_types: usize,
    renamed: Vec<(String, String)>,
}

impl Compiler {
    fn record(&mut self, fields: &[Field], noun: &str) -> Result<(Json, Vec<Plan>)> {
        let record = self.named("record");
        let (mut members, mut plans) = (Vec::new(), Vec::new());
        for (field, name) in fields.iter().zip(names::assign(fields)) {
            let place = |error: Error| error.at(format_args!("{noun} \"{}\"", field.name));
            let (json, plan) = self.field(field).map_err(place)?;
            let mut member = Json::Object(Vec::new()).with("name", Json::text(&name));
            member = member.with("type", json);
            if plan.optional {
                member = member.with("default", Json::Word("null".into()));
            }
            if name != field.name {
                member = member.with(annotation::NAME, Json::text(&field.name));
                self.renamed.push((field.name.clone(), name));
            }
            members.push(with_metadata(member, field));
            plans.push(plan);
        }
        Ok((record.with("fields", Json::Array(members)), plans))
    }

    fn field(&mut self, field: &Field) -> Result<(Json, Plan)> {
        let (mut json, kind) = self.present(field)?;
        let optional = field.nullable && !matches!(kind, Kind::Null | Kind::Union { .. });
        if optional {
            json = Json::Array(vec![Json::text("null"), json]);
        }
        Ok((json, Plan { optional, kind }))
    }

    /// The type of a field's values that are not null.
    fn present(&mut self, field: &Field) -> Result<(Json, Kind)> {
        Ok(match &field.data_type {
            DataType::FixedSizeBinary(size) => {
                let mut json = self.named("fixed").with("size", Json::number(*size));
                if *size == 16 && field.get(annotation::UUID.0) == Some(annotation::UUID.1) {
                    json = json.with("logicalType", Json::text("uuid"));
                }
                (json, Kind::Fixed)
            }
            DataType::Interval(unit) => {
                let json = self.named("fixed").with("size", Json::number(12));
                (json.with("logicalType", Json::text("duration")), Kind::Interval(*unit))
            }
            DataType::List(item) | DataType::FixedSizeList(item, _) => {
                let (json, plan) = self.field(item)?;
                (Json::text("array").with("items", json), Kind::Items(vec![plan]))
            }
            DataType::Map(entry) if entry[0].data_type == DataType::Utf8 => {
                let (json, value) = self.field(&entry[1])?;
                let key = Plan { optional: false, kind: Kind::Bytes };
                (Json::text("map").with("values", json), Kind::Items(vec![key, value]))
            }
            DataType::Map(entry) => {
                let (json, plans) = self.record(&entry[..], "field")?;
                (Json::text("array").with("items", json), Kind::Items(plans))
            }
            DataType::Struct(fields) => {
                let (json, plans) = self.record(fields, "field")?;
                (json, Kind::Record(plans))
            }
            DataType::Union(fields) => self.union(fields, field.nullable)?,
            other => scalar(other)?,
        })
    }

    fn union(&mut self, fields: &[Field], nullable: bool) -> Result<(Json, Kind)> {
        // A union has no nulls of its own, so even one that is not nullable shows its children's.
        let nullable = nullable || fields.iter().any(|field| field.nullable);
        let mut branches = Vec::from_iter(nullable.then(|| Json::text("null")));
        let mut children = Vec::new();
        for field in fields {
            let (json, kind) = self.present(field)?;
            let branch = branches.len() as i64;
            let sort = unnamed_sort(&json);
            let clash = sort.filter(|_| branches.iter().any(|other| unnamed_sort(other) == sort));
            match (&kind, clash) {
                (Kind::Null, _) => {}
                (Kind::Union { .. }, _) => {
                    return Err(Error::unsupported("an Avro union cannot directly hold a union"));
                }
                (_, Some(sort)) => {
                    return Err(Error::unsupported(format_args!(
                        "an Avro union cannot have two branches of type {sort}"
                    )));
                }
                _ => branches.push(json),
            }
            children.push((branch, Plan { optional: false, kind }));
        }
        Ok((Json::Array(branches), Kind::Union { nullable, children }))
    }

    /// The start of a type that needs a name of its own.
    fn named(&mut self, sort: &str) -> Json {
        let name = match self.named_types {
            0 => "Row".into(),
            number => format!("{sort}{number}"),
        };
        self.named_types += 1;
        Json::text(sort).with("name", Json::Text(name))
    }
}

/// What tells a branch from the others in a union, unless its name does.
fn unnamed_sort(json: &Json) -> Option<&str> {
    json.as_text().or(json.text_at("type")).filter(|_| json.get("name").is_none())
}

fn with_metadata(mut member: Json, field: &Field) -> Json {
    let mut others = Vec::new();
    for (key, value) in &field.metadata {
        match key.as_str() {
            annotation::DOC => member = member.with("doc", Json::text(value)),
            _ => others.push((key.clone(), Json::text(value))),
        }
    }
    if others.is_empty() { member } else { member.with(annotation::METADATA, Json::Object(others)) }
}

fn scalar(data_type: &DataType) -> Result<(Json, Kind)> {
    use {DataType as T, TimeUnit as U};
    let bare = Json::text;
    let logical = |base, name: &str| bare(base).with("logicalType", Json::text(name));
    let decimal = |precision, scale| {
        let json = logical("bytes", "decimal").with("precision", Json::number(precision));
        json.with("scale", Json::number(scale))
    };
    let (mut json, kind) = match data_type {
        T::Null => (bare("null"), Kind::Null),
        T::Boolean => (bare("boolean"), Kind::Boolean),
        T::Int8 => (bare("int"), Kind::Int8),
        T::Int16 => (bare("int"), Kind::Int16),
        T::Int32 => (bare("int"), Kind::Int32),
        T::UInt8 => (bare("int"), Kind::UInt8),
        T::UInt16 => (bare("int"), Kind::UInt16),
        T::UInt32 => (bare("long"), Kind::UInt32),
        T::Int64 | T::Duration(_) | T::Time(U::Nanosecond) => (bare("long"), Kind::Int64),
        T::UInt64 => {
            (decimal(20, 0).with(annotation::TYPE, bare(annotation::UINT64)), Kind::UInt64)
        }
        T::Float16 => (bare("float"), Kind::Float16),
        T::Float32 => (bare("float"), Kind::Float32),
        T::Float64 => (bare("double"), Kind::Float64),
        T::Utf8 => (bare("string"), Kind::Bytes),
        T::Binary => (bare("bytes"), Kind::Bytes),
        T::Date32 => (logical("int", "date"), Kind::Int32),
        T::Date64 => (logical("int", "date"), Kind::Date64),
        T::Time(U::Second) => (logical("int", "time-millis"), Kind::TimeSeconds),
        T::Time(U::Millisecond) => (logical("int", "time-millis"), Kind::Int32),
        T::Time(U::Microsecond) => (logical("long", "time-micros"), Kind::Int64),
        T::Timestamp(unit, zone) => {
            let local = if zone.is_some() { "" } else { "local-" };
            let counted = ["millis", "millis", "micros", "nanos"][*unit as usize];
            let mut json = logical("long", &format!("{local}timestamp-{counted}"));
            if let Some(zone) = zone.as_deref().filter(|&zone| zone != "UTC") {
                json = json.with(annotation::ZONE, Json::text(zone));
            }
            (json, if *unit == U::Second { Kind::TimestampSeconds } else { Kind::Int64 })
        }
        &T::Decimal { bits, precision, scale } if (0..=precision.into()).contains(&scale) => {
            let mut json = decimal(precision.into(), scale as usize);
            if bits != 128 {
                json = json.with(annotation::TYPE, Json::Text(format!("decimal{bits}")));
            }
            (json, Kind::Decimal)
        }
        T::Decimal { .. } => {
            return Err(Error::unsupported(format_args!(
                "Avro cannot hold {data_type}: its scale must be from 0 to the precision"
            )));
        }
        _ => return Err(Error::unsupported(format_args!("Avro cannot hold {data_type}"))),
    };
    if let Some(known) = annotation::INTEGERS.iter().find(|known| known.1 == *data_type) {
        json = json.with(annotation::TYPE, Json::text(known.0));
    }
    Ok((json, kind))
}
