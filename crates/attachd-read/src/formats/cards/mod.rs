//! Calendar invitations (RFC 5545) and contact cards (RFC 6350), which share their syntax.

mod times;
mod zones;

use std::collections::HashMap;

use attachd_core::document::Block;
use encoding_rs::Encoding;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;

use self::zones::Zones;
use super::text::encoding_of;

/// One line, such as `DTSTART;TZID=Europe/Oslo:20260212T090000`.
struct Property {
    /// Such as `item1`, by which Apple ties a label to a value.
    group: Option<String>,
    /// In capitals, as the names of its parameters are.
    name: String,
    parameters: Vec<(String, String)>,
    value: String,
}

/// What a person is shown, and under which word. Any other property stands under its own name.
const LABELS: &[(&str, &str)] = &[
    ("DTSTART", "Starts"),
    ("DTEND", "Ends"),
    ("DUE", "Due"),
    ("DURATION", "Lasts"),
    ("RRULE", "Repeats"),
    ("EXDATE", "Except"),
    ("RDATE", "Also"),
    ("RECURRENCE-ID", "In place of"),
    ("LOCATION", "Where"),
    ("ORGANIZER", "Organiser"),
    ("ATTENDEE", "Invited"),
    ("STATUS", "Status"),
    ("DESCRIPTION", "Description"),
    ("METHOD", "Kind of message"),
    ("X-WR-CALNAME", "Calendar"),
    ("X-WR-TIMEZONE", "Time zone"),
    ("ORG", "Organisation"),
    ("TITLE", "Title"),
    ("TEL", "Phone"),
    ("EMAIL", "E-mail"),
    ("ADR", "Address"),
    ("BDAY", "Birthday"),
    ("NOTE", "Note"),
    ("X-ABDATE", "Date"),
    ("X-ABRELATEDNAMES", "Related"),
    ("X-MICROSOFT-CDO-BUSYSTATUS", "Shown as"),
];
const UNSEEN: &str = "VERSION PRODID CALSCALE UID DTSTAMP SEQUENCE CREATED LAST-MODIFIED TRANSP CLASS REV";
const UNSEEN_STARTS: [&str; 4] = ["X-MICROSOFT", "X-MS-OL", "X-MS-CARDPICTURE", "X-MOZ"];
const APPLES_LABEL: &str = "X-ABLABEL";

/// Nothing, if the text is neither.
pub(super) fn blocks(text: &str) -> Option<Vec<Block>> {
    let first = text.trim_start().lines().next()?.trim();
    ["BEGIN:VCALENDAR", "BEGIN:VCARD"].iter().find(|start| first.eq_ignore_ascii_case(start))?;
    let mut sections = Vec::new();
    // The components that are open, and the properties of each.
    let mut open: Vec<Vec<Property>> = Vec::new();
    let mut top = Vec::new();
    let properties: Vec<Property> = unfolded(text).iter().filter_map(|line| Property::parse(line)).collect();
    let zones = Zones::of(&properties);
    let lines = |properties| lines(properties, &zones);
    for property in properties {
        match property.name.as_str() {
            "BEGIN" => open.push(Vec::new()),
            "END" if open.len() == 1 && property.value.trim().eq_ignore_ascii_case("VCALENDAR") => {
                top.extend(open.pop().map(lines))
            }
            "END" => sections.extend(open.pop().and_then(|properties| section(&property.value, properties, &zones))),
            _ => open.last_mut()?.push(property),
        }
    }
    sections.extend(open.into_iter().map(lines));
    top.append(&mut sections);
    Some(top.concat())
}

