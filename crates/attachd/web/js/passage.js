// Finding the passage of a page that a sentence most likely rests on. A citation names only the page.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
/** A line, or a sentence of a long one. A full stop within a figure ends none. */
const PASSAGE = /\S.*?(?:[.!?](?=\s)|。|$)/gm;

/** @param {string} text */
function wordsOf(text) {
  const segments = [...segmenter.segment(text.normalize().toLowerCase())];
  return new Set(segments.filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment));
}

/** The passage that shares most with `claim`. Figures and rare words count most. @param {string} text @param {string} claim */
export function closestPassage(text, claim) {
  const wanted = wordsOf(claim);
  const passages = [...text.matchAll(PASSAGE)].map((match) => ({
    start: match.index,
    end: match.index + match[0].length,
    shared: [...wordsOf(match[0])].filter((word) => wanted.has(word)),
  }));
  const weights = new Map(
    [...wanted].map((word) => {
      const count = passages.filter(({ shared }) => shared.includes(word)).length;
      return [word, (/\d/.test(word) ? 8 : Math.min(word.length, 6)) / count];
    }),
  );
  let best;
  let bestScore = 3; // A short word in common is chance.
  for (const passage of passages) {
    const score = passage.shared.reduce((sum, word) => sum + (weights.get(word) ?? 0), 0);
    if (score > bestScore) [best, bestScore] = [passage, score];
  }
  return best;
}
