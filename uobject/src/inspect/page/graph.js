// The snapshot, and the questions that the views ask of it. Nothing here recurses over the graph.

const Origin = { ordinary: 0, builtIn: 1, elsewhere: 2 };
const EdgeKind = { property: 0, weak: 1, structure: 2 };

const data = JSON.parse(document.getElementById("data").textContent);
const texts = data.texts;
const isFile = data.package !== null;

function chunks(flat, size) {
  return Array.from({ length: flat.length / size }, (_, index) => flat.slice(index * size, (index + 1) * size));
}

const classes = data.classes.map(([name, path, docs, parent, properties, bytes, slabBytes], id) => ({
  id, parent, bytes, slabBytes, name: texts[name], path: texts[path], docs: texts[docs],
  properties: chunks(properties.map((text) => texts[text]), 2), subclasses: [], count: 0, total: 0,
}));
for (const type of classes) {
  type.parent = classes[type.parent];
  type.parent?.subclasses.push(type);
}

const objects = data.objects.map(
  ([name, type, outer, origin, flags, archetype, properties, overrides, edges, root, holder], id) => ({
    id, outer, origin, flags, archetype, properties, overrides, edges, holder,
    name: texts[name], type: classes[type], root: texts[root], inner: null, depth: 0, isOpen: false, folded: null,
  }),
);
const packages = [];
for (const object of objects) {
  const outer = (object.outer = objects[object.outer ?? -1]);
  (outer ? (outer.inner ??= []) : packages).push(object);
  object.depth = outer ? outer.depth + 1 : 0;
  object.type.count += 1;
}
for (const type of classes) {
  for (const base of lineage(type)) base.total += type.count;
}

/** A class and its bases, the root class first. */
function lineage(type) {
  const all = [];
  for (let base = type; base; base = base.parent) all.unshift(base);
  return all;
}

function isUnreachable(object) {
  return !isFile && object.root === undefined && !object.holder;
}

function separator(object) {
  return ["", ".", ":"][object.depth] ?? ".";
}

/** The object and at most `limit - 1` of its outers, the outermost first. */
function ancestry(object, limit) {
  const all = [];
  for (let next = object; next && all.length < limit; next = next.outer) all.push(next);
  return all.reverse();
}

function pathOf(object) {
  const shown = ancestry(object, 32);
  return (shown[0].outer ? "…" : "") + shown.map((part) => separator(part) + part.name).join("");
}

function referencesFrom(object) {
  return chunks(object.edges, 3).map(([via, to, kind]) => ({ via: texts[via], other: objects[to], kind }));
}

function referencesTo(target) {
  const found = [];
  for (const other of objects) {
    const edges = other.edges;
    for (let at = 0; at < edges.length; at += 3) {
      if (edges[at + 1] === target.id) found.push({ via: texts[edges[at]], other, kind: edges[at + 2] });
    }
  }
  return found.sort((a, b) => a.kind - b.kind);
}

/** The steps from a root to the object, each with the reference that leads to it. */
function chainFromRoot(object) {
  const steps = [];
  for (let next = object; next; next = next.holder && objects[next.holder[0]]) {
    steps.push({ object: next, via: next.holder && texts[next.holder[1]] });
  }
  return steps.reverse();
}

function foldedName(object) {
  return (object.folded ??= object.name.toLowerCase());
}

/** All but the last part of the path must match whole. */
function matchesPath(object, parts) {
  if (object.depth !== parts.length - 1 || !foldedName(object).startsWith(parts.at(-1))) return false;
  for (let outer = object.outer; outer; outer = outer.outer) {
    if (foldedName(outer) !== parts[outer.depth]) return false;
  }
  return true;
}

/** The objects that pass `test`, are of `base` if it is given, and match every word of the query. */
function search(query, base, test) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    if (word.startsWith("/")) {
      const parts = word.split(/[.:]/);
      return (object) => matchesPath(object, parts) || foldedName(object).startsWith(word);
    }
    const inClassName = classes.map((type) => type.name.toLowerCase().includes(word));
    return (object) => inClassName[object.type.id] || foldedName(object).includes(word);
  });
  const isWanted = classes.map((type) => !base || lineage(type).includes(base));
  return objects.filter((object) => isWanted[object.type.id] && test(object) && words.every((word) => word(object)));
}
