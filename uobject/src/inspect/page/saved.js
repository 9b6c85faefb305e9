// The source of a saved page.

const STATES = [
  { key: "root", label: "Roots", test: (object) => object.isRoot && object.isOrdinary },
  { key: "unreachable", label: "Unreachable", test: (object) => object.isUnreachable },
  { key: "overridden", label: "With overrides", test: (object) => object.overrides.length > 0 },
];

const isWithin = (inner, outer) => inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);

function propertiesCard(object, outwards) {
  const overrides = object.overrides.map((path) => texts[path]);
  const properties = chunks(object.properties.map((text) => texts[text]), 3);
  const row = ([name, type, value]) => {
    const targets = outwards.filter(({ via }) => isWithin(via, name)).slice(0, 200).map(({ entry }) => entry);
    const members = overrides.filter((path) => path !== name && isWithin(path, name)).map((path) => path.slice(name.length));
    const isOwn = members.length > 0 || overrides.some((path) => isWithin(name, path));
    const isInPart = targets.some((target) => target.outer === object && isPart(target) && target.overrides.length > 0);
    const mark = isOwn ? `overridden ${members.join(", ")}`.trim() : "overridden in the part";
    return element(
      isOwn || isInPart ? "tr.overridden" : "tr",
      element("td.key", name),
      element("td.type.mono", type),
      element("td.value.mono", (isOwn || isInPart) && element("span.mark", mark), withLinks(value, targets)),
    );
  };
  const note = isFile ? "a file stores only those that differ from the archetype's" : formatCount(properties.length);
  const [table, ...more] = longTable(properties, row, "None.");
  table.classList.add("properties");
  return card("Properties", note, table, more);
}

/** Whether it was made from a part of its outer's archetype. */
function isPart(object) {
  const archetype = objects[object.archetype ?? -1];
  return archetype !== undefined && archetype.outer !== null && archetype.outer === objects[object.outer.archetype ?? -1];
}

/** Turns the path of each target into a link, where it stands in the text. */
function withLinks(text, targets) {
  const spelling = (target) => (isFile && target.outer ? target.path.slice(texts[data.package].length) : target.path);
  const byPath = new Map(targets.flatMap((target) => [[spelling(target), target], [spelling(target).slice(1), target]]));
  return code(text, (word) => {
    const [, quote, path] = word.match(/^("?)(.*?)\1$/s);
    return byPath.has(path) ? [quote, objectLink(byPath.get(path), code(path)), quote] : null;
  });
}

function objectView(object) {
  const [outwards, steps] = [referencesFrom(object), chainFromRoot(object)];
  return element(
    "div",
    objectHeading({
      ancestry: ancestry(object, MAX_PATH_NAMES),
      flags: object.flags.map((flag) => texts[flag]),
      archetype: objects[object.archetype ?? -1],
      bytes: object.isCounted ? object.bytes : undefined,
    }),
    !isFile && chainCard(steps[0].entry.root, steps),
    propertiesCard(object, outwards),
    element("div.pair", referencesCard("out", outwards), referencesCard("in", referencesTo(object))),
  );
}

function listingOf(entries, positionOf) {
  return { total: entries.length, at: (position) => entries[position], positionOf };
}

const objectCount = objects.filter((object) => object.isCounted).length;
let latestSearch = {};

for (const top of packages) setOpen(null, top, top === packages[0] || (top.isOrdinary && top.innerCount <= 30));

start({
  isFile,
  objectCount,
  subject: isFile ? texts[data.package] : "inspector",
  memoryNote: isFile
    ? "The bytes that each class's values take in the binary format."
    : "Class default objects count too. Values include what they own, such as the elements of a Vec. " +
      "Slabs are the memory reserved for the objects themselves.",
  states: STATES.flatMap(({ key, label, test }) => {
    const count = objects.filter(test).length;
    return count ? [{ key, label: `${label} (${formatCount(count)})` }] : [];
  }),
  totals: () => [
    [formatCount(objectCount), objectCount === 1 ? "object" : "objects"],
    [formatCount(classes.size), classes.size === 1 ? "class" : "classes"],
    [formatBytes(bytesOfAllClasses()), "of values"],
    ...(isFile ? [] : [[formatCount(objects.filter((object) => object.isUnreachable).length), "unreachable"]]),
  ],
  inside: (outer) => listingOf(outer ? outer.inner ?? [] : packages, (object) => object.position),
  matching(filter) {
    const asked = JSON.stringify(filter);
    if (latestSearch.asked !== asked) {
      const found = search(filter, STATES.find(({ key }) => key === filter.state)?.test ?? (() => true));
      latestSearch = { asked, listing: listingOf(found, (object) => found.indexOf(object)) };
    }
    return latestSearch.listing;
  },
  keysOf(path) {
    const isOfClass = (place.filter.only || place.filter.class) && this.matching(place.filter).at(0);
    return ancestry(path ? findByPath(path) : isOfClass || objects[0]);
  },
  pathOf: (object) => object.path,
  showObject(path) {
    const object = tree.selected.at(-1);
    const missing = () => element("p.notice", path ? ["This page has no object ", code(path), "."] : "There are no objects.");
    byId("object").replaceChildren(object ? objectView(object) : missing());
    byId("object").scrollTop = 0;
  },
  describe: (type) => ({
    docs: type.docs,
    properties: !isFile && lineage(type).flatMap((owner) => owner.ownProperties.map(([name, of]) => ({ name, of, owner: owner.path }))),
  }),
});
