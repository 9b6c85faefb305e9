// Takes the manual's picture of the inspector.

import { launch, open, pick, savePicture, worldPage } from "./support.js";

const file = worldPage(5000);
const browser = await launch();
const { page } = await open(browser, file, { deviceScaleFactor: 1.5, viewport: { width: 1280, height: 780 } });
await pick(page, "GoblinKing");
savePicture("inspector.png", await page.screenshot());
await browser.close();
