//! The names by which a model may call a file that is within an attachment.

use attachd_core::Member;

/// By its path, with or without the attachment's name before it, or by an end of its path that no other has.
pub(crate) fn named<'a>(members: &'a [Member], alias: &str, name: &str) -> Option<&'a Member> {
    let name = name.strip_prefix("attachments/").filter(|rest| rest.starts_with(alias)).unwrap_or(name);
    let within = name.strip_prefix(alias).and_then(|rest| rest.strip_prefix(['/', ':', '!'])).map(str::trim_start);
    let exact = members
        .iter()
        .find(|member| Some(&*member.path) == within)
        .or_else(|| members.iter().find(|it| it.path == name));
    exact.or_else(|| {
        let end = within.unwrap_or(name);
        let mut alike =
            members.iter().filter(|it| it.path.strip_suffix(end).is_some_and(|folder| folder.ends_with('/')));
        alike.next().filter(|_| alike.next().is_none())
    })
}
