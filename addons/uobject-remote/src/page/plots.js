// Numbers over the last half minute. The page samples them as it asks, so the program keeps nothing for it.

const PLOT_SPAN = 30_000;
const MAX_PLOTS = 12;
const SVG = "http://www.w3.org/2000/svg";

const plots = new Map();
const plotFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 });

class Plot {
  /** `[time, value]` pairs. */
  samples = [];

  /** With `hasBars` each sample is an event. It follows the property at `address`, or the count of a `type`. */
  constructor(name, { unit = "", hasBars = false, address, type }) {
    Object.assign(this, { unit, hasBars, address, type, now: element("b"), bounds: element("span.muted") });
    const drawing = document.createElementNS(SVG, "svg");
    drawing.setAttribute("viewBox", "0 -4 1000 108");
    drawing.setAttribute("preserveAspectRatio", "none");
    this.line = drawing.appendChild(document.createElementNS(SVG, "path"));
    const close = (address || type) && tool("✕", `Stop plotting ${name}`, () => plots.delete(name) && this.node.remove());
    const caption = element("figcaption", make("span.name", { title: name }, code(name)), this.now, close);
    this.node = element("figure", caption, drawing, this.bounds);
    this.node.dataset.plot = name;
    plots.set(name, this);
  }

  add(value) {
    if (Number.isFinite(value)) this.samples.push([performance.now(), value]);
  }

  draw() {
    const start = performance.now() - PLOT_SPAN;
    this.samples = this.samples.filter(([time]) => time > start);
    if (byId("plots").hidden) return;
    const values = this.samples.map(([, value]) => value);
    const [low, high] = [this.hasBars ? 0 : Math.min(...values), Math.max(...values)];
    const point = ([time, value], index) => {
      const [x, y] = [((time - start) * 1000) / PLOT_SPAN, high > low ? (100 * (high - value)) / (high - low) : 50].map((at) => at.toFixed(1));
      return this.hasBars ? `M${x} 100V${y}` : `${index ? "L" : "M"}${x} ${y}`;
    };
    this.line.setAttribute("d", this.samples.map(point).join(""));
    const text = (value) => plotFormat.format(value) + this.unit;
    setText(this.now, values.length ? text(values.at(-1)) : "");
    setText(this.bounds, `${values.length ? `${text(low)} to ${text(high)}` : "None"} in the last 30 s`);
  }
}

const objectsPlot = new Plot("Objects", {});
const pausesPlot = new Plot("Collector pauses", { unit: " ms", hasBars: true });

function addPlot(name, options) {
  openDock("plots");
  if (plots.size >= MAX_PLOTS) return toast(`There is room for ${MAX_PLOTS} plots. Close one first.`, true);
  if (!plots.has(name)) byId("plots").lastChild.before(new Plot(name, options).node);
}

const plotValue = (address) => addPlot(`${address.property} of ${address.object}`, { address });

function plotsPane() {
  const list = labelled("Plot the count of a class", element("select", choice("Plot a class's count…", "")));
  list.onfocus = list.onpointerdown = () =>
    update(list, [choice("Plot a class's count…", ""), ...classChoices([...classes.keys()].filter((path) => classOf(path).total))]);
  list.onchange = () => {
    addPlot(`Count of ${classOf(list.value).name}`, { type: list.value });
    list.value = "";
    classLoop.hurry();
  };
  return element("div", objectsPlot.node, pausesPlot.node, list);
}
