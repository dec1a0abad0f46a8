//! Progress on standard error, shown only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar for `steps` steps, or a spinner if their number is not known.
pub(super) fn bar(message: &str, steps: Option<u64>) -> ProgressBar {
    let template = if steps.is_some() {
        "{spinner} {bar:30} {pos}/{len} {wide_msg} {elapsed}"
    } else {
        "{spinner} {msg} {elapsed}"
    };
    let bar = steps
        .map_or_else(ProgressBar::new_spinner, ProgressBar::new)
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
