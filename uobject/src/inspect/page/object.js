// One object: its path from a root, its properties, and its references.

const CHAIN_ENDS = 10;

function showObject(object) {
  const outwards = referencesFrom(object);
  const parts = ancestry(object, 32);
  const archetype = objects[object.archetype ?? -1];
  byId("object").replaceChildren(element(
    "div",
    element("h2", element("span", object.name), object.flags.map((flag) => element("span.badge", texts[flag]))),
    element(
      "p.about.muted",
      element("span.mono.path", parts[0].outer && "…", parts.flatMap((part) => [separator(part), objectLink(part, part.name)])),
      element("span", "Class ", joined(lineage(object.type).reverse().map(classLink), " ‹ ")),
      archetype && element("span", "Archetype ", objectLink(archetype, shortName(archetype))),
    ),
    !isFile && chainCard(object),
    propertiesCard(object, outwards),
    element(
      "div.pair",
      referencesCard("References out", "references-out", outwards),
      referencesCard("References in", "references-in", referencesTo(object)),
    ),
  ));
  byId("object").scrollTop = 0;
}

function chainCard(object) {
  if (isUnreachable(object)) {
    const verdict = element("span.badge.lost", "unreachable");
    return card("Path from a root", "", element("p", verdict, " The next full collection frees this object."));
  }
  const steps = chainFromRoot(object);
  const item = ({ object, via }) =>
    element("li", via ? element("span.mono.muted", `${via} →`) : element("span.badge.root", object.root), objectLink(object));
  const leftOut = steps.length - 2 * CHAIN_ENDS;
  const items = leftOut <= 1 ? steps.map(item) : [
    ...steps.slice(0, CHAIN_ENDS).map(item),
    element("li.muted", `… ${countOf(leftOut, "more object")} …`),
    ...steps.slice(-CHAIN_ENDS).map(item),
  ];
  return card("Path from a root", steps.length > 1 && countOf(steps.length - 1, "step"), element("ol.chain", items));
}

function propertiesCard(object, outwards) {
  const overrides = object.overrides.map((path) => texts[path]);
  const properties = chunks(object.properties.map((text) => texts[text]), 3);
  const isWithin = (inner, outer) => inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);
  const row = ([name, type, value]) => {
    const members = overrides.filter((path) => path !== name && isWithin(path, name));
    const isOverridden = members.length > 0 || overrides.some((path) => isWithin(name, path));
    const mark = ["overridden", members.map((path) => path.slice(name.length)).join(", ")].join(" ").trim();
    const targets = outwards.filter(({ via }) => isWithin(via, name)).slice(0, 200).map(({ other }) => other);
    return element(
      isOverridden ? "tr.overridden" : "tr",
      element("td.key", name),
      element("td.type.mono", type),
      element("td.value.mono", isOverridden && element("span.mark", mark), withLinks(value, targets)),
    );
  };
  const note = isFile ? "a file stores only those that differ from the archetype's" : formatCount(properties.length);
  return card("Properties", note, longTable(properties, row, "None."));
}

/** Turns the path of each target into a link, where it stands in the text. */
function withLinks(text, targets) {
  const spelling = (target) => (isFile && target.outer ? pathOf(target).slice(texts[data.package].length) : pathOf(target));
  const byPath = new Map(targets.flatMap((target) => [[spelling(target), target], [spelling(target).slice(1), target]]));
  return text.split(/([\s"(),=[\]{}]+)/).map((word) => (byPath.has(word) ? objectLink(byPath.get(word), word) : word));
}

function referencesCard(title, id, references) {
  const row = ({ via, other, kind }) => {
    const where = element(kind === EdgeKind.structure ? "td.mono.muted" : "td.mono", via);
    const what = element("td", objectLink(other), " ", kind === EdgeKind.weak && element("span.badge", "weak"));
    return element("tr", id === "references-in" ? [what, where] : [where, what]);
  };
  return Object.assign(card(title, formatCount(references.length), longTable(references, row, "None.")), { id });
}
