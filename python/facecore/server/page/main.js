// The key, and which view is shown.

import { api, form, h, reporting } from "./common.js";
import { libraryView } from "./library.js";
import { peopleView } from "./people.js";
import { tryView } from "./trying.js";

const main = document.querySelector("main");

function askForKey() {
  const input = h("input", { type: "password", "aria-label": "Key", placeholder: "Key" });
  const open = async () => {
    sessionStorage.setItem("key", input.value.trim());
    await api("GET", "about");
    await show();
  };
  main.replaceChildren(
    h("p", {}, "Open the link that facecore serve printed, or give its key."),
    form(open, input, h("button", { class: "main" }, "Open")));
  input.focus();
}

async function show() {
  if (location.hash.startsWith("#key=")) {
    sessionStorage.setItem("key", decodeURIComponent(location.hash.slice("#key=".length)));
    history.replaceState(null, "", location.pathname); // The key stays out of the address bar.
  }
  const about = await api("GET", "about").catch(() => null);
  if (!about) return askForKey();
  const views = new Map([["People", peopleView], ["Try", tryView]]);
  if (about.library) views.set("Library", libraryView);
  const chosen = views.has(location.hash.slice(1)) ? location.hash.slice(1) : "People";
  const link = (name) => h("a", { href: `#${name}`, "aria-current": name === chosen && "page" }, name);
  document.querySelector("nav").replaceChildren(...[...views.keys()].map(link));
  main.replaceChildren(await views.get(chosen)());
}

addEventListener("hashchange", reporting(show));
reporting(show)();
