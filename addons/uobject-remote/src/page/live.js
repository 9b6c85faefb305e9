// The source of a live page.

/** The latest answer to `status`. */
let program = { objects: 0, frame: 0, undo: [], redo: [] };
let lastPause = 0;

function takeStatus(status) {
  const isSameRun = status.process === program.process;
  if (!isSameRun && program.process) toast("The program has restarted.");
  // Of the pauses before the page was opened, the times are not known.
  if (isSameRun) status.pauses.forEach(([, milliseconds]) => pausesPlot.add(Number(milliseconds.toFixed(3))));
  lastPause = status.pauses.at(-1)?.[0] ?? (isSameRun ? lastPause : 0);
  program = status;
  objectsPlot.add(status.objects);
  drawProgram();
  drawHeader();
}

const watchLoop = repeat(100, async () => {
  const view = place.view === "objects" && shown;
  const [rowCalls, plotted] = [view ? view.table.calls() : [], [...plots.values()].filter((plot) => plot.address)];
  const [status, ...answers] = await askAll([
    ["status", { pauses_after: lastPause }],
    ...plotted.map((plot) => ["get", plot.address]),
    ...(view ? [...rowCalls, ["object", { object: view.path }]] : []),
  ]);
  if (!(status instanceof Refusal)) takeStatus(status);
  plotted.forEach((plot) => plot.add(Number.parseFloat(answers.shift())));
  plots.forEach((plot) => plot.draw());
  if (view) showAnswers(view, answers.pop(), rowCalls, answers);
});

/** By class, the bytes of an average object when they were last measured. */
const measured = new Map();
let isMeasuring = false;

const classLoop = repeat(1000, async () => {
  const measure = place.view !== "objects";
  const rows = await ask("classes", { measure, patience_ms: PATIENCE });
  isMeasuring = measure && rows[0].bytes === null;
  setClasses(rows.map((row) => {
    if (row.bytes !== null && row.count) measured.set(row.path, row.bytes / row.count);
    return { ...row, slabBytes: row.slab_bytes, bytes: Math.round(row.count * (measured.get(row.path) ?? row.size)) };
  }));
  plots.forEach((plot) => plot.type && plot.add(classOf(plot.type).total));
  place.view === "objects" ? drawFilters() : route();
  return isMeasuring;
});

buildFrame();
start({
  subject: PROGRAM,
  get objectCount() { return program.objects; },
  get memoryNote() {
    const values = isMeasuring ? "What the values own is still being measured" : "Values include what they own, such as the elements of a Vec";
    return `${values}. Slabs are the memory reserved for the objects themselves.`;
  },
  states: [{ key: "root", label: "Added to the root set" }, { key: "prefab", label: "Prefabs" }, { key: "overridden", label: "With overrides" }],
  totals: () => [
    ...(program.read_only ? [["read-only", ""]] : []),
    [formatCount(program.objects), program.objects === 1 ? "object" : "objects"],
    [formatCount(program.frame), program.paused ? "frames, paused" : "frames"],
  ],
  inside: (outer) => listingFor(outer === null ? {} : { outer }),
  matching: (filter) => listingFor(Object.fromEntries(Object.entries(filter).filter(([, value]) => value))),
  keysOf(path) {
    if (path) return pathsTo(path);
    const isOfClass = place.filter.only || place.filter.class;
    const first = (isOfClass ? this.matching(place.filter) : this.inside(null)).at(0);
    if (first && !isOfClass && !tree.open.has(null)) setOpen(null, first.key, true);
    return first ? pathsTo(first.path) : [];
  },
  pathOf: (key) => key,
  showObject,
  async describe({ path }) {
    const { docs = "", properties } = await ask("class", { class: path }).catch(() => ({}));
    return { docs: docs.split("\n\n")[0], properties: properties?.map(({ name, type, class: owner }) => ({ name, of: type, owner })) };
  },
});
shareToken();
for (const id of ["tab-classes", "tab-memory", "strip"]) byId(id).addEventListener("click", () => setTimeout(refreshAll));
document.addEventListener("visibilitychange", refreshAll);
loops.forEach((loop) => loop.start());
