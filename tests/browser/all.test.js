// All tests, in one browser.

import { after } from "node:test";

import "./saved.js";
import "./shared.js";
import "./live.js";
import { closeBrowser } from "./support.js";

after(closeBrowser);
