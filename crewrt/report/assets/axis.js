// Where a moment goes on the timeline. Long idle stretches are folded, so that a pause cannot flatten the work.

/** `busy` is the [start, end] of every call, and `first` and `last` are the run's bounds. */
function makeAxis(busy, first, last) {
  const gaps = [];
  let reached = first;
  for (const [start, end] of [...busy.toSorted((a, b) => a[0] - b[0]), [last, last]]) {
    if (start > reached) gaps.push({ start: reached, end: start, length: start - reached });
    reached = Math.max(reached, end);
  }

  // Fold the longest gaps, until those that are left take no more room than the calls do.
  let idle = gaps.reduce((sum, gap) => sum + gap.length, 0);
  const working = last - first - idle;
  const folds = [];
  for (const gap of gaps.sort((a, b) => b.length - a.length)) {
    if (idle <= working || gap.length < 1) break;
    folds.push(gap);
    idle -= gap.length;
  }
  folds.sort((a, b) => a.start - b.start);

  const shown = Math.max(working + idle, 1e-6);
  const foldWidth = shown * Math.min(0.115, 0.3 / folds.length);
  const width = shown + foldWidth * folds.length;
  let hidden = 0;
  for (const fold of folds) {
    fold.at = fold.start - first - hidden;
    hidden += fold.length;
  }

  return {
    folds,
    shown,
    /** A Unix time as a fraction of the width. */
    place(time) {
      let at = time - first;
      for (const { start, length } of folds) {
        at -= Math.min(Math.max((time - start) / length, 0), 1) * (length - foldWidth);
      }
      return at / width;
    },
    /** About `wanted` round times, which leave the folds out, each with its fraction of the width. */
    ticks(wanted) {
      const rough = shown / wanted;
      const unit = [3600, 60].find((seconds) => rough > seconds / 2) ?? 1;
      const power = unit * 10 ** Math.floor(Math.log10(rough / unit));
      const step = [1, 2, 5, 10].map((times) => times * power).find((size) => size >= rough);
      return Array.from({ length: Math.ceil(shown / step) }, (_, index) => {
        const time = index * step;
        return [time, (time + foldWidth * folds.filter((fold) => fold.at < time).length) / width];
      });
    },
  };
}
