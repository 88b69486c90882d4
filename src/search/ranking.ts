/** The indexes of the highest positive scores, best first. Ties keep their order. */
export function bestPlaces(scores: Float32Array, limit: number): number[] {
  const byScore = (a: number, b: number): number => (scores[b] as number) - (scores[a] as number) || a - b;
  let places: number[] = [];
  let floor = 0;
  for (let place = 0; place < scores.length; place++) {
    if (!((scores[place] as number) > floor)) continue;
    places.push(place);
    // Cutting back now and then raises the floor, so most of a large catalog is never sorted.
    if (places.length < 2 * limit) continue;
    places = places.sort(byScore).slice(0, limit);
    floor = scores[places.at(-1) as number] as number;
  }
  return places.sort(byScore).slice(0, limit);
}

/** One point of BM25 counts as this many standard deviations of similarity. */
const LEXICAL_WEIGHT = 1.2;
/** Below this cosine, a skill that shares no word with the request is not a match. */
const MIN_SIMILARITY = 0.1;

/**
 * Combines BM25 scores with embedding similarity. Each model has its own scale, so similarity is measured in standard
 * deviations above the catalog's lowest. A request that shares only a stray word with a skill is then ranked by
 * meaning.
 */
export function fuse(lexical: Float32Array, similarities: Float32Array): Float32Array {
  let [sum, squares, least] = [0, 0, 1];
  for (const similarity of similarities) {
    sum += similarity;
    squares += similarity * similarity;
    least = Math.min(least, similarity);
  }
  const mean = sum / similarities.length;
  const deviation = Math.sqrt(squares / similarities.length - mean * mean) || 1;
  return similarities.map((similarity, at) => {
    const words = lexical[at] as number;
    if (!words && similarity < Math.max(mean - 1e-6, MIN_SIMILARITY)) return 0;
    return 1 + (similarity - least) / deviation + LEXICAL_WEIGHT * words;
  });
}

/** The best and the worst quality are this far apart, as a share of a score. */
const QUALITY_WEIGHT = 0.05;
/** Only this many top results are reordered by quality. It is the number that `search_skills` shows. */
export const TIED_PLACES = 8;

/** Lets quality decide among near-equals. It only reorders the first places, so it hides no skill from the model. */
export function breakTies<Match extends { score: number }>(
  matches: Match[],
  qualityOf: (match: Match) => number,
): Match[] {
  const weighted = (match: Match): number => match.score * (1 + (QUALITY_WEIGHT * qualityOf(match)) / 100);
  const first = matches.slice(0, TIED_PLACES).sort((a, b) => weighted(b) - weighted(a));
  return matches.map((match, place) => ({ ...(first[place] ?? match), score: match.score }));
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

/** Scales a vector to length 1, so that a dot product is a cosine. */
export function unit(vector: Float32Array): Float32Array {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}
