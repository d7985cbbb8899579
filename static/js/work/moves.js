// Follows evidence spans through masks that came after them, as annotation/labelling/assignments/span_offsets.py does.
const isSpan = (value) => Number.isFinite(value?.start) && Number.isFinite(value?.end);

export function moveValue(value, turn, moves) {
  if (Array.isArray(value)) {
    const items = value.map((item) => moveValue(item, turn, moves));
    const first = ({ start, end }) => items.findIndex((other) => other?.start === start && other.end === end);
    return items.filter((item, place) => !isSpan(item) || first(item) === place);
  }
  if (typeof value !== "object" || value === null) return value;
  if (!isSpan(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, moveValue(item, turn, moves)]));
  let { start, end } = value;
  for (const [index, left, right, length] of moves) {
    if (index !== turn) continue;
    const growth = length - (right - left);
    if (start > left) start = start < right ? left : start + growth;
    if (end > left) end = Math.max(end, right) + growth;
  }
  return { start, end };
}
