// Writing pages with the library, and opening them in Chromium.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "uobject-pages-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

function cargoRun(target, args) {
  const command = ["run", "--quiet", "-p", "uobject", "--features", "cli", ...target, "--", ...args];
  execFileSync("cargo", command, { cwd: repository, stdio: ["ignore", "ignore", "inherit"] });
}

/** The page of the example's world, in which each bat is two objects. */
export function worldPage(bats) {
  const file = join(scratch, `world-${bats}.html`);
  cargoRun(["--example", "inspector"], [file, String(bats)]);
  return file;
}

export function packagePage(packageFile) {
  const file = join(scratch, "package.html");
  cargoRun(["--bin", "uobject"], ["html", packageFile, "-o", file]);
  return file;
}

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? onPath;
  if (!executablePath) throw new Error("install Chromium, or set CHROMIUM to its path");
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, args });
}

/** Writes one of the manual's pictures, with a palette to keep it small. */
export function savePicture(name, png) {
  execFileSync("pngquant", ["--force", "--nofs", "--output", join(repository, "docs/images", name), "-"], { input: png });
}

/** `troubles` collects script errors, dialogs, and requests for anything but the page. */
export async function open(browser, file, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, offline: true, ...options });
  const [url, troubles] = [pathToFileURL(file).href, []];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("console", (message) => troubles.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || troubles.push(request.url()));
  page.on("dialog", (dialog) => troubles.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  return { page, troubles };
}

/** Clicks an object in the list at the left, and waits until it is shown. */
export async function pick(page, name) {
  await page.locator("#tree .name").getByText(name, { exact: true }).click();
  await shows(page, name);
}

export function shows(page, name) {
  return page.locator("#object h2").getByText(name, { exact: true }).waitFor();
}
