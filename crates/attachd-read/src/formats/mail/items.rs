//! What Outlook shows of a meeting, a contact or a task, beside what any message has. The numbers are [MS-OXPROPS]'s.
//!
//! [MS-OXPROPS]: https://learn.microsoft.com/openspecs/exchange_server_protocols/ms-oxprops/

use self::Source::{NamedText, NamedTime, Text, Time};
use super::outlook::Properties;

const CLASS: &str = "001A";

/// A named property has an id of its own in each file.
#[derive(Clone, Copy)]
enum Source {
    Text(u16),
    Time(u16),
    NamedText(u32),
    NamedTime(u32),
}

/// A label, and the properties that may have its value, from the best on.
type Field = (&'static str, &'static [Source]);

const MEETING: &[Field] = &[
    ("Starts", &[NamedTime(0x820d), Time(0x0060)]),
    ("Ends", &[NamedTime(0x820e), Time(0x0061)]),
    ("Organiser's time zone", &[NamedText(0x8234)]),
    ("Repeats", &[NamedText(0x8232)]),
    ("Where", &[NamedText(0x8208), NamedText(0x0002)]),
];
const CONTACT: &[Field] = &[
    ("Name", &[Text(0x3001)]),
    ("Organisation", &[Text(0x3a16)]),
    ("Title", &[Text(0x3a17)]),
    ("E-mail", &[NamedText(0x8083)]),
    ("Phone at work", &[Text(0x3a08)]),
    ("Mobile phone", &[Text(0x3a1c)]),
    ("Phone at home", &[Text(0x3a09)]),
    ("Address", &[Text(0x3a15), NamedText(0x801b), NamedText(0x801a)]),
];
const TASK: &[Field] = &[("Starts", &[NamedTime(0x8104)]), ("Due", &[NamedTime(0x8105)])];

/// The start of a class's name, what a person calls it, and its fields.
const KINDS: &[(&str, &str, &[Field])] = &[
    ("ipm.schedule.meeting.request", "Invitation to a meeting", MEETING),
    ("ipm.schedule.meeting.canceled", "The meeting is cancelled", MEETING),
    ("ipm.schedule.meeting.resp.pos", "Invitation accepted", MEETING),
    ("ipm.schedule.meeting.resp.neg", "Invitation declined", MEETING),
    ("ipm.schedule.meeting.resp.tent", "Invitation accepted tentatively", MEETING),
    ("ipm.appointment", "Appointment", MEETING),
    ("ipm.contact", "Contact", CONTACT),
    ("ipm.task", "Task", TASK),
];

/// None for an ordinary message.
pub(super) fn fields(message: &mut Properties<'_>) -> Vec<(&'static str, Option<String>)> {
    let class = message.text("", CLASS).unwrap_or_default().to_ascii_lowercase();
    let Some(&(_, kind, fields)) = KINDS.iter().find(|(start, ..)| class.starts_with(start)) else { return Vec::new() };
    let own = fields.iter().map(|&(label, sources)| (label, sources.iter().find_map(|&source| value(message, source))));
    [("Kind", Some(kind.to_owned()))].into_iter().chain(own).collect()
}

fn value(message: &mut Properties<'_>, source: Source) -> Option<String> {
    match source {
        Text(id) => message.text("", &format!("{id:04X}")),
        Time(id) => message.time(id),
        NamedText(number) => message.id_of(number).and_then(|id| value(message, Text(id))),
        NamedTime(number) => message.id_of(number).and_then(|id| message.time(id)),
    }
}
