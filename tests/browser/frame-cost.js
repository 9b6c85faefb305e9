// Uses the page on a million objects, while the example `frame_cost` measures what that adds to each of its frames.

import { setTimeout as sleep } from "node:timers/promises";

import { built, launch, open, run, shows } from "./support.js";

const program = await run(built("examples/frame_cost", "release"), []);
program.child.stdout.pipe(process.stdout);

/** Runs `use`, and lets the phase last at least ten seconds. */
async function phase(name, use = async () => {}) {
  const start = Date.now();
  await Promise.all([sleep(10_000), use().then(() => (name += ` (ready in ${((Date.now() - start) / 1000).toFixed(1)} s)`))]);
  program.child.stdin.write(`${name}\n`);
}

await phase("no page");
const browser = await launch();
let page;
await phase("open the page at the last object", async () => {
  page = await open(browser, `${program.address}#objects/Game/Level.Unit_999999`);
  page.setDefaultTimeout(120_000);
  await page.locator("#tree [aria-selected=true]").waitFor();
});
await phase("scroll the tree, and watch a list of a million", async () => {
  await page.evaluate(() => (location.hash = "#objects/Game/Level.Army"));
  await page.getByLabel("Open units").click();
  await page.hover("#tree");
  for (let turn = 0; turn < 40; turn += 1) await page.mouse.wheel(0, 100_000).then(() => sleep(200));
});
await phase("search", async () => {
  await page.locator("#search").pressSequentially("unit_123456", { delay: 100 });
  await page.keyboard.press("Enter");
  await shows(page, "Unit_123456");
});
await phase("measure memory", async () => {
  await page.click("#tab-memory");
  await page.getByText("still being measured").waitFor();
  await page.getByText("Values include what they own").waitFor();
});
await page.goBack();
await shows(page, "Unit_123456");
await phase("ask why an object is alive", async () => {
  await page.getByText("Why is this alive?").click();
  await page.locator(".chain").waitFor();
});
await browser.close();
await sleep(100);
await program.stop();
