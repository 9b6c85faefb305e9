// Takes the manual's picture of the inspector.

import { join } from "node:path";

import { launch, open, pick, repository, worldPage } from "./support.js";

const file = worldPage(5000);
const browser = await launch();
const { page } = await open(browser, file, { deviceScaleFactor: 1.5, viewport: { width: 1280, height: 780 } });
await pick(page, "GoblinKing");
await page.screenshot({ path: join(repository, "docs/images/inspector.png") });
await browser.close();
