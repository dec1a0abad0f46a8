//! A calendar's times and rules, in words.

use jiff::civil::{Date, DateTime};

use super::zones::Zones;

const SHOWN: &str = "%A %Y-%m-%d %H:%M";

/// With its time zone. An event of whole days is stored as ending on the day after its last.
pub(super) fn moment(stored: &str, zone: Option<&str>, is_end: bool, zones: &Zones) -> String {
    let stored = stored.trim();
    if let Ok(day) = Date::strptime("%Y%m%d", stored) {
        let day = if is_end { day.yesterday().unwrap_or(day) } else { day };
        return format!("{}, all day", day.strftime("%A %Y-%m-%d"));
    }
    let Ok(time) = DateTime::strptime("%Y%m%dT%H%M%S", stored.trim_end_matches('Z')) else { return stored.to_owned() };
    let shown = time.strftime(SHOWN);
    match zone {
        _ if stored.ends_with('Z') => match zones.in_calendars_own(time) {
            Some((local, name)) => format!("{shown} (UTC), which is {} ({name})", local.strftime(SHOWN)),
            None => format!("{shown} (UTC)"),
        },
        Some(name) => match zones.offset(name, time) {
            Some(offset) => format!("{shown} ({name}, then UTC{offset})"),
            None => format!("{shown} ({name})"),
        },
        None => format!("{shown} (local time, with no zone given)"),
    }
}

/// From a rule such as `FREQ=WEEKLY;BYDAY=MO;COUNT=6`.
pub(super) fn rule(stored: &str, zones: &Zones) -> String {
    let part = |part: &str| match part.split_once('=') {
        Some(("FREQ", how_often)) => how_often.to_lowercase(),
        Some(("INTERVAL", count)) => format!("at an interval of {count}"),
        Some(("COUNT", count)) => format!("{count} times"),
        Some(("UNTIL", last)) => format!("until {}", moment(last, None, false, zones)),
        Some(("BYDAY", days)) => format!("on {days}"),
        _ => part.to_owned(),
    };
    stored.split(';').filter(|part| !part.starts_with("WKST")).map(part).collect::<Vec<_>>().join(", ")
}
