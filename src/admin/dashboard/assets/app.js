// Keeps a page fresh and works its buttons. Every page can be read without it.

const REFRESH_MS = 2000;
const liveButton = document.getElementById("live");
const rendered = new Map(regions(document).map((region) => [region.id, region.innerHTML]));
let isPaused = false;

function regions(page) {
  return [...page.querySelectorAll("[data-live]")];
}

function say(message) {
  document.getElementById("notice").textContent = message;
}

function showLiveness(state) {
  liveButton.dataset.state = state;
  liveButton.textContent = state;
}

// Someone is selecting text in it, or has typed into it.
function isInUse(region) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(region, true);
  return isSelected || [...region.querySelectorAll("input")].some((input) => input.value);
}

// Replaces a region's content, and gives the keyboard its place back.
function replace(region, fresh) {
  const controls = () => [...region.querySelectorAll("a, button, input, select")];
  const name = (control) => control.id || control.getAttribute("href");
  const focused = controls().find((control) => control === document.activeElement);
  const namesakes = () => controls().filter((control) => name(control) === name(focused));
  const nth = focused && namesakes().indexOf(focused);
  rendered.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  if (focused) (namesakes()[nth] ?? controls()[0])?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    if (answer.status === 401) return location.reload();
    if (!answer.ok) return showLiveness("stale");
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    document.title = page.title;
    for (const fresh of regions(page)) {
      const region = document.getElementById(fresh.id);
      if (region && rendered.get(fresh.id) !== fresh.innerHTML && !isInUse(region)) {
        replace(region, fresh);
      }
    }
    showLiveness(isPaused ? "paused" : "live");
  } catch {
    showLiveness("offline");
  }
}

async function keepFresh() {
  if (!isPaused && !document.hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

// Sends a form's fields to the API as JSON.
async function send(form) {
  const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  try {
    const { api, verb = "POST", done } = form.dataset;
    const answer = await fetch(api, { method: verb, body: JSON.stringify(fields) });
    if (!answer.ok) return say(`That failed: ${(await answer.json()).error}`);
    form.reset();
    say(done);
    await refresh();
  } catch {
    say("That failed: noopgate did not answer.");
  }
}

// The clipboard exists only on https and localhost. Elsewhere the text is left selected.
async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    say("Copied.");
  } catch {
    getSelection().selectAllChildren(source);
    say("Selected. Copy it with your keyboard.");
  }
}

// `/login#TOKEN` signs in. A fragment reaches no server, and leaves the history here.
function signInFromFragment(form) {
  if (location.pathname !== "/login" || !location.hash) return;
  form.token.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  form.submit();
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  send(event.target);
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".snippet button")) copy(target.parentElement.querySelector("code"));
  if (target === liveButton) {
    isPaused = !isPaused;
    showLiveness(isPaused ? "paused" : "live");
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.select();
});

if (liveButton) {
  liveButton.hidden = false;
  setTimeout(keepFresh, REFRESH_MS);
} else {
  signInFromFragment(document.forms[0]);
}
