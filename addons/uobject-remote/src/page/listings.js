// The lists behind the tree. Each holds only the windows that were lately in sight. The key of an object is its path.

const WINDOW = 64;
const MAX_WINDOWS = 6;
const MAX_LOCATED = 256;
/** How long one round of requests lets the program work on a long list, in milliseconds. */
const PATIENCE = 60;

/** The paths of an object's outers and its own. */
function pathsTo(path) {
  const paths = [];
  path.split(/[.:]/).forEach((name, depth) => paths.push((paths.at(-1) ?? "") + separator(depth) + name));
  return paths;
}

/** An object of the protocol, as the page's shared parts know it. */
function entryOf({ path, name, class: type, flags, has_inner, built_in }) {
  const names = path.split(/[.:]/);
  return {
    path, name, key: path, depth: names.length - 1, outerName: names.at(-2),
    outerKey: names.length > 1 ? path.slice(0, -name.length - 1) : null,
    hasInner: has_inner, isOrdinary: !built_in, isRoot: flags.includes("rooted"),
    get type() { return classOf(type); },
  };
}

class Listing {
  total;
  isPartial = false;
  hasExact = false;
  /** Entries by the number of their window, the oldest window first. */
  #windows = new Map();
  #positions = new Map();
  /** What the tree has asked for since the last request. */
  #wantedWindows = new Set();
  #wantedKeys = new Set();
  isUsed = false;

  constructor(query) {
    this.query = query;
  }

  at(position) {
    if (!(position >= 0)) return undefined;
    const number = Math.floor(position / WINDOW);
    this.#wantedWindows.delete(number);
    this.#wantedWindows.add(number);
    if (!this.#windows.has(number)) listLoop.hurry();
    return this.#windows.get(number)?.[position % WINDOW] ?? undefined;
  }

  positionOf(key) {
    this.#wantedKeys.add(key);
    if (this.#positions.has(key)) return this.#positions.get(key);
    for (const [number, entries] of [...this.#windows].reverse()) {
      const offset = entries.findIndex((entry) => entry?.key === key);
      if (offset >= 0) return number * WINDOW + offset;
    }
    listLoop.hurry();
    return undefined;
  }

  /** The requests that bring it up to date, each with what takes in its answer. */
  requests() {
    const numbers = this.#wantedWindows.size ? [...this.#wantedWindows].slice(-3) : [0];
    const keys = [...this.#wantedKeys].slice(-MAX_LOCATED);
    [this.#wantedWindows, this.#wantedKeys, this.isUsed] = [new Set(), new Set(), false];
    return numbers.map((number, index) => {
      const params = { ...this.query, from: number * WINDOW, limit: WINDOW, patience_ms: 0 };
      if (index === 0) Object.assign(params, { locate: keys, patience_ms: PATIENCE });
      return { call: ["list", params], take: (answer) => this.#take(number, params.locate, answer) };
    });
  }

  #take(number, keys, answer) {
    // Its outer or its class is gone.
    if (answer instanceof Refusal) answer = { total: 0, complete: true, objects: [], positions: [] };
    Object.assign(this, { total: answer.total, isPartial: !answer.complete, hasExact: answer.exact > 0 });
    const ifMissing = answer.complete ? -1 : undefined;
    if (keys) this.#positions = new Map(keys.map((key, index) => [key, answer.positions[index] ?? ifMissing]));
    this.#windows.delete(number);
    this.#windows.set(number, answer.objects.map((object) => object && entryOf(object)));
    if (this.#windows.size > MAX_WINDOWS) this.#windows.delete(this.#windows.keys().next().value);
  }
}

const listings = new Map();

function listingFor(query) {
  const name = JSON.stringify(query);
  if (!listings.has(name)) {
    listings.set(name, new Listing(query));
    listLoop.hurry();
  }
  return Object.assign(listings.get(name), { isUsed: true });
}

const listLoop = repeat(250, async () => {
  if (place.view !== "objects") return false;
  // This finds out which are in sight now.
  listings.forEach((listing) => (listing.isUsed = false));
  refreshTree();
  for (const [name, listing] of listings) if (!listing.isUsed) listings.delete(name);
  const requests = [...listings.values()].flatMap((listing) => listing.requests());
  const answers = await askAll(requests.map(({ call }) => call));
  requests.forEach(({ take }, index) => take(answers[index]));
  if (!place.path && !tree.selected.length && source.keysOf("").length) route();
  else refreshTree();
  return [...listings.values()].some((listing) => listing.isPartial);
});
