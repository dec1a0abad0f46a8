//! How many tokens a text takes, erring high, for no tokenizer in particular.

/// Many tokenizers spend a token on each digit, and up to two on a CJK character.
pub fn estimate(text: &str) -> usize {
    let mut meter = Meter::default();
    for c in text.chars() {
        meter.add(c);
    }
    meter.tokens()
}

/// The start of `text` that takes at most `tokens`.
pub fn clip(text: &str, tokens: usize) -> &str {
    let mut meter = Meter::default();
    for (at, c) in text.char_indices() {
        meter.add(c);
        if meter.tokens() > tokens {
            return &text[..at];
        }
    }
    text
}

#[derive(Default)]
struct Meter {
    /// In eighths of a token.
    cost: usize,
    previous: char,
    letters: usize,
}

impl Meter {
    fn add(&mut self, c: char) {
        let goes_on = c.is_ascii_alphabetic() && self.previous.is_ascii_alphabetic();
        self.letters = if goes_on { self.letters + 1 } else { 1 };
        self.cost += match c {
            // Capitals inside a word, and very long words, are identifiers and hashes.
            'A'..='Z' if goes_on && self.previous.is_ascii_lowercase() => 10,
            _ if goes_on && (c.is_ascii_uppercase() || self.letters > 12) => 5,
            _ if goes_on && self.letters > 3 => 2,
            _ if goes_on => 0,
            ' ' if self.previous == ' ' => 1,
            ' ' => 0,
            // The space before a number is a token of its own.
            '0'..='9' if self.previous == ' ' => 16,
            _ => [8, 8, 16, 24][c.len_utf8() - 1],
        };
        self.previous = c;
    }

    fn tokens(&self) -> usize {
        self.cost.div_ceil(8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimate_is_near_for_prose_and_high_for_dense_text() {
        assert_eq!(estimate("The committee approved the budget for the coming year."), 15);
        assert_eq!(estimate("3.14159,2.71828"), 15);
        assert_eq!(estimate("預算已獲批准"), 12);
        assert_eq!(clip("預算已獲批准", 5), "預算");
    }
}
