//! `attachd usage`

use std::time::Duration;

use attachd_core::Result;
use attachd_store::{Calls, Total};
use serde_json::json;

use super::{print, upkeep};
use crate::{Config, clock};

const HEADINGS: [&str; 8] = ["user", "model", "door", "calls", "input", "cached", "output", "cost"];
/// The columns after these are figures.
const NAMES: usize = 3;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only calls younger than this, such as 24h or 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Print JSON lines
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(args: Args, config: Config) -> Result<()> {
    let store = upkeep::open(&config.store_options()).await?;
    let totals = Calls::of(&store).totals(None, args.since.map_or(0, clock::ago)).await?;
    print(if args.json { totals.iter().map(json_line).collect() } else { table(&totals) })
}

fn json_line(total: &Total) -> String {
    let line = json!({
        "user": total.user, "model": total.model, "door": total.door, "kind": total.kind, "calls": total.calls,
        "input_tokens": total.input_tokens, "cached_input_tokens": total.cached_input_tokens,
        "output_tokens": total.output_tokens, "cost": total.cost, "estimated_calls": total.estimated_calls,
    });
    format!("{line}\n")
}

fn cells(total: &Total) -> [String; 8] {
    let mark = if total.estimated_calls > 0 { "~" } else { "" };
    [
        total.user.clone(),
        total.model.clone(),
        total.door.clone(),
        total.calls.to_string(),
        format!("{mark}{}", total.input_tokens),
        total.cached_input_tokens.to_string(),
        format!("{mark}{}", total.output_tokens),
        total.cost.map_or_else(|| "-".to_owned(), |cost| format!("{cost:.4}")),
    ]
}

fn table(totals: &[Total]) -> String {
    let rows: Vec<[String; 8]> = [HEADINGS.map(str::to_owned)].into_iter().chain(totals.iter().map(cells)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; 8] = std::array::from_fn(width);
    let mut text = String::new();
    for row in &rows {
        let padded = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            if column < NAMES { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        });
        text += &(padded.collect::<Vec<_>>().join("  ") + "\n");
    }
    if totals.iter().any(|total| total.estimated_calls > 0) {
        text += "~ The provider gave no count for some calls, so attachd's own is used.\n";
    }
    text
}
