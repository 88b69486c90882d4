/** The places of the highest positive scores, best first; ties keep their order. */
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
