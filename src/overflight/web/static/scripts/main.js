// Start the page: the controls that both of its forms share, then the workbench or the live view.

import { toggleBoxes } from "./boxes.js";
import { byId, notify } from "./dom.js";
import { bind } from "./keys.js";
import { ask } from "./server.js";
import { nudgeThreshold } from "./summary.js";
import { ARROWS, fit, panBy, zoomBy } from "./viewer.js";

addEventListener("unhandledrejection", ({ reason }) => notify(reason.message));

bind(Object.keys(ARROWS), "Pan", (key) => panBy(...ARROWS[key]));
bind(["+", "=", "-"], "Zoom in or out", (key) => zoomBy(key === "-" ? -1 : 1));
bind(["f"], "Show the whole picture", fit);
bind(["h"], "Hide or show the boxes", toggleBoxes);
bind([",", "."], "Lower or raise the minimum score", (key) => nudgeThreshold(key === "." ? 5 : -5));
bind(["?"], "List the keys", () => byId("help").click());

const setup = await ask("page/setup");
const { start } = await import(setup.live ? "./live.js" : "./workbench.js");
await start(setup);
