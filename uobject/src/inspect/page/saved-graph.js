// The snapshot that a saved page holds, and the questions that are asked of it. Nothing here recurses over the graph.

const Origin = { ordinary: 0, builtIn: 1, elsewhere: 2 };
const EdgeKind = { property: 0, weak: 1, structure: 2 };

const data = JSON.parse(byId("data").textContent);
const texts = data.texts;
const isFile = data.package !== null;

function chunks(flat, size) {
  return Array.from({ length: flat.length / size }, (_, index) => flat.slice(index * size, (index + 1) * size));
}

const classRowsById = data.classes.map(([name, path, docs, parent, properties, bytes, slabBytes]) => ({
  bytes, slabBytes, name: texts[name], path: texts[path], parent: texts[data.classes[parent]?.[1]], docs: texts[docs],
  ownProperties: chunks(properties.map((text) => texts[text]), 2), count: 0,
}));

/** An entry of a listing, which is its own key. */
class SavedObject {
  constructor([name, classId, outer, origin, flags, archetype, properties, overrides, edges, root, holder, bytes], id) {
    Object.assign(this, { id, classId, outer, origin, flags, archetype, properties, overrides, edges, holder, bytes });
    Object.assign(this, { name: texts[name], root: texts[root], inner: null, depth: 0, position: 0, path: "", folded: null });
  }
  get key() { return this; }
  get outerKey() { return this.outer; }
  get outerName() { return this.outer.name; }
  get type() { return classOf(classRowsById[this.classId].path); }
  get hasInner() { return this.inner !== null; }
  get innerCount() { return this.inner?.length ?? 0; }
  get isOrdinary() { return this.origin === Origin.ordinary; }
  get isRoot() { return this.root !== undefined; }
  get isUnreachable() { return !isFile && !this.isRoot && !this.holder; }
  /** A file's page also shows its package and what it refers to, which are not among the file's objects. */
  get isCounted() { return !isFile || this.outer !== null; }
  get foldedName() { return (this.folded ??= this.name.toLowerCase()); }
}

const objects = data.objects.map((row, id) => new SavedObject(row, id));
const packages = [];
for (const object of objects) {
  const outer = (object.outer = objects[object.outer ?? -1] ?? null);
  object.position = (outer ? (outer.inner ??= []) : packages).push(object) - 1;
  object.depth = outer ? outer.depth + 1 : 0;
  object.path = (outer?.path ?? "") + separator(object.depth) + object.name;
  if (object.isCounted) classRowsById[object.classId].count += 1;
}
setClasses(classRowsById.filter((row) => !isFile || row.count > 0));

/** The object and at most `limit - 1` of its outers, the outermost first. */
function ancestry(object, limit = Infinity) {
  const all = [];
  for (let next = object; next && all.length < limit; next = next.outer) all.push(next);
  return all.reverse();
}

const fold = (path) => path.toLowerCase().replaceAll(":", ".");

function findByPath(path) {
  const named = (among, name) => among?.find((object) => object.foldedName === name);
  const [first, ...rest] = fold(path).split(".");
  // An object of another package has its whole path for a name.
  return named(packages, path.toLowerCase()) ?? rest.reduce((outer, name) => named(outer?.inner, name), named(packages, first));
}

function reference(via, entry, kind) {
  return { via: texts[via], entry, kind, isWeak: kind === EdgeKind.weak, isStructure: kind === EdgeKind.structure };
}

function referencesFrom(object) {
  return chunks(object.edges, 3).map(([via, to, kind]) => reference(via, objects[to], kind));
}

function referencesTo(target) {
  const found = [];
  for (const other of objects) {
    const edges = other.edges;
    for (let at = 0; at < edges.length; at += 3) {
      if (edges[at + 1] === target.id) found.push(reference(edges[at], other, edges[at + 2]));
    }
  }
  return found.sort((a, b) => a.kind - b.kind);
}

/** The steps from a root to the object, each with the reference that leads to it. */
function chainFromRoot(object) {
  const steps = [];
  for (let next = object; next; next = next.holder && objects[next.holder[0]]) {
    steps.push({ entry: next, via: next.holder && texts[next.holder[1]] });
  }
  return steps.reverse();
}

/** The end of the object's path that has as many names as `word`. */
function foldedEnd(object, word) {
  const parts = ancestry(object, word.split(".").length);
  return fold((parts[0].outer ? "." : "") + parts.map((part) => part.name).join("."));
}

/** A word with a separator may stand anywhere in the path, and any other in the object's name or its class's. */
function wordTest(word) {
  if (!/[./]/.test(word)) {
    const inClassName = classRowsById.map((row) => row.name.toLowerCase().includes(word));
    return (object) => inClassName[object.classId] || object.foldedName.includes(word);
  }
  const inPath = new Uint8Array(objects.length);
  for (const object of objects) inPath[object.id] = inPath[object.outer?.id] || foldedEnd(object, word).includes(word);
  return (object) => inPath[object.id];
}

/** The objects that pass the filter and `test`. Those come first whose name, or the end of whose path, is the search. */
function search(filter, test) {
  const query = fold(filter.search ?? "").trim();
  const words = query.split(/\s+/).filter(Boolean).map(wordTest);
  const isWanted = classRowsById.map(({ path }) =>
    filter.only ? path === filter.only : !filter.class || lineage(classOf(path)).some((base) => base.path === filter.class),
  );
  const lastName = query.split(".").at(-1);
  const isExact = (object) =>
    (object.foldedName === lastName || !object.outer) && [query, `.${query}`].includes(foldedEnd(object, query));
  const [exact, others] = [[], []];
  for (const object of objects) {
    if (!isWanted[object.classId] || !test(object) || !words.every((word) => word(object))) continue;
    (isExact(object) ? exact : others).push(object);
  }
  return exact.concat(others);
}
