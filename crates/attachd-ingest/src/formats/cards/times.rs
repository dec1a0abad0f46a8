//! A calendar's times and rules, in words.

use jiff::civil::{Date, DateTime};

/// With its time zone. An event of whole days is stored as ending on the day after its last.
pub(super) fn moment(stored: &str, zone: Option<&str>, is_end: bool) -> String {
    let stored = stored.trim();
    if let Ok(day) = Date::strptime("%Y%m%d", stored) {
        let day = if is_end { day.yesterday().unwrap_or(day) } else { day };
        return format!("{}, all day", day.strftime("%A %Y-%m-%d"));
    }
    let Ok(time) = DateTime::strptime("%Y%m%dT%H%M%S", stored.trim_end_matches('Z')) else { return stored.to_owned() };
    let zone = if stored.ends_with('Z') { "UTC" } else { zone.unwrap_or("local time, with no zone given") };
    format!("{} ({zone})", time.strftime("%A %Y-%m-%d %H:%M"))
}

/// From a rule such as `FREQ=WEEKLY;BYDAY=MO;COUNT=6`.
pub(super) fn rule(stored: &str) -> String {
    let part = |part: &str| match part.split_once('=') {
        Some(("FREQ", how_often)) => how_often.to_lowercase(),
        Some(("INTERVAL", count)) => format!("at an interval of {count}"),
        Some(("COUNT", count)) => format!("{count} times"),
        Some(("UNTIL", last)) => format!("until {}", moment(last, None, false)),
        Some(("BYDAY", days)) => format!("on {days}"),
        _ => part.to_owned(),
    };
    stored.split(';').filter(|part| !part.starts_with("WKST")).map(part).collect::<Vec<_>>().join(", ")
}
