//! The time zones that a calendar names and defines.

use std::collections::HashMap;

use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};

use super::Property;

#[derive(Default)]
pub(super) struct Zones {
    /// Those whose names do not tell their offsets: "GMT Standard Time" is an hour ahead of GMT in summer.
    defined: HashMap<String, TimeZone>,
    /// The one in which the calendar is shown, with its name. It is known if the system has a database of zones.
    own: Option<(String, TimeZone)>,
}

/// A zone's standard or summer time.
#[derive(Default)]
struct Season<'a> {
    start: &'a str,
    offset: &'a str,
    rule: &'a str,
}

impl Zones {
    pub(super) fn of(properties: &[Property]) -> Self {
        let mut zones = Self::default();
        let is_mark = |it: &Property, mark: &str| it.name == mark && it.value.trim().eq_ignore_ascii_case("VTIMEZONE");
        for rest in properties.split(|it| is_mark(it, "BEGIN")).skip(1) {
            let definition = rest.split(|it| is_mark(it, "END")).next().unwrap_or_default();
            let name = definition.iter().find(|it| it.name == "TZID").map(|it| it.text(""));
            let is_of_place = |name: &String| TimeZone::get(name).is_ok();
            zones.defined.extend(name.filter(|name| !is_of_place(name)).zip(defined(definition)));
        }
        let own =
            properties.iter().find(|it| it.name == "X-WR-TIMEZONE").map(|it| it.text("")).filter(|it| it != "UTC");
        zones.own = own.and_then(|name| TimeZone::get(&name).ok().map(|zone| (name, zone)));
        zones
    }

    pub(super) fn offset(&self, name: &str, time: DateTime) -> Option<Offset> {
        let zone = self.defined.get(name)?;
        Some(zone.to_offset(zone.to_timestamp(time).ok()?))
    }

    pub(super) fn in_calendars_own(&self, in_utc: DateTime) -> Option<(DateTime, &str)> {
        let (name, zone) = self.own.as_ref()?;
        Some((zone.to_datetime(Offset::UTC.to_timestamp(in_utc).ok()?), name))
    }
}

/// By the latest rules of a definition, written as POSIX has a zone.
fn defined(definition: &[Property]) -> Option<TimeZone> {
    let latest = |kind: &str| {
        let parts = definition.chunk_by(|_, next| next.name != "BEGIN");
        parts.filter(|part| part[0].value.trim() == kind).map(Season::of).max_by_key(|season| season.start)
    };
    let standard = latest("STANDARD")?;
    let posix = match latest("DAYLIGHT").filter(|summer| summer.offset != standard.offset) {
        Some(summer) => {
            format!("STD{}DST{},{},{}", standard.behind()?, summer.behind()?, summer.begins()?, standard.begins()?)
        }
        None => format!("STD{}", standard.behind()?),
    };
    TimeZone::posix(&posix).ok()
}

impl<'a> Season<'a> {
    fn of(properties: &'a [Property]) -> Self {
        let value = |name: &str| properties.iter().find(|it| it.name == name).map_or("", |it| it.value.trim());
        Self { start: value("DTSTART"), offset: value("TZOFFSETTO"), rule: value("RRULE") }
    }

    /// How far it is behind UTC: `-01:00` for `+0100`.
    fn behind(&self) -> Option<String> {
        let sign = if self.offset.starts_with('-') { "" } else { "-" };
        Some(format!("{sign}{}:{}", self.offset.get(1..3)?, self.offset.get(3..5)?))
    }

    /// Its month, week, day and hour: `M3.5.0/02:00` for the last Sunday of March.
    fn begins(&self) -> Option<String> {
        const DAYS: [&str; 7] = ["SU", "MO", "TU", "WE", "TH", "FR", "SA"];
        let part = |name: &str| self.rule.split(';').find_map(|part| part.strip_prefix(name));
        let by_day = part("BYDAY=")?;
        let (day, week) = DAYS.iter().enumerate().find_map(|(day, name)| Some((day, by_day.strip_suffix(name)?)))?;
        let week = if week == "-1" { "5" } else { week.trim_start_matches('+') };
        Some(format!("M{}.{week}.{day}/{}:{}", part("BYMONTH=")?, self.start.get(9..11)?, self.start.get(11..13)?))
    }
}
