//! Token counts, by OpenAI's `o200k_base`. Other models' counts are taken as multiples of these.

use tiktoken::CoreBpe;

/// Text is counted a slice at a time, which bounds the work that a long run of one letter causes.
const SLICE_BYTES: usize = 2048;

fn tokenizer() -> &'static CoreBpe {
    tiktoken::get_encoding("o200k_base").expect("the vocabulary is built in")
}

pub fn count_tokens(text: &str) -> usize {
    slices(text, SLICE_BYTES).map(|slice| tokenizer().count(slice)).sum()
}

/// The start of `text` that takes at most `tokens`.
pub fn clip(text: &str, mut tokens: usize) -> &str {
    let mut end = 0;
    for slice in slices(text, SLICE_BYTES) {
        let encoded = tokenizer().encode(slice);
        if encoded.len() > tokens {
            let bytes = tokenizer().decode(&encoded[..tokens]).len();
            return &text[..text.floor_char_boundary(end + bytes)];
        }
        tokens -= encoded.len();
        end += slice.len();
    }
    text
}

/// `text` in slices of at most `bytes`, which end with a sentence or a word where they can.
pub(crate) fn slices(mut text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (slice, rest) = text.split_at(end_of_slice(text, bytes));
        text = rest;
        (!slice.is_empty()).then_some(slice)
    })
}

fn end_of_slice(text: &str, bytes: usize) -> usize {
    if text.len() <= bytes {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(bytes)];
    let after = |mark: &str| head.rfind(mark).map(|at| at + mark.trim_end_matches(' ').len());
    ["\n", ". ", "。", " "].into_iter().filter_map(after).find(|&end| end > bytes / 2).unwrap_or(head.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_the_tokenizers() {
        assert_eq!(count_tokens("The committee approved the budget for the coming year."), 10);
        assert_eq!(count_tokens("3.14159,2.71828"), 9);
        assert_eq!(count_tokens(&" word".repeat(5000)), 5000);
    }

    #[test]
    fn a_clipped_text_ends_with_a_whole_character() {
        assert_eq!(clip("The committee approved the budget.", 3), "The committee approved");
        assert_eq!(clip(&" word".repeat(5000), 4000).len(), 20_000);
        assert_eq!(clip("𓀀𓀁", 5), "𓀀");
    }
}
