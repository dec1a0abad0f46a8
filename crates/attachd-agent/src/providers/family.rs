//! What a model's name tells of it. Of a name that tells nothing, the provider's refusals tell: see `concessions`.

/// A major and a minor number.
pub(crate) type Version = (u32, u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Claude(Version),
    Gpt(Version),
    /// OpenAI's o1, o3 and so on.
    OSeries,
    Unknown,
}

impl Family {
    /// Takes names such as `gpt-6.1-terra`, `claude-3-5-haiku-latest` and `us.anthropic.claude-opus-4-7-v1:0`.
    pub(crate) fn of(model: &str) -> Self {
        let name = model.to_lowercase();
        let name = name.rsplit('/').next().unwrap_or_default().trim_start_matches("ft:");
        if let Some((_, rest)) = name.split_once("claude") {
            return version(rest).map_or(Self::Unknown, Self::Claude);
        }
        let is_number = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit());
        if let Some(rest) = name.strip_prefix("gpt-").filter(is_number) {
            return Self::Gpt(match rest.split('-').next().unwrap_or_default() {
                // Azure's spelling.
                "35" => (3, 5),
                number => version(number.trim_end_matches('o')).unwrap_or_default(),
            });
        }
        if name.strip_prefix('o').filter(is_number).is_some() { Self::OSeries } else { Self::Unknown }
    }

    pub(crate) fn is_claude_from(self, first: Version) -> bool {
        matches!(self, Self::Claude(version) if version >= first)
    }

    pub(crate) fn is_claude_before(self, first: Version) -> bool {
        matches!(self, Self::Claude(version) if version < first)
    }

    pub(crate) fn is_gpt_from(self, first: Version) -> bool {
        matches!(self, Self::Gpt(version) if version >= first)
    }

    pub(crate) fn is_gpt_before(self, first: Version) -> bool {
        matches!(self, Self::Gpt(version) if version < first)
    }
}

/// Whether the name is that of a hosted model with vision, tools and a long context, whichever gateway serves it.
pub(crate) fn is_well_known(model: &str) -> bool {
    let name = model.to_lowercase();
    let name = name.rsplit('/').next().unwrap_or_default();
    let family = Family::of(name);
    // Local servers lend the names of the older GPTs to any model, and open models' names boast of their teachers.
    let is_claude = family.is_claude_from((3, 0)) && (name.starts_with("claude") || name.contains("anthropic.claude"));
    is_claude || family.is_gpt_from((4, 1)) || ["gpt-4o", "gemini-"].iter().any(|start| name.starts_with(start))
}

/// The first number in a name, and the next if it follows at once. A date is no version.
fn version(name: &str) -> Option<Version> {
    let number = |word: &str| word.parse::<u32>().ok().filter(|_| word.len() <= 2);
    let mut words = name.split(['-', '.', '@', ':', '_']).map(number).skip_while(Option::is_none);
    Some((words.next()??, words.next().flatten().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_each_providers_spelling() {
        for (name, family) in [
            ("claude-sonnet-5-6", Family::Claude((5, 6))),
            ("claude-3-5-haiku-20241022", Family::Claude((3, 5))),
            ("claude-opus-4-20250514", Family::Claude((4, 0))),
            ("global.anthropic.claude-opus-4-7-v1:0", Family::Claude((4, 7))),
            ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5", Family::Claude((5, 0))),
            ("anthropic/Claude-Sonnet-4.5", Family::Claude((4, 5))),
            ("gpt-6.1-terra", Family::Gpt((6, 1))),
            ("gpt-5-2025-08-07", Family::Gpt((5, 0))),
            ("gpt-4o-2024-08-06", Family::Gpt((4, 0))),
            ("gpt-35-turbo", Family::Gpt((3, 5))),
            ("o3-mini", Family::OSeries),
            ("gpt-oss-120b", Family::Unknown),
            ("olmo-2", Family::Unknown),
        ] {
            assert_eq!(Family::of(name), family, "{name}");
        }
    }
}
