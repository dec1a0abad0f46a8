//! `run_python`.

use attachd_core::{Message, Notice, Part, Result, Role};
use attachd_search::{clip, count_tokens};

use super::{Arguments, Effects, Outcome, Output, Toolbox};
use crate::{Turn, attachments::Attachment, prompt::reason};

const FRESH: &str = "[This is a new sandbox: the variables of earlier calls are gone. \
    Attachments and the files that were returned are here again.]\n";

pub(super) fn description(libraries: &[String]) -> String {
    let libraries = if libraries.is_empty() { "none".to_owned() } else { libraries.join(", ") };
    format!(
        "Run Python in a sandbox with no network, and get what it prints. Variables and files last between calls. \
         Attached files are read-only at attachments/NAME, their text at parsed/NAME.md, and their tables at \
         parsed/NAME.table-1.csv and so on. \
         Every file that you write in the working directory is given to the user, but for those in scratch/. \
         Libraries beyond the standard ones: {libraries}."
    )
}

impl Toolbox<'_> {
    pub(super) async fn run_python(
        &mut self,
        attachments: &[&Attachment],
        reply: &[Part],
        arguments: Arguments<'_>,
        most: Output,
        effects: &mut Effects,
    ) -> Result<Outcome> {
        let Self { sandboxes, turn, .. } = *self;
        let code = arguments.text("code")?;
        let so_far = Message::new(Role::Assistant, reply.to_vec());
        let answered = |message: &Message| message.parts.iter().filter(|part| is_answered_run(part, message)).count();
        let earlier_runs = turn.history.iter().chain([&so_far]).map(answered).sum();
        let all_code = turn.code(reply);
        let is_asked_for =
            |it: &&Attachment| it.is_output || !turn.documents.is_taken(&it.blob.cid) || all_code.contains(&it.alias);
        let attachments: &Vec<&Attachment> = &attachments.iter().copied().filter(is_asked_for).collect();
        let lease = self.lease.get_or_insert_with(|| sandboxes.lease(turn.conversation.as_deref(), earlier_runs));
        let most_files = sandboxes.settings.max_files.saturating_sub(self.files_made);
        let (is_new, ran) = lease.run(attachments, turn.documents, code, most_files).await?;

        let mut output = shorten(&ran.output, most.tokens);
        if is_new && earlier_runs > 0 {
            output.insert_str(0, FRESH);
        }
        let mut files = Vec::new();
        let mut skipped = ran.skipped;
        for (path, body) in ran.files {
            match async { turn.documents.save(path.parse()?, body).await }.await {
                Ok(part) => {
                    output += &format!("\n[Given to the user: {path}]");
                    output.extend(remark_on(turn, &part, reply).await.map(|remark| format!("\n[{remark}]")));
                    files.push(part);
                }
                Err(error) => skipped.push(format!("{path}: {}", reason(&error))),
            }
        }
        self.files_made += files.len();
        if !skipped.is_empty() {
            let list = skipped.join("; ");
            output += &format!("\n[Not given to the user: {}]", clip(&list, 200));
            let message = format!("Some files that the code made were not returned. {}", clip(&list, 200));
            let names = skipped.iter().map(|skip| skip.split_once(": ").map_or(skip.as_str(), |(name, _)| name));
            effects.notices.push(names.fold(Notice::new("output_left_out", message), Notice::of_loss_in));
        }
        // Code can print from any file that its sandbox has had.
        let sources = lease.files();
        lease.note_made(&files);
        let output = if output.trim().is_empty() { "(no output)".to_owned() } else { output };
        Ok(Outcome { output, sources, failed: ran.failed, files, pictures: Vec::new() })
    }
}

/// What the model should know of a file that its code has `made`.
async fn remark_on(turn: &Turn<'_>, made: &Part, reply: &[Part]) -> Option<String> {
    let mut earlier = turn.attachments(&[reply, std::slice::from_ref(made)].concat());
    let made = earlier.remove(earlier.iter().rposition(|it| it.is_output)?);
    let document = turn.document(&made).ok()?;
    let text = match document.check().await {
        Ok(()) => document.text().await.ok(),
        Err(error) => return Some(format!("It does not open. {}", reason(&error))),
    };
    let mut remarks = Vec::new();
    for other in earlier.iter().filter(|it| !it.is_output && it.blob.mime_type == made.blob.mime_type) {
        let own_text = async || turn.document(other).ok()?.text().await.ok();
        if other.blob.cid == made.blob.cid {
            remarks = vec![format!("It is unchanged: the same bytes as {}.", other.path())];
        } else if text.is_some() && own_text().await == text {
            remarks = vec![format!("Its text is unchanged from that of {}.", other.path())];
        }
    }
    remarks.extend((made.alias != made.path()).then(|| format!("The other tools call it {}.", made.alias)));
    (!remarks.is_empty()).then(|| remarks.join(" "))
}

fn is_answered_run(part: &Part, message: &Message) -> bool {
    let Part::ToolCall(call) = part else { return false };
    call.tool == "run_python"
        && message.parts.iter().any(|part| matches!(part, Part::ToolResult(result) if result.call_id == call.call_id))
}

/// The start and the end, where a traceback is.
fn shorten(output: &str, tokens: usize) -> String {
    if count_tokens(output) <= tokens {
        return output.to_owned();
    }
    let mut end = &output[output.ceil_char_boundary(output.len().saturating_sub(tokens * 4))..];
    while count_tokens(end) > tokens / 2 {
        end = &end[end.ceil_char_boundary(end.len().div_ceil(8))..];
    }
    format!("{}\n[The middle of the output is left out.]\n{end}", clip(output, tokens / 2))
}
