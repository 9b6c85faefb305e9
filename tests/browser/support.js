// Writing pages with the library, running programs that serve one, and opening either in Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
/** How long a test waits for the page, in milliseconds. Only a failure takes that long. */
const PATIENCE = 60_000;

export const scratch = mkdtempSync(join(tmpdir(), "uobject-pages-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

/** A program that `npm run build` or `cargo test` has built. */
export function built(name, profile = "debug") {
  const file = join(process.env.CARGO_TARGET_DIR ?? join(repository, "target"), profile, name);
  if (!existsSync(file)) throw new Error(`${file} is missing; run \`npm run build\``);
  return file;
}

export const uobject = (...args) => execFileSync(built("uobject"), args, { encoding: "utf8" });

/** The page of the example's world, in which each bat is two objects. */
export function worldPage(bats) {
  const file = join(scratch, `world-${bats}.html`);
  execFileSync(built("examples/inspector"), [file, String(bats)]);
  return pathToFileURL(file).href;
}

export function packagePage(packageFile) {
  const file = join(scratch, `${basename(packageFile)}.html`);
  uobject("html", packageFile, "-o", file);
  return pathToFileURL(file).href;
}

/** Starts a program, and waits until it prints its inspector's address. `ask` uses the protocol as a script would. */
export async function run(file, args) {
  const child = spawn(file, args, { cwd: scratch });
  const [ended, kill] = [once(child, "close"), () => child.kill()];
  process.on("exit", kill);
  const impatient = setTimeout(kill, PATIENCE);
  let output = "";
  const address = await new Promise((resolve, reject) => {
    const read = (text) => {
      output += text;
      const found = output.match(/http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]+(?=[^\w-])/);
      if (found) resolve(found[0]);
    };
    [child.stdout, child.stderr].forEach((stream) => stream.on("data", read));
    ended.then(() => reject(new Error(`${file} ended without printing an address: ${output}`)), reject);
  }).finally(() => clearTimeout(impatient));
  async function ask(method, params) {
    const response = await fetch(address, { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
    const { result, error } = await response.json();
    if (error) throw new Error(error.message);
    return result;
  }
  const stop = () => {
    process.off("exit", kill);
    kill();
    return ended;
  };
  return { address, ask, stop, child, port: new URL(address).port, output: () => output };
}

export const runWorld = (...args) => run(built("examples/world"), ["--port", "0", ...args]);

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? onPath;
  if (!executablePath) throw new Error("install Chromium, or set CHROMIUM to its path");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  // Chromium sets this variable while another of its threads reads the environment, and can crash if it has to add it.
  const env = { FC_FONTATIONS: "1", ...process.env };
  const start = () => chromium.launch({ executablePath, args, env });
  // No page of ours is open yet, so a second try hides no fault of ours.
  return start().catch(start);
}

/** Writes one of the manual's pictures, with a palette to keep it small. */
export function savePicture(name, png) {
  execFileSync("pngquant", ["--force", "--nofs", "--output", join(repository, "docs/images", name), "-"], { input: png });
}

const SCREEN = { width: 1280, height: 760 };

/** `troubles` collects script errors, dialogs, and requests for anything but the page and its own server. */
async function load(page, url) {
  const [troubles, own] = [[], url.split(/[?#]/)[0]];
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => troubles.push(error.stack));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.url().startsWith(own) || troubles.push(request.url()));
  page.on("dialog", (dialog) => troubles.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return troubles;
}

export async function open(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: SCREEN, ...options });
  await load(page, url);
  return page;
}

export const textsOf = (page, selector) => page.locator(selector).allTextContents();
export const listed = (page) => textsOf(page, "#tree .name");

/** Waits until `read` gives what is expected, or a text that matches it. */
export async function until(read, expected = true) {
  for (const end = Date.now() + PATIENCE; ; await sleep(20)) {
    const found = await read();
    try {
      return expected instanceof RegExp ? assert.match(found, expected) : assert.deepEqual(found, expected);
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** Clicks an object in the list at the left, and waits until it is shown. */
export async function pick(page, name) {
  await page.locator("#tree .name").getByText(name, { exact: true }).click();
  await shows(page, name);
}

export function shows(page, name) {
  return page.locator("#object h2").getByText(name, { exact: true }).waitFor();
}

let browser;
/** By scheme. A new tab costs more than most tests do. */
const idleTabs = { "file:": [], "http:": [] };

export const closeBrowser = async () => (await browser)?.close();

/** Opens a page for the length of `body`, which must cause no trouble. A file has no network. */
export async function withPage(url, body, viewport = SCREEN) {
  const { protocol } = new URL(url);
  const newTab = async () => (await (await (browser ??= launch())).newContext({ offline: protocol === "file:" })).newPage();
  const page = idleTabs[protocol].pop() ?? (await newTab());
  await page.setViewportSize(viewport);
  const troubles = await load(page, url);
  try {
    await body(page, troubles);
  } finally {
    ["pageerror", "console", "request", "dialog"].forEach((event) => page.removeAllListeners(event));
    await page.goto("about:blank");
    idleTabs[protocol].push(page);
    assert.deepEqual(troubles, []);
  }
}
