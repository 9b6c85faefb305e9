// The parts of an object's view that do not depend on the source: its heading, its path from a root, and its references.

const CHAIN_ENDS = 10;
/** The most names in a heading's path. */
const MAX_PATH_NAMES = 32;

/** `ancestry` is the entries of its nearest outers, the outermost first, and then its own. */
function objectHeading({ ancestry, flags, archetype, bytes }) {
  const entry = ancestry.at(-1);
  const names = ancestry.flatMap((part) => [separator(part.depth), objectLink(part, code(part.name))]);
  return [
    element("h2", element("span", code(entry.name)), flags.map((flag) => element("span.badge", flag))),
    element(
      "p.about.muted",
      element("span.mono.path", ancestry[0].depth > 0 && "…", names),
      element("span", "Class ", joined(lineage(entry.type).reverse().map(classLink), " ‹ ")),
      archetype && element("span", "Archetype ", objectLink(archetype, code(shortName(archetype)))),
      bytes !== undefined && element("span.bytes", formatBytes(bytes)),
    ),
  ];
}

/** `steps` lead from the root to the object, as `{ entry, via }`. Without a `root` it is unreachable. */
function chainCard(root, steps) {
  if (root === undefined) {
    const verdict = element("span.badge.lost", "unreachable");
    return card("Path from a root", "", element("p", verdict, " The next full collection frees this object."));
  }
  const item = ({ entry, via }) => element(
    "li",
    via ? element("span.mono.muted", code(via), " →") : element("span.badge.root", root),
    entry ? objectLink(entry) : element("span.muted", "a destroyed object"),
  );
  const leftOut = steps.length - 2 * CHAIN_ENDS;
  const items = leftOut <= 1 ? steps.map(item) : [
    ...steps.slice(0, CHAIN_ENDS).map(item),
    element("li.muted", `… ${countOf(leftOut, "more object")} …`),
    ...steps.slice(-CHAIN_ENDS).map(item),
  ];
  return card("Path from a root", steps.length > 1 && countOf(steps.length - 1, "step"), element("ol.chain", items));
}

/** Each reference is `{ via, entry, isWeak, isStructure }`. A `total` says that they are only the first. */
function referencesCard(direction, references, total = references.length) {
  const row = ({ via, entry, isWeak, isStructure }) => {
    const where = element(isStructure ? "td.mono.muted" : "td.mono", code(via));
    const what = element("td", objectLink(entry), " ", isWeak && element("span.badge", "weak"));
    return element("tr", direction === "in" ? [what, where] : [where, what]);
  };
  const note = (total > references.length ? `the first ${formatCount(references.length)} of ` : "") + formatCount(total);
  const table = longTable(references, row, "None.");
  return Object.assign(card(`References ${direction}`, note, table), { id: `references-${direction}` });
}