fn unfolded(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        match (lines.last_mut(), line.strip_prefix([' ', '\t'])) {
            (Some(last), Some(rest)) => *last += rest,
            (Some(last), None) if last.ends_with('=') && last.contains("QUOTED-PRINTABLE") => {
                last.pop();
                *last += line;
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

fn section(component: &str, mut properties: Vec<Property>, zones: &Zones) -> Option<Vec<Block>> {
    let kind = match component.trim().to_ascii_uppercase().as_str() {
        "VTIMEZONE" | "STANDARD" | "DAYLIGHT" | "VALARM" => return None,
        "VCARD" => "Contact",
        "VTODO" => "Task",
        _ => "Event",
    };
    let title = ["SUMMARY", "FN", "N"].iter().find_map(|name| properties.iter().find(|it| it.name == *name));
    let title = title.map(|it| super::flow::one_line(&it.shown(zones))).unwrap_or_default();
    properties.retain(|property| !["SUMMARY", "FN", "N"].contains(&property.name.as_str()));
    // Some programs end an event of one day on that day, and not on the next.
    let start = properties.iter().find(|it| it.name == "DTSTART").map(|it| it.value.clone());
    properties.retain(|it| it.name != "DTEND" || Some(&it.value) != start.as_ref());
    Some([vec![Block::heading(2, format!("{kind}: {title}"))], lines(properties, zones)].concat())
}

fn lines(properties: Vec<Property>, zones: &Zones) -> Vec<Block> {
    let own_labels: HashMap<&str, String> = properties
        .iter()
        .filter(|it| it.name == APPLES_LABEL)
        .filter_map(|it| Some((it.group.as_deref()?, it.text("").replace("_$!<", "").replace(">!$_", ""))))
        .collect();
    let line = |property: &Property| {
        let name = property.name.as_str();
        let label = LABELS.iter().find(|(own, _)| *own == name).map(|(_, label)| *label);
        let is_for_programs = name == APPLES_LABEL
            || UNSEEN.split(' ').any(|unseen| unseen == name)
            || (label.is_none() && UNSEEN_STARTS.iter().any(|start| name.starts_with(start)));
        let own_label = property.group.as_deref().and_then(|group| own_labels.get(group));
        let own_label = own_label.map(|label| format!(" ({label})")).unwrap_or_default();
        let shown = property.shown(zones);
        (!is_for_programs && !shown.is_empty())
            .then(|| Block::bullet(format!("{}{own_label}: {shown}", label.unwrap_or(name))))
    };
    properties.iter().filter_map(line).collect()
}

/// Splits where `separator` is not within quotation marks.
fn outside_quotes(separator: char) -> impl FnMut(char) -> bool {
    let mut is_quoted = false;
    move |char| {
        is_quoted ^= char == '"';
        char == separator && !is_quoted
    }
}

impl Property {
    fn parse(line: &str) -> Option<Self> {
        let (head, value) = line.split_once(outside_quotes(':'))?;
        let mut parts = head.split(outside_quotes(';'));
        let whole_name = parts.next()?.trim().to_ascii_uppercase();
        let (group, name) =
            whole_name.rsplit_once('.').map_or((None, &*whole_name), |(group, name)| (Some(group), name));
        let parameter = |part: &str| {
            let (name, value) = part.split_once('=').unwrap_or(("TYPE", part));
            (name.to_ascii_uppercase(), value.trim_matches('"').to_owned())
        };
        let parameters = parts.map(parameter).collect();
        let unquoted = head.contains("QUOTED-PRINTABLE").then(|| quoted_printable_decode(value.as_bytes())).flatten();
        let charset = head.split(';').find_map(|it| Encoding::for_label(it.strip_prefix("CHARSET=")?.as_bytes()));
        let decoded = |bytes: Vec<u8>| charset.unwrap_or_else(|| encoding_of(&bytes)).decode(&bytes).0.into_owned();
        let value = unquoted.map_or_else(|| value.to_owned(), decoded);
        Some(Self { group: group.map(str::to_owned), name: name.to_owned(), parameters, value })
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn text(&self, separator: &str) -> String {
        let mut fields = vec![String::new()];
        let mut chars = self.value.chars();
        while let Some(char) = chars.next() {
            let escaped = if char == '\\' {
                chars.next().map(|it| if matches!(it, 'n' | 'N') { '\n' } else { it })
            } else {
                None
            };
            match fields.last_mut() {
                Some(field) if char != ';' || separator.is_empty() => field.push(escaped.unwrap_or(char)),
                _ => fields.push(String::new()),
            }
        }
        fields.retain(|field| !field.trim().is_empty());
        fields.join(separator).trim().to_owned()
    }

    fn shown(&self, zones: &Zones) -> String {
        let value = match self.name.as_str() {
            "DTSTART" | "DTEND" | "DUE" | "EXDATE" | "RDATE" | "RECURRENCE-ID" => {
                let each = self
                    .value
                    .split(',')
                    .map(|it| times::moment(it, self.parameter("TZID"), self.name == "DTEND", zones));
                each.collect::<Vec<_>>().join("; ")
            }
            "RRULE" => times::rule(&self.value, zones),
            "ORGANIZER" | "ATTENDEE" => {
                let address = self.value.split_once(':').map_or(&*self.value, |(_, address)| address);
                let address = self.parameter("EMAIL").unwrap_or(address);
                self.parameter("CN").map_or_else(|| address.to_owned(), |name| format!("{name} <{address}>"))
            }
            "N" | "ADR" | "ORG" => self.text(", "),
            _ => match self.parameter("X-APPLE-OMIT-YEAR").and_then(|year| self.value.strip_prefix(year)) {
                Some(day) => format!("-{day}"),
                None => self.text(""),
            },
        };
        let notes = self.parameters.iter().filter(|(name, _)| matches!(name.as_str(), "TYPE" | "PARTSTAT" | "ROLE"));
        let notes: Vec<String> = notes.map(|(_, note)| note.to_lowercase()).collect();
        if notes.is_empty() || value.is_empty() { value } else { format!("{value} ({})", notes.join(", ")) }
    }
}
